"""Find, check and install a DXC library."""
