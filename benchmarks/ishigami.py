"""Sobol indices from 300 rows of Ishigami's function, against the exact ones.

python -m benchmarks.ishigami [SEEDS]
"""

import sys

import numpy as np

import bnnmc

A, B, N_ROWS = 7, 0.1, 300
_ALONE = np.array([(1 + B * np.pi**4 / 5) ** 2 / 2, A**2 / 8, 0])
_SHARED = 8 * B**2 * np.pi**8 / 225  # by the first input and the third
FIRST = _ALONE / (_ALONE.sum() + _SHARED)
TOTAL = (_ALONE + _SHARED * np.array([1, 0, 1])) / (_ALONE.sum() + _SHARED)


def ishigami(X):
    return np.sin(X[:, 0]) * (1 + B * X[:, 2] ** 4) + A * np.sin(X[:, 1]) ** 2


def indices(seed, **settings):
    X = np.random.default_rng(seed).uniform(-np.pi, np.pi, (N_ROWS, 3))
    model = bnnmc.BNNRegressor(random_state=seed, **settings).fit(X, ishigami(X))
    return bnnmc.sensitivity(model, bounds=[(-np.pi, np.pi)] * 3)


if __name__ == "__main__":
    print(f"exact: first {FIRST.round(3)}, total {TOTAL.round(3)}")
    for seed in range(int(sys.argv[1]) if sys.argv[1:] else 3):
        found = indices(seed)
        error = np.abs([found.first - FIRST, found.total - TOTAL]).max()
        print(f"seed {seed}: first {found.first.round(3)}, total {found.total.round(3)}", end="")
        print(f", largest error {error:.4f}", flush=True)
