"""The Implicit Chain Transformer, and its control."""
