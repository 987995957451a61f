"""Simulated tables of the kinds that the real tuning tables lack: precise, crisp, wide or coded."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from benchmarks.tables.splits import Table, catalogue, read

Simulation = Callable[[np.random.Generator], tuple[pd.DataFrame, np.ndarray]]


def _classes(rng, logits):
    return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def _tree(rng, X, depth, n_outputs):
    """A random decision tree's standard normal leaves, as (row, output)."""
    if depth == 0 or len(X) < 20:
        return np.tile(rng.normal(size=n_outputs), (len(X), 1))
    column, found = X[:, rng.integers(X.shape[1])], np.empty((len(X), n_outputs))
    is_left = column <= np.quantile(column, rng.uniform(0.2, 0.8))
    for side in is_left, ~is_left:
        found[side] = _tree(rng, X[side], depth - 1, n_outputs)
    return found


def _labels(rng, n_rows, n_columns):
    sizes = rng.integers(2, 9, n_columns)
    return np.column_stack([rng.choice(k, n_rows, p=rng.dirichlet(np.ones(k))) for k in sizes])


def _framed(numbers, labels):
    parts = pd.DataFrame(numbers).add_prefix("x"), pd.DataFrame(labels).astype("category")
    return pd.concat([parts[0], parts[1].add_prefix("c")], axis=1)


def borehole(rng):
    """Harper and Gupta's (1983) flow of water, with 1% of noise."""
    low = 0.05, 100, 63070, 990, 63.1, 700, 1120, 9855
    high = 0.15, 50000, 115600, 1110, 116, 820, 1680, 12045
    rw, r, tu, hu, tl, hl, length, kw = (X := rng.uniform(low, high, (300, 8))).T
    log = np.log(r / rw)
    flow = 2 * np.pi * tu * (hu - hl) / (log * (1 + 2 * length * tu / (log * rw**2 * kw) + tu / tl))
    return pd.DataFrame(X), flow * rng.normal(1, 0.01, len(X))


def piston(rng):
    """Kenett and Zacks's (1998) cycle time of a piston, with 1% of noise."""
    low, high = (30, 0.005, 0.002, 1000, 9e4, 290, 340), (60, 0.02, 0.01, 5000, 11e4, 296, 360)
    mass, area, v0, k, p0, ambient, t0 = (X := rng.uniform(low, high, (1500, 7))).T
    force, gas = p0 * area + 19.62 * mass - k * v0 / area, p0 * v0 / t0 * ambient
    volume = area / (2 * k) * (np.sqrt(force**2 + 4 * k * gas) - force)
    cycle = 2 * np.pi * np.sqrt(mass / (k + area**2 * gas / volume**2))
    return pd.DataFrame(X), cycle * rng.normal(1, 0.01, len(X))


def ripples(rng):
    """Smooth, but along no single column."""
    X = rng.uniform(-1, 1, (2400, 8))
    y = np.sin(X @ rng.normal(0, 1, (8, 5)) + rng.uniform(0, 6, 5)).sum(axis=1)
    return pd.DataFrame(X), rng.normal(y, 0.3)


def waves(rng):
    X = rng.uniform(-1, 1, (900, 6))
    y = np.sin(7 * X[:, 0]) * (1 + X[:, 1]) + np.abs(X[:, 2]) + X[:, 3] * X[:, 4]
    return pd.DataFrame(X), rng.normal(y, 0.15)


def grid(rng):
    """A factorial experiment, whose levels have uneven effects."""
    X = rng.integers(0, [12, 7, 5, 4], (1200, 4))
    own = np.column_stack([rng.normal(size=12).cumsum()[column] for column in X.T])
    own = (own - own.mean(axis=0)) / own.std(axis=0)
    y = np.tanh(own[:, 0] + own[:, 1]) * (2 + own[:, 2]) + 0.3 * own[:, 3]
    return pd.DataFrame(2.0**X), rng.normal(y, 0.15)


def tariff(rng):
    X = rng.lognormal(0, 0.5, (1200, 8))
    y = _tree(rng, X, 4, 1)[:, 0] + 0.5 * X[:, 0]
    return pd.DataFrame(X), y + 0.15 * rng.standard_t(3, len(X))


