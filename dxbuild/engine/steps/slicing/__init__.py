"""How compiles share results by the code that they reach, and the check of that. See docs/slicing.md."""
