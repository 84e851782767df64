"""The campaigns behind the documented results."""
