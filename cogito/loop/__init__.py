"""Propose experiments, keep to a budget, and supervise."""
