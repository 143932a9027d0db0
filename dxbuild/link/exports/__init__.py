"""Export maps: what a library keeps, and under which names."""
