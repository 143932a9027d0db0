"""Variants on demand for a running game: the server behind `dxbuild serve`, and its Python client."""
