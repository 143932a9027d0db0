"""The disk: stamps, names, tracked reads and atomic writes. Knows nothing of shaders."""
