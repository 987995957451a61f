"""A likelihood on a small network, put together from the core's objects alone."""

import numpy as np
from scipy import integrate, stats

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.network.prior import Prior
from bnnmc._core.samplers.chain import STATS, advance
from bnnmc._core.samplers.hmc import Hamiltonian
from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc.model.layout import InputGroup, Layout

SMALLEST_P = 1e-6
WEIGHT_SD = 1e12  # so wide that the prior adds nothing to a gradient or a curvature


class Bare:
    """Random weights, or with `biases` those that give every row these outputs."""

    def __init__(self, n_rows, n_targets, seed=0, dtype="float64", biases=None):
        rng = np.random.default_rng(seed)
        self.X = rng.normal(size=(n_rows, 2))
        layout = Layout((InputGroup(0, 2),), (3,), n_targets, n_targets, "tanh", dtype)
        self.network = layout.network(self.X)
        self.weights = rng.normal(0, 0.7, layout.n_weights)
        if biases is not None:
            self.weights[:-n_targets], self.weights[-n_targets:] = 0, biases
        self.outputs = self.network.outputs(self.weights[None])[0].T

    def target(self, likelihood, beta=1.0, weight_sd=WEIGHT_SD):
        n = len(self.weights)
        group = 0, n, 1, 0, False, weight_sd, -np.inf, np.inf
        prior = Prior(n, [group], [(-1, 0, 0)])
        target = NetworkTarget(likelihood, prior, None, self.X, np.ones(len(self.X)))
        target.beta = beta
        return target

    def state(self, parameters):
        return np.concatenate([self.weights, [0], np.ravel(parameters)])

    def log_densities(self, likelihood, parameters):
        return self.target(likelihood).sweep.log_densities(self.state(parameters)[None])[0]

    def log_likelihood(self, likelihood, parameters, beta=1.0):
        return self.target(likelihood, beta).evaluate(self.state(parameters)[None])[1][0]

    def log_prior(self, likelihood, parameters):
        """Of the likelihood's parameters alone."""
        total = self.target(likelihood).evaluate(self.state(parameters)[None])[0][0]
        return total - stats.norm.logpdf(self.weights, 0, WEIGHT_SD).sum()

    def gradient(self, likelihood, parameters, beta=1.0):
        """Of the energy, in the weights. The last are the output biases."""
        return self.target(likelihood, beta).energy_and_gradient(self.state(parameters))[1]

    def differences(self, likelihood, parameters, beta=1.0, step=1e-6):
        state, target = self.state(parameters), self.target(likelihood, beta)
        shifts = step * np.eye(len(self.weights), len(state))
        below, above = (target.evaluate(state + sign * shifts)[1] for sign in (-1, 1))
        return (below - above) / (2 * step)

    def curvatures(self, likelihood, parameters, beta=1.0):
        """What `fill_curvature` gives: each output bias's mass, as force over acceleration."""
        n, velocity = self.network.n_outputs, np.zeros(len(self.weights))
        hamiltonian = Hamiltonian(self.target(likelihood, beta), 1, 1, 1, 1, 0, 0.8)
        hamiltonian.leapfrog(self.state(parameters), velocity, 1e-20, 1)
        return -1e-20 * self.gradient(likelihood, parameters, beta)[-n:] / velocity[-n:]

    def draws(self, likelihood, parameters, beta=1.0, count=3000, thin=6):
        """Of the likelihood's parameters, with steps too short to move the weights."""
        state, stream = self.state(parameters), RandomStream(np.random.SeedSequence(0))
        hamiltonian = Hamiltonian(self.target(likelihood, beta, 1), 1, 1, 1, 1e-100, 0, 0.8)
        draws, notes = np.empty((count, len(state))), np.empty((count, len(STATS)))
        assert advance(hamiltonian, state, stream, np.zeros(count), thin, draws, notes, StopFlag())
        np.testing.assert_allclose(state[: len(self.weights)], self.weights, atol=1e-9)
        last = self.log_likelihood(likelihood, state[len(self.weights) + 1 :])
        np.testing.assert_allclose(notes[-1, STATS.index("log_likelihood")], last, rtol=1e-10)
        return draws[:, len(self.weights) + 1 :]


def assert_drawn_from(draws, grid, log_density):
    """Nearly independent draws, against an unnormalised density by quadrature."""
    density = np.exp(log_density - log_density.max())
    cdf = integrate.cumulative_trapezoid(density, grid, initial=0)
    assert stats.kstest(draws, lambda x: np.interp(x, grid, cdf / cdf[-1])).pvalue > SMALLEST_P
