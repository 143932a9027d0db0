"""Repair what DXC's linker gets wrong."""
