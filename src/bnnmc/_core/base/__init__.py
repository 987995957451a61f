"""Memory, vector kernels, random numbers and small matrices."""
