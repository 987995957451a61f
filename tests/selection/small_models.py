"""Tables and networks small enough to have exact answers."""

from functools import cache

import numpy as np

from benchmarks.quadrature import Exact, integrate
from bnnmc import (
    BNNClassifier,
    BNNRegressor,
    GaussianNoise,
    GaussianPrior,
    JeffreysPrior,
    Metropolis,
)

X = np.array([[0.0], [1], [2], [3], [4], [5], [6], [8]])
Y = np.array([3.0, 7, 4, 12, 21, 18, 24, 22])
LABELS = np.array(["low", "low", "high", "low", "high", "high", "high", "high"])
PROBES = np.array([[0.0], [3.5], [8]])
JEFFREYS = JeffreysPrior(0.2, 3, noise_cutoff=0.02, noise_maximum=2)
MODELS = {
    "known noise": {"prior": GaussianPrior(1.2), "noise": GaussianNoise(3.0)},
    "gaussian": {"prior": "gaussian"},
    "hierarchical": {},
    "jeffreys": {"prior": JEFFREYS},
    "jeffreys, integrated": {"prior": JEFFREYS, "sampler": Metropolis("integrated")},
}
PLAIN = {"inputs": "standard", "outcome": "real", "noise": "gaussian"}
QUIET = {"n_jobs": 1, "progress": False, "random_state": 0}


def regressor(hidden=1, **settings) -> BNNRegressor:
    return BNNRegressor(hidden, **QUIET | settings)


def classifier(hidden=1, **settings) -> BNNClassifier:
    return BNNClassifier(hidden, **QUIET | settings)


@cache
def exact(name: str) -> Exact:
    return integrate(regressor(**MODELS[name]), X, Y, PROBES)


@cache
def exact_classes() -> tuple[float, np.ndarray]:
    """For `classifier(prior="gaussian")`: the log evidence, and each probe's chance of "low"."""
    nodes, masses = np.polynomial.hermite_e.hermegauss(24)
    w, b, v, v0 = np.ix_(*[nodes] * 4)

    def chance_of_low(x):
        return 1 / (1 + np.exp(-v * np.tanh(w * (x - X.mean()) / X.std() + b) - v0))

    joint = np.einsum("i,j,k,l->ijkl", *[masses / masses.sum()] * 4)
    for x, label in zip(X[:, 0], LABELS, strict=True):
        joint *= chance_of_low(x) if label == "low" else 1 - chance_of_low(x)
    chances = [np.average(chance_of_low(x), weights=joint) for x in PROBES[:, 0]]
    return np.log(joint.sum()), np.array(chances)


def assert_predicts(found, answer: Exact, tolerance: float) -> None:
    """The function's mean and sd, each within this share of its sd."""
    predictive = found.predictive(PROBES, noise=False)
    np.testing.assert_allclose((predictive.mean - answer.mean) / answer.std, 0, atol=tolerance)
    np.testing.assert_allclose(predictive.std, answer.std, rtol=tolerance)
