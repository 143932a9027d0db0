"""A build system for a game's shaders."""

__version__ = "0.1.0"
