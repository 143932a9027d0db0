"""First-party plugins. They use only dxbuild's public API, so each is also an example."""

NAMES = ("budget", "hash", "header", "pack", "pipeline", "reflect", "run", "sign", "strip")
