"""Check a shader in a worker, beyond what its compiler did. Verdicts are cached."""
