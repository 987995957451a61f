"""The time of a fit with each kind of structure, over that of a plain fit to the same table.

python -m benchmarks.structure.costs [--rows 300 3000] [name ...]
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

import bnnmc


def inputs(rng, n):
    X = pd.DataFrame(rng.normal(size=(n, 5))).add_prefix("x")
    return X, (X.x0 + np.sin(2 * X.x1) + X.x2 * X.x3 / 2).to_numpy()


def drift(rng, n):
    return lfilter([1], [1, -0.9], rng.normal(0, 0.3, n)) + rng.normal(0, 0.05, n).cumsum()


def series(rng, n):
    y = drift(rng, n) + np.sin(np.arange(n) * 2 * np.pi / 7) + rng.normal(0, 0.3, n)
    return pd.DataFrame({"date": pd.date_range("1980", periods=n)}), y, {}, {"time": None}


def dated(rng, n):
    (X, f), (dates, y, *settings) = inputs(rng, n), series(rng, n)
    return X.join(dates), f + y, *settings


def dated_classes(rng, n):
    X, y, *settings = dated(rng, n)
    return X, pd.Categorical(y > rng.logistic(size=n)), *settings


def panel(rng, n):
    (X, f), n_shops = inputs(rng, n), n // 50
    X["date"] = np.tile(pd.date_range("2000", periods=50, freq="MS"), n_shops)
    X["shop"] = pd.Categorical(np.repeat(range(n_shops), 50))
    y = f + drift(rng, n) + rng.normal(0, 0.3, n)
    return X, y, {"group": "shop"}, {"time": None}


def groups(rng, n):
    X, f = inputs(rng, n)
    X["subject"] = pd.Categorical(subjects := np.arange(n) // 5)
    return X, f + rng.normal(size=n)[subjects] + rng.normal(0, 0.5, n), {"group": "subject"}, {}


def treatment(rng, n):
    X, f = inputs(rng, n)
    X["z"] = (rng.random(n) < expit(f)).astype(int)
    return X, f + X.z + rng.normal(size=n), {"treatment": "z"}, {}


def exposure(rng, n):
    X, f = inputs(rng, n)
    X["years"] = rng.uniform(0.1, 2, n)
    return X, rng.poisson(X.years * np.exp(f / 2)), {"exposure": "years"}, {}


def trials(rng, n):
    X, f = inputs(rng, n)
    X["n"] = rng.integers(1, 30, n)
    return X, rng.binomial(X.n, expit(f)), {"trials": "n"}, {}


def ordered(rng, n):
    X, f = inputs(rng, n)
    return X, pd.qcut(f + rng.logistic(size=n), 5, labels=list("abcde")), {}, None


def entry(rng, n):
    X, f = inputs(rng, n)
    life = np.exp(f / 2 + rng.normal(0, 0.5, n))
    return X.assign(age=life * rng.random(n)), life, {"entry": "age"}, {}


TABLES = series, dated, dated_classes, panel, groups, treatment, exposure, trials, ordered, entry


def seconds(X, y, settings):
    kind = bnnmc.BNNClassifier if isinstance(y, pd.Categorical) else bnnmc.BNNRegressor
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        kind(random_state=0, n_jobs=1, progress=False, **settings).fit(X, y)
    return time.process_time() - start


def both(table, n, seed):
    X, y, settings, plain = table(np.random.default_rng(seed), n)
    other = seconds(X, y.as_unordered(), {}) if plain is None else seconds(X, y, plain)
    return seconds(X, y, settings), other


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 3000])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    seconds(*groups(np.random.default_rng(0), 50)[:3])  # imports
    for table in (each for each in TABLES if each.__name__ in (arguments.names or [each.__name__])):
        for n in arguments.rows:
            own, other = np.mean([both(table, n, seed) for seed in range(arguments.repeats)], 0)
            print(f"{table.__name__:14}{n:7,} rows {own:6.2f} s {own / other:5.2f} x", flush=True)


if __name__ == "__main__":
    main()
