"""The first-party plugins. They use the public `dxbuild` API alone."""
