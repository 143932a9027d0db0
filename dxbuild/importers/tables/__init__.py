"""Shorten what an importer has found into the tables that a person would write."""
