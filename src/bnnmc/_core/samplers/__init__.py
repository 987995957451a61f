"""Transitions, and the loops that repeat them."""
