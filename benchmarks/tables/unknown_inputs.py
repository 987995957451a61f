"""Whether intervals cover when an input is unknown: `python -m benchmarks.tables.unknown_inputs`.

Friedman's function loses a fifth of its cells at random, and is also fitted with medians and flags
in their place. Two tables of repeated measurements get the subject as an input, and are scored on
subjects that the fit never saw.
"""

import warnings

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.impute import SimpleImputer

import bnnmc
from benchmarks.tables.scores import score
from benchmarks.tables.splits import catalogue, read

N_TRAINING, N_TEST, MISSING_SHARE, N_SEEDS = 500, 2000, 0.2, 3


def friedman(seed: int) -> list[float]:
    """Coverage of complete and of incomplete rows; the RMSE; the RMSE after filling."""
    X, y = make_friedman1(N_TRAINING + N_TEST, 5, noise=1, random_state=seed)
    X[np.random.default_rng(seed).random(X.shape) < MISSING_SHARE] = np.nan
    filled = SimpleImputer(strategy="median", add_indicator=True).fit(X[:N_TRAINING]).transform(X)
    found, naive = (
        bnnmc.BNNRegressor(random_state=seed, progress=False)
        .fit(inputs[:N_TRAINING], y[:N_TRAINING])
        .predictive(inputs[N_TRAINING:])
        for inputs in (X, filled)
    )
    y, has_gap = y[N_TRAINING:], np.isnan(X[N_TRAINING:]).any(axis=1)
    lower, upper = found.interval(0.9)
    covered = (lower <= y) & (y <= upper)
    errors = [np.sqrt(np.mean((each.mean - y) ** 2)) for each in (found, naive)]
    return [covered[~has_gap].mean(), covered[has_gap].mean(), *errors]


def main():
    with warnings.catch_warnings(action="ignore"):
        figures = np.mean([friedman(seed) for seed in range(N_SEEDS)], axis=0)
    text = "Friedman: cover {:.1%} complete, {:.1%} incomplete; RMSE {:.2f}, filled {:.2f}"
    print(text.format(*figures), flush=True)
    for name, entry in catalogue().items():
        if entry["group"]:
            table = read(entry)
            table = table._replace(X=table.X.assign(subject=[f"s{k}" for k in table.groups]))
            print(f"{name}, unseen subjects: cover {score(table, True)['cover']:.1%}", flush=True)


if __name__ == "__main__":
    main()
