"""Worker processes: jobs in, replies out. Never sees the graph."""
