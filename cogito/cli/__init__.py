"""Parse arguments, and draw tables and progress."""
