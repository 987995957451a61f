"""A default fit to very many rows, beside CatBoost's. Each has a process to itself, on one core.

`python -m benchmarks.speed.many_rows WHO ROWS` is that process.
"""

import json
import sys
import time

import numpy as np

from benchmarks.small_tables import friedman
from benchmarks.speed.processes import run_python

N_INPUTS, N_HELD_OUT = 20, 20_000


def table(n_rows: int):
    """Friedman's function with a step in a sixth input, and noise of sd 1."""
    rng = np.random.default_rng(0)
    X = rng.random((n_rows + N_HELD_OUT, N_INPUTS))
    y = friedman(*X.T) + 2 * (X[:, 5] > 0.3) + rng.standard_normal(len(X))
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def ours(X, y, X_test, y_test) -> dict:
    import bnnmc

    model = bnnmc.BNNRegressor(n_jobs=1, progress=False, random_state=0).fit(X, y)
    lower, upper = (predictive := model.predictive(X_test)).interval(0.9)
    cover = np.mean((lower <= y_test) & (y_test <= upper))
    return {"rmse": np.sqrt(np.mean((predictive.mean - y_test) ** 2)), "cover": f"{cover:.1%}"}


def catboost(X, y, X_test, y_test) -> dict:
    from benchmarks.peers.catboost_tables import predictions

    return {"rmse": np.sqrt(np.mean((predictions(X, y, X_test, True) - y_test) ** 2)), "cover": ""}


FITS = {"bnnmc": ours, "CatBoost": catboost}


def many_rows(n_rows: int = 100_000):
    yield f"{n_rows:,} rows", "processor seconds", "MiB", "RMSE", "90% intervals cover"
    for name in FITS:
        finished = run_python("-m", __name__, name, n_rows)
        found = json.loads(finished.output)
        cost = f"{found['seconds']:,.0f}", f"{finished.mebibytes:,.0f}"
        yield name, *cost, f"{found['rmse']:.4f}", found["cover"]


if __name__ == "__main__":
    data, started = table(int(sys.argv[2])), time.process_time()
    print(json.dumps(FITS[sys.argv[1]](*data) | {"seconds": time.process_time() - started}))
