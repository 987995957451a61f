"""How often the 90% interval of `propagate` holds a true failure probability of 0.001.

python -m benchmarks.tolerances [SEEDS]
"""

import sys
import warnings

import numpy as np
from scipy import optimize, special, stats

import bnnmc

CHANCE, N_ROWS = 0.001, 200
NOISE = 0.3  # as a share of the sd that the tolerances cause
# A function, the box that its training rows fill, and its inputs' distributions.
CASES = {
    "beam": (
        lambda X: X[:, 0] * X[:, 1] ** 3 / 10,
        [(1, 9), (1.4, 2.6)],
        [stats.norm(5, 1), stats.norm(2, 0.1)],
    ),
    "wave": (
        lambda X: np.sin(X[:, 0]) + X[:, 1] ** 2 / 2 + 0.3 * X[:, 0] * X[:, 2],
        [(-2, 2)] * 3,
        [stats.norm(0, 0.5), stats.norm(0.3, 0.4), stats.uniform(-1, 2)],
    ),
    "six": (
        lambda X: X[:, :3].sum(axis=1) + X[:, 3] * X[:, 4] + np.exp(X[:, 5] / 2),
        [(-2, 2)] * 6,
        [stats.norm(0, 0.5)] * 6,
    ),
}


def true_values(function, inputs):
    sobol = stats.qmc.Sobol(len(inputs), seed=0)
    chunks = (zip(inputs, sobol.random(2**20).T.clip(1e-12), strict=True) for _ in range(8))
    return np.hstack([function(np.column_stack([d.ppf(u) for d, u in each])) for each in chunks])


def true_limit(values, sd):
    if not sd:
        return np.quantile(values, 1 - CHANCE)
    ends = values.mean(), values.max()
    return optimize.brentq(lambda limit: special.ndtr((values - limit) / sd).mean() - CHANCE, *ends)


def estimate(function, box, inputs, sd, limit, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(*np.transpose(box), (N_ROWS, len(box)))
    model = bnnmc.BNNRegressor(random_state=seed, n_jobs=1, progress=False)
    model.fit(X, rng.normal(function(X), sd))
    found = bnnmc.propagate(model, inputs, random_state=seed).probability(above=limit)
    return found.mean, *found.interval(0.9)


if __name__ == "__main__":
    warnings.simplefilter("ignore", bnnmc.SamplingWarning)
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 12)
    for name, (function, box, inputs) in CASES.items():
        values = true_values(function, inputs)
        for sd in 0, NOISE * values.std():
            limit = true_limit(values, sd)
            found = np.array([estimate(function, box, inputs, sd, limit, seed) for seed in seeds])
            n_held = ((found[:, 1] <= CHANCE) & (found[:, 2] >= CHANCE)).sum()
            mean, lower, upper = np.median(found, axis=0)
            print(f"{name}, noise {sd:.2g}: held in {n_held} of {len(seeds)}; medians", end=" ")
            print(f"{mean:.5f} ({lower:.5f} to {upper:.5f})", flush=True)
