"""The Reasoning Ledger, its baselines, and grafts onto pretrained models."""
