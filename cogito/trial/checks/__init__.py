"""Look for leaks in a student, and see what was built."""
