"""Generators of books, each with its oracle and shortcuts."""
