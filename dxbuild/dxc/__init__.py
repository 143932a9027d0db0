"""Find and bind the DXC library. Only worker processes load it."""
