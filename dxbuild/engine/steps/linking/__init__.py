"""The link step, what it takes from its libraries, and its hints."""
