"""The hooks that run in workers: their jobs, and the programs that they start."""
