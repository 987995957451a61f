"""Small made-up problems, with no scaling between the numbers given and the core."""

import numpy as np

from bnnmc.data.rows import Rows
from bnnmc.inference.model import Assumptions, Problem


def make_problem(
    rng,
    n_rows=6,
    n_inputs=2,
    n_targets=1,
    *,
    hidden=2,
    activation="tanh",
    prior="hierarchical",
    noise="gaussian",
    n_classes=0,
    dtype="float64",
    output_weights="conditional",
    weighted=False,
    missing=False,
    errors=False,
):
    X, y = rng.normal(size=(n_rows, n_inputs)), rng.normal(size=(n_rows, n_targets))
    if n_classes:
        y = rng.integers(n_classes, size=(n_rows, 1)).astype(float)
    if missing:  # the first row is whole, and the others each lack one target
        y[np.arange(1, n_rows), np.arange(1, n_rows) % n_targets] = np.nan
    weights = rng.uniform(0.2, 3, n_rows) if weighted else np.ones(n_rows)
    rows = Rows(X, y, weights, rng.uniform(0.1, 1, y.shape) if errors else None)
    assumptions = Assumptions(
        hidden, activation, prior, noise, n_classes, False, dtype, output_weights
    )
    return Problem(assumptions.checked(), rows, np.arange(n_inputs))


def tame_states(problem, rng, n=1):
    """(n, state) within the bounds, and mild enough that float32 keeps its digits."""
    states = np.array([problem.start(rng) for _ in range(n)])
    free = np.concatenate([problem.prior.free_scales, problem.likelihood.free])
    states[:, problem.prior.n_weights :] += free * rng.uniform(-0.5, 0.5, (n, len(free)))
    return states
