"""From targets to steps: what depends on what, each variant, and the file that it writes."""
