"""Score one trained student."""
