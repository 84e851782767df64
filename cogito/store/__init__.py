"""The database of results, and the weights beside it."""
