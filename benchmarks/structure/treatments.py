"""Simulated treatments, beside stochtree's Bayesian causal forest if it is installed.

    python -m benchmarks.structure.treatments [--repeats 40] [--rows 300] [name ...]

The noise's sd is 1. It prints the average effect's bias, the share of its 95% intervals that hold
the truth, and the RMSE of the rows' own effects.
"""

import argparse
import importlib.util
import time
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special

import bnnmc


def step(x):
    """The prognosis, each row's effect, and its chance of treatment."""
    prognosis = np.where(x[:, 0] > x[:, 1], 1, -1) + x[:, 2] / 2
    return prognosis, 1 + x[:, 3] / 2, 0.05 + 0.9 * special.expit(2 * prognosis)


def hahn(x, is_linear=False, is_even=False):
    """After Hahn, Murray and Carvalho (2020), section 6.1. It makes two columns discrete."""
    x[:, 3], x[:, 4] = x[:, 3] > 0, np.digitize(x[:, 4], [-0.43, 0.43])
    levels = np.array([2, -1, -4])[x[:, 4].astype(int)]
    prognosis = levels + (1 + x[:, 0] * x[:, 2] if is_linear else 6 * np.abs(x[:, 2] - 1) - 6)
    chance = 0.8 * special.ndtr(3 * prognosis / prognosis.std() - x[:, 0] / 2) + 0.1
    return prognosis, 3 + 0 * levels if is_even else 1 + 2 * x[:, 1] * x[:, 3], chance


def smooth(x):
    prognosis = 2 * np.sin(x[:, 0]) + x[:, 1] * x[:, 2] / 2
    return prognosis, special.expit(3 * x[:, 0]) * 2, special.expit(x[:, 0] + x[:, 1] / 2)


DESIGNS = {
    "step": step,
    "hahn": hahn,
    "hahn_linear": lambda x: hahn(x, is_linear=True),
    "hahn_even": lambda x: hahn(x, is_even=True),
    "smooth": smooth,
    "randomised": lambda x: (x[:, 0], np.full(len(x), 0.4), 0.5),
    "randomised_uneven": lambda x: (x[:, 0] + x[:, 1] ** 2 / 2, 0.4 + (x[:, 2] > 0.5), 0.5),
    "null": lambda x: (step(x)[0], np.zeros(len(x)), step(x)[2]),
    "null_linear": lambda x: (x.sum(axis=1), np.zeros(len(x)), special.expit(x.sum(axis=1) / 2)),
}


def network(x, z, y):
    """Draws of the average effect, and each row's mean."""
    model = bnnmc.BNNRegressor(treatment=x.shape[1], random_state=0, n_jobs=1, progress=False)
    found = bnnmc.contrast(model.fit(np.column_stack([x, z]), y), x.shape[1])
    return found.draws, found.by_row["mean"].to_numpy()


def forest(x, z, y):
    from stochtree import BCFModel

    model, lengths = BCFModel(), {"num_gfr": 10, "num_burnin": 200, "num_mcmc": 500}
    model.sample(x, z, y, **lengths, general_params={"random_seed": 0, "num_threads": 1})
    draws = np.squeeze(model.tau_hat_train)
    return draws.mean(axis=0), draws.mean(axis=1)


def trial(method, design, n, seed):
    rng = np.random.default_rng(seed)
    prognosis, effects, chances = DESIGNS[design](x := rng.normal(size=(n, 5)))
    z = (rng.random(n) < chances).astype(float)
    y, start = prognosis + z * effects + rng.normal(size=n), time.process_time()
    with warnings.catch_warnings(action="ignore"):
        draws, by_row = method(x, z, y)
    lower, upper = np.quantile(draws, [0.025, 0.975])
    return {
        "bias": draws.mean() - effects.mean(),
        "cover": lower < effects.mean() < upper,
        "rmse": np.sqrt(np.mean((by_row - effects) ** 2)),
        "seconds": time.process_time() - start,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--repeats", type=int, default=40)
    parser.add_argument("--rows", type=int, default=300)
    arguments = parser.parse_args()
    methods = [network] + [forest] * bool(importlib.util.find_spec("stochtree"))
    for design in arguments.names or DESIGNS:
        for method in methods:
            seeds = range(arguments.repeats)
            found = Parallel(-1)(delayed(trial)(method, design, arguments.rows, s) for s in seeds)
            means = pd.DataFrame(found).mean()
            figures = "  ".join(f"{name} {value:6.3f}" for name, value in means.items())
            print(f"{design:18}{method.__name__:8}{figures}", flush=True)


if __name__ == "__main__":
    main()
