"""What follows the compile: registers, names, debug information, the map and undefined functions."""
