"""The fully connected Boltzmann machine."""
