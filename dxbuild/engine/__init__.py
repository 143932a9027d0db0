"""Freshness, caching, scheduling, executors, outputs and watching."""
