"""What is on disk in the output folder, and how it is written."""
