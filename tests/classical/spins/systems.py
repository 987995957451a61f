"""Small spin systems, and their answers by brute force or in closed form."""

import itertools

import numpy as np
from scipy import sparse

from bnnmc import SpinSystem


def glass(n, seed=0, scale=1.0):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.normal(size=(n, n)), 1) / np.sqrt(n)
    return SpinSystem(scale * (upper + upper.T), scale * rng.normal(0, 0.3, n))


def ring(n):
    bonds = sparse.csr_array((np.ones(n), (np.arange(n), np.roll(np.arange(n), 1))))
    return SpinSystem(bonds + bonds.T)


def every_state(n):
    return np.array(list(itertools.product([-1, 1], repeat=n)))


def state_numbers(states):
    """Each state's row in `every_state`."""
    return (states > 0) @ 2 ** np.arange(states.shape[1])[::-1]


def probabilities(system, temperature=1.0):
    weights = np.exp(-system.energy(every_state(system.n_spins)) / temperature)
    return weights / weights.sum()
