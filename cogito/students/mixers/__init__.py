"""Hosts for other people's layers and models."""
