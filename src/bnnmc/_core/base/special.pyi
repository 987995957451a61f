"""Has functions for the other compiled modules only."""
