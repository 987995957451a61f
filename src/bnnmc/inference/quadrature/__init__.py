"""Sums over a grid, for very small networks."""
