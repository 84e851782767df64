"""Train one student."""
