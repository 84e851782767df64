"""The standard layers with a state, as mixers for the shared host."""
