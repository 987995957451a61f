"""How time and memory grow with the problem. Memory is the peak that tracemalloc sees."""

import time
import tracemalloc
import warnings

import numpy as np

import bnnmc
from benchmarks.shapes import PLAIN, problem, synthetic
from benchmarks.speed.processes import best_time

BASE = {"rows": 1000, "units": 20, "outputs": 1, "draws": 100}


def peak_mebibytes(work):
    """The core takes its memory from NumPy, so this sees all of it."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def fit_cost(rows, units, outputs, draws):
    X, y, _, _ = synthetic(rows, 8, outputs)
    sampler = bnnmc.HMC(100, step=0.1, adapt=False)
    model = bnnmc.BNNRegressor(
        units,
        sampler=sampler,
        n_chains=1,
        n_warmup=0,
        n_draws=draws,
        n_jobs=1,
        random_state=0,
        **PLAIN,
    )
    with warnings.catch_warnings(action="ignore"):
        seconds = best_time(lambda: model.fit(X, y), rounds=2)
        memory = peak_mebibytes(lambda: model.fit(X, y))
    # Both passes of the first layer, three of the second, and the residuals' whitening.
    return seconds, memory, rows * draws * (18 * units + 3 * (units + 1) * outputs + 2 * outputs**2)


def growth():
    yield "ten times the", "arithmetic", "time", "MiB"
    seconds, memory, arithmetic = fit_cost(**BASE)
    for name, size in BASE.items():
        larger = fit_cost(**BASE | {name: 10 * size})
        ratios = f"{larger[2] / arithmetic:.1f}x", f"{larger[0] / seconds:.1f}x"
        yield f"{name} (from {size})", *ratios, f"{memory:.1f} to {larger[1]:.1f}"


def prediction():
    yield "100,000 rows from 4,000 draws, shape C", "seconds", "MiB, with the result"
    hidden, X, y, _, _ = problem("C")
    with warnings.catch_warnings(action="ignore"):
        model = bnnmc.BNNRegressor(
            hidden, sampler=bnnmc.HMC(20), n_draws=1000, random_state=0, **PLAIN
        )
        model.fit(X, y)
    rows = np.random.default_rng(0).standard_normal((100_000, X.shape[1]))
    for name, work in {
        "mean and sd": lambda: model.predict(rows, return_std=True),
        "90% interval": lambda: model.predictive(rows).interval(0.9),
    }.items():
        started = time.perf_counter()
        memory = peak_mebibytes(work)
        yield name, f"{time.perf_counter() - started:.1f}", f"{memory:.0f}"
