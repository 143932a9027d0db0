"""Describe and compare containers, for people to read."""
