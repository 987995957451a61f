"""Latent-variable models: probabilistic PCA and the generative topographic map."""
