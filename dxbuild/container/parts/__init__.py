"""The parts that we know, each with `decode(bytes)` and `encode(record)` in a module of its own."""
