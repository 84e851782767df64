"""Frozen, typed values: designs, gates, jobs and results."""
