"""The shared cache: a folder or an HTTP server behind the local cache. docs/studio.md is its manual."""
