"""Find what would make a link wrong, before it is made."""