def spectra(rng):
    amounts, places = rng.uniform(0, 1, (210, 6)), np.linspace(0, 1, 160)
    peaks = np.exp(-(((places - np.linspace(0.1, 0.9, 6)[:, None]) / 0.2) ** 2))
    X = np.log1p(amounts @ peaks) * rng.lognormal(0, 0.2, (210, 1)) + rng.normal(0, 1, (210, 1))
    return pd.DataFrame(rng.normal(X, 0.001)), rng.normal(amounts[:, 0], 0.005)


def accounts(rng):
    """A total that a few of many correlated items nearly fix, with some sloppy rows."""
    sizes = rng.lognormal(0, 0.5, (270, 4))
    X = sizes @ rng.dirichlet(np.ones(4), 90).T * rng.lognormal(0, 0.02, (270, 90))
    y = X[:, :3].sum(axis=1) + 0.1 * np.sqrt(X[:, 3] * X[:, 4])
    return pd.DataFrame(X), y + 0.03 * rng.standard_t(2.5, len(X))


def needles(rng):
    X = rng.normal(size=(150, 400))
    return pd.DataFrame(X), rng.normal(X[:, :4] @ [2, -1.5, 1, 1] + np.abs(X[:, 4]), 0.7)


def markers(rng):
    factors = rng.normal(size=(150, 8))
    X = rng.normal(factors @ (rng.normal(size=(8, 500)) * (rng.random((8, 500)) < 0.1)))
    return pd.DataFrame(X), _classes(rng, np.outer(factors[:, 0] + factors[:, 1], [0, 2.5]))


def rules(rng):
    X = np.round(rng.lognormal(2, 0.4, (1200, 7)))
    return pd.DataFrame(X), _classes(rng, 5 * _tree(rng, X, 4, 4))


def coded_rules(rng):
    labels, numbers = _labels(rng, 900, 20), rng.lognormal(0, 1, (900, 4))
    logits = 12 * _tree(rng, np.hstack([labels[:, :5], numbers[:, :2]]), 3, 5)
    return _framed(numbers, labels), _classes(rng, logits)


def questionnaire(rng):
    labels, numbers = _labels(rng, 1000, 25), rng.lognormal(0, 0.6, (1000, 5))
    effects = rng.normal(size=(25, 8)) * rng.exponential(0.3, (25, 1))
    logits = effects[np.arange(25), labels].sum(axis=1) + np.log(numbers[:, 0]) - 1
    return _framed(numbers, labels), rng.random(1000) < special.expit(logits)


def records(rng):
    """Rare outcomes, among many yes-or-no columns with gaps."""
    flags = (rng.random((1200, 50)) < rng.beta(1, 8, 50)).astype(float)
    X = np.hstack([flags, rng.normal(size=(1200, 8))])
    logits = X @ (rng.normal(0, 1.2, (58, 5)) * (rng.random((58, 5)) < 0.06)) + [3.5, 0, 0, -1, -1]
    X[rng.random(X.shape) < rng.beta(0.5, 6, 58)] = np.nan
    return pd.DataFrame(X), _classes(rng, logits)


REGRESSIONS: list[Simulation] = [
    borehole,
    piston,
    ripples,
    waves,
    grid,
    tariff,
    spectra,
    accounts,
    needles,
]
CLASSIFICATIONS: list[Simulation] = [markers, rules, coded_rules, questionnaire, records]


def tuning_tables() -> dict[str, tuple[Callable[[], Table], bool]]:
    """The real ones and these, by name: how to get each, and whether it is a regression."""

    def made(simulation: Simulation) -> Table:
        X, y = simulation(np.random.default_rng(0))
        return Table(X.rename(columns=str), y, np.arange(len(y)))

    real = catalogue("tuning").items()
    found = {name: (partial(read, entry), entry["task"] == "regression") for name, entry in real}
    for each in REGRESSIONS + CLASSIFICATIONS:
        found[each.__name__] = partial(made, each), each in REGRESSIONS
    return found
