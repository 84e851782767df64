"""Plan trials, dispatch them, judge and diagnose."""
