"""Results by content, on this machine and shared between machines."""
