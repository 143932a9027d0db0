"""What a library says, read into values."""
