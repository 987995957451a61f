"""Distributions of the latent value given the network's outputs, one to a file."""
