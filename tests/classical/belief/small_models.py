"""Models small enough to enumerate, and plain calculations on them that share no product code."""

from itertools import product

import numpy as np
from scipy.special import expit, logsumexp, softmax
from scipy.stats import chisquare

import bnnmc
from bnnmc._core.base.random import RandomStream


def stream():
    return RandomStream(np.random.SeedSequence(0))


def all_states(n):
    return np.array(list(product([0.0, 1.0], repeat=n)))


def random_rbm(n_visible, n_hidden, visible="binary", seed=0, dtype="float64"):
    random = np.random.default_rng(seed)
    rbm = bnnmc.RBM(n_hidden, visible=visible, n_epochs=1, dtype=dtype, random_state=seed)
    rbm.fit(random.random((9, n_visible)) ** 2)
    for values in rbm._layer.parameters():
        values[:] = random.normal(0, 0.8, values.shape)
    return rbm


def log_joint(layer, visible):
    """Unnormalised, for each row of `visible` and each hidden state."""
    hidden = all_states(len(layer.hidden_bias))
    own = visible @ layer.visible_bias
    for log_precision in layer.units.parameters():
        own = own - visible**2 @ np.exp(log_precision) / 2
    return visible @ layer.weights @ hidden.T + own[:, None] + hidden @ layer.hidden_bias


def marginal(layer, support):
    return softmax(logsumexp(log_joint(layer, support), axis=1))


def conditional(inputs):
    """For each row of inputs to binary units, the probability of each of their states."""
    on, states = expit(inputs)[:, None], all_states(inputs.shape[1])
    return np.where(states, on, 1 - on).prod(axis=2)


def plane():
    """A grid on which sums stand in for integrals over two Gaussian units."""
    axis = np.linspace(-20, 20, 161)
    return np.array(list(product(axis, axis)))


def differences(function, parameters, step=1e-5):
    slopes = [np.zeros_like(values) for values in parameters]
    for values, slope in zip(parameters, slopes, strict=True):
        for index, value in np.ndenumerate(values.copy()):
            for sign in (1, -1):
                values[index] = value + sign * step
                slope[index] += sign * function() / (2 * step)
            values[index] = value
    return slopes


def flat(arrays):
    return np.concatenate([values.ravel() for values in arrays])


def assert_mean_is(draw, expected, repeats=40):
    """Within 6.5 standard errors, which must be small."""
    draws = np.array([draw() for _ in range(repeats)])
    error = draws.std(axis=0, ddof=1) / repeats**0.5
    assert error.max() < 0.03
    assert (np.abs(draws.mean(axis=0) - expected) <= 6.5 * error + 1e-6).all()


def assert_follows(samples, probabilities):
    """Binary rows against the probabilities of `all_states`."""
    codes = samples @ 2 ** np.arange(samples.shape[1])[::-1]
    counts = np.bincount(codes.astype(int), minlength=len(probabilities))
    assert chisquare(counts, probabilities * len(samples)).pvalue > 1e-6
