"""Export maps, checks before a link, and repairs after it."""
