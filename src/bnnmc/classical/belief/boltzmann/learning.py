"""The Boltzmann machine's learning rule: clamped correlations minus free ones."""

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.classical.spins import Couplings, SpinChain
from bnnmc.data.checks import Floats

SHRINKAGE = 0.99  # of the initial means towards 0, so that a constant unit's bias is finite


class Phases:
    """Gibbs chains that persist between updates, and so stay near equilibrium as weights move.

    `patterns` has a column for each unit: -1 or +1 where it is clamped, and 0 where it is not.
    """

    def __init__(
        self, patterns: Floats, batch_size: int, seed: np.random.SeedSequence, stop: StopFlag
    ) -> None:
        # A pattern gets several chains if there are too few patterns to fill a batch.
        self.clamped_states = np.tile(patterns, (-(-batch_size // len(patterns)), 1))
        self.clamped = self.clamped_states != 0
        self.free_states = np.zeros((batch_size, patterns.shape[1]))
        for_batches, for_sweeps = seed.spawn(2)
        self.generator, self.stream = np.random.default_rng(for_batches), RandomStream(for_sweeps)
        self.stop = stop
        self.clamped_means = patterns.mean(axis=0)

    def gradient(self, weights: Floats, biases: Floats, n_sweeps: int) -> tuple[Floats, Floats]:
        """The gradient of the mean log-likelihood, with respect to the weights and biases."""
        chain = SpinChain(Couplings(biases, weights), self.stream, True, self.stop)
        rows = self.generator.choice(len(self.clamped), len(self.free_states), replace=False)
        batch, free, betas = self.clamped_states[rows], self.free_states, np.ones(n_sweeps)
        chain.relax(batch, self.clamped[rows], betas)
        # Sweeps seldom cross between distant modes. Flipping the units in which two clamped states
        # differ is a symmetric move that leads from the mode of one to that of the other.
        chain.jump(free, free * batch * self.generator.permutation(batch))
        chain.relax(free, np.zeros(free.shape, dtype=bool), betas)
        self.clamped_states[rows] = batch
        self.clamped_means = batch.mean(axis=0)
        return (batch.T @ batch - free.T @ free) / len(free), self.clamped_means - free.mean(axis=0)


class Learner:
    """Gradient ascent on the likelihood, with centred units (Montavon and Müller, 2012).

    Uncentred, the weights of units that are mostly off would also act as biases, which leads to
    poor local maxima.
    """

    def __init__(
        self, phases: Phases, connections: NDArray[np.bool_], n_sweeps: int, learning_rate: float
    ) -> None:
        n_units = len(connections)
        self.phases, self.n_sweeps = phases, n_sweeps
        self.learned = connections & ~np.eye(n_units, dtype=bool)
        # A unit's input sums the steps of all its weights.
        self.rate = learning_rate / np.sqrt(n_units)
        self.steps_done = 0

    def run(self, n_iter: int) -> tuple[Floats, Floats]:
        """Fit weights and biases. Sampling noise breaks the hidden units' symmetry at zero."""
        weights = np.zeros(self.learned.shape)
        biases = np.arctanh(SHRINKAGE * self.phases.clamped_means)
        while self.steps_done < n_iter and not self.phases.stop.is_set():
            by_weights, by_biases = self.phases.gradient(weights, biases, self.n_sweeps)
            centres = self.phases.clamped_means
            shift = np.outer(centres, by_biases)
            by_weights = (by_weights - (shift + shift.T)) * self.learned
            rate = self.rate * min(1, 2 * (1 - self.steps_done / n_iter))
            weights += rate * by_weights
            biases += rate * (by_biases - by_weights @ centres)
            self.steps_done += 1
        return weights, biases
