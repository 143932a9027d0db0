"""Decide whether a step has to run. Reads records and files, and runs nothing."""
