"""The contract, the shared layers, and a file for each mechanism."""
