"""Markov chains: their warm-up, their draws, and running them on threads."""
