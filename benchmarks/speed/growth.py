"""How time and memory grow with the problem. Memory is the peak that tracemalloc sees."""

import time
import tracemalloc
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import bnnmc
from benchmarks.shapes import PLAIN, problem, synthetic
from benchmarks.speed.processes import best_time
from bnnmc.selection.leave_one_out import leave_one_out

BASE = {"rows": 1000, "units": 20, "outputs": 1, "draws": 100}
TABLE = {"rows": 2000, "inputs": 40, "levels": 100, "outputs": 3}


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


def result_costs(rows, inputs, levels, outputs):
    """Seconds and memory for each thing that is asked of a very short fit."""
    X, y, _, _ = synthetic(rows, inputs, outputs)
    X = pd.DataFrame(X).add_prefix("x").assign(level=pd.Categorical(np.arange(rows) % levels))
    short = {"n_chains": 2, "n_warmup": 4, "n_draws": 50, "n_jobs": 1, "random_state": 0}
    model = bnnmc.BNNRegressor(16, sampler=bnnmc.HMC(2), noise="gaussian", outcome="real", **short)
    with warnings.catch_warnings(action="ignore"):
        fit = model.fit(X, y)._fitted
        for work in (
            lambda: model.predictive(X).to_frame(),
            lambda: replace(fit).relevance,  # of a copy, which has kept no result
            lambda: leave_one_out(model),
        ):
            yield best_time(work, rounds=1), peak_mebibytes(work)


def results():
    yield "ten times the", "`to_frame` of all rows", "`relevance_`", "leave-one-out"
    list(result_costs(**TABLE))  # so that no import is timed
    usual = list(result_costs(**TABLE))
    yield "(as they are)", *(f"{seconds:.2f} s, {memory:.0f} MiB" for seconds, memory in usual)
    for name, size in TABLE.items():
        pairs = zip(result_costs(**TABLE | {name: 10 * size}), usual, strict=True)
        cells = (
            f"{seconds / base:.1f}x, {memory:.0f} MiB" for (seconds, memory), (base, _) in pairs
        )
        yield f"{name} (from {size:,})", *cells


def prediction():
    yield "100,000 rows, shape C", "draws", "processor seconds", "MiB, with the result"
    _, X, y, _, _ = problem("C")
    rows = np.random.default_rng(0).standard_normal((100_000, X.shape[1]))
    for label, settings in {"the plain model": PLAIN, "the defaults": {}}.items():
        model = bnnmc.BNNRegressor(random_state=0, **settings).fit(X, y)
        n_draws = model.posterior_.stats["accept_rate"].size
        for name, work in {
            "mean and sd": partial(model.predict, rows, return_std=True),
            "90% interval": lambda model=model: model.predictive(rows).interval(0.9),
        }.items():
            started = time.process_time()
            memory = peak_mebibytes(work)
            seconds = time.process_time() - started
            yield f"{label}: {name}", f"{n_draws:,}", f"{seconds:.2f}", f"{memory:.0f}"
