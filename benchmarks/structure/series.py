"""Forecasts of simulated series, on which the priors of time are tuned.

    python -m benchmarks.structure.series
    python -m benchmarks.structure.series --set time.slope=1

The series come from exponential smoothing, seasonal ARIMA and trends with AR errors, some with
outliers, shifts or a logarithmic scale. Each has many futures, so its score is nearly exact. The
loss is the CRPS over that of the true model, which knows its own parameters and state.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.signal import lfilter

import bnnmc
from benchmarks.tables.tuning import assignment

# The frequency, the period, the horizon, and the range of lengths.
CALENDARS = (
    ("MS", 12, 18, (60, 400)),
    ("QS", 4, 8, (30, 200)),
    ("MS", 12, 18, (48, 150)),
    ("YS", 1, 6, (20, 100)),
    ("D", 7, 28, (100, 400)),
)
N_FUTURES, LEVELS = 300, (np.arange(50) + 0.5) / 50


def smoothing(shocks, period, rng):
    alpha, damping = rng.beta(1.2, 1.2), rng.choice([0.8, 0.9, 0.95, 0.98, 1])
    beta = alpha * rng.choice([0, 0, 0.02, 0.08, 0.25])
    gamma = (1 - alpha) * rng.choice([0, 0.1, 0.25, 0.5]) * (period > 1)
    slopes = lfilter([0, beta], [1, -damping], shocks)
    seasons = lfilter([0] * period + [gamma], [1] + [0] * (period - 1) + [-1], shocks)
    return lfilter([0, 1], [1, -1], alpha * shocks + slopes) + seasons + shocks


def arima(shocks, period, rng):
    found = lfilter([1, rng.uniform(-0.8, 0.2)], [1, -rng.uniform(-0.3, 0.6)], shocks).cumsum(
        axis=1
    )
    if period == 1 or rng.random() < 0.3:
        return found
    lag = [0] * (period - 1)
    return lfilter([1, *lag, -rng.uniform(0.55, 0.95)], [1, *lag, -1], found)


def stationary(shocks, period, rng):
    if rng.random() < 0.4:  # a business cycle
        size, angle = rng.uniform(0.7, 0.95), rng.uniform(0.1, 0.5)
        return lfilter([1, rng.uniform(-0.8, 0)], [1, -2 * size * np.cos(angle), size**2], shocks)
    return lfilter([1], [1, -rng.choice([0, 0.3, 0.6, 0.8, 0.95])], shocks)


def simulated(seed):
    """The kind, the dates, the past values, and (future, step) values."""
    rng = np.random.default_rng(seed)
    frequency, period, horizon, lengths = CALENDARS[seed % len(CALENDARS)]
    kind = (smoothing, arima, stationary)[seed % 3]
    n = round(np.exp(rng.uniform(*np.log(lengths))))
    shocks = rng.standard_t(rng.choice([5, 10, 100]), (N_FUTURES, n + horizon))
    shocks[:, :n] = shocks[0, :n]
    y, steps = kind(shocks, period, rng), np.arange(n + horizon)
    y += rng.choice([0, 0.03, 0.1, 0.4]) * rng.normal() * steps
    y += (rng.random() < 0.15) * rng.normal(0, 4) * (steps > rng.integers(n))
    harmonics = np.arange(1, period // 2 + 1)[:, None]
    sizes = (
        rng.choice([0, 1, 3, 6]) * rng.normal(size=harmonics.shape) / harmonics ** rng.uniform(0, 2)
    )
    y += (sizes * np.cos(2 * np.pi * (harmonics * steps / period + rng.random(sizes.shape)))).sum(0)
    y = (y - y[0, :n].mean()) / y[0, :n].std()
    y = 500 * np.exp(rng.uniform(0.1, 0.6) * y) if rng.random() < 0.5 else 500 + 60 * y
    dates = pd.DataFrame({"date": pd.date_range("1950-01-01", periods=n + horizon, freq=frequency)})
    return f"{kind.__name__} {frequency}", dates, y[0, :n], y[:, n:]


def crps(quantiles, futures):
    errors = futures[:, None] - quantiles
    return 2 * np.maximum(LEVELS[:, None] * errors, (LEVELS[:, None] - 1) * errors).mean()


def score(seed, defaults):
    kind, X, y, futures = simulated(seed)
    model = bnnmc.BNNRegressor(random_state=0, n_jobs=1, progress=False)
    model._defaults, start = model._defaults.changed(defaults), time.process_time()
    with warnings.catch_warnings(action="ignore"):
        model.fit(X[: len(y)], y)
        seconds = time.process_time() - start
        quantiles = model.predictive(X[len(y) :]).quantile(LEVELS)
    return {
        "kind": kind,
        "loss": crps(quantiles, futures) / crps(np.quantile(futures, LEVELS, axis=0), futures),
        "cover": ((quantiles[2] <= futures) & (futures <= quantiles[-3])).mean(),
        "seconds": seconds,
        "converged": model.posterior_.diagnostics.converged,
    }


def scores(seeds, defaults):
    return pd.DataFrame(Parallel(-1)(delayed(score)(seed, defaults) for seed in seeds))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--series", type=int, default=240, metavar="N")
    parser.add_argument("--set", dest="defaults", type=assignment, nargs="+", default=[])
    arguments = parser.parse_args()
    found = scores(range(arguments.series), dict(arguments.defaults))
    found["loss"] = np.log(found["loss"])
    means = found.groupby("kind").mean()
    means.loc["all"] = found.drop(columns="kind").mean()
    print(means.assign(loss=np.exp(means["loss"])).round(3))


if __name__ == "__main__":
    main()
