"""Functions of a fitted network: what drives it, and by how much."""
