"""Networks of stochastic units: Boltzmann machines, RBMs and deep belief networks."""
