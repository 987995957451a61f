"""Finds slips: a few targets far beyond the tail of the others, such as 2311 for 2.311.

A mixture keeps such a value from bending the function, but would still count it in every mean. So
two models of the gap below it are compared. In one the tail is Pareto, with an index that the next
values show; j times the log of the jth gap's ratio is then exponential (Renyi 1953). In the other
the value is off by a factor whose logarithm is uniform.
"""

import math

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset

# More values than these, or than one and this share of the rows, are a part of the process.
MOST_SLIPS, LARGEST_SHARE = 3, 0.02
TAIL_VALUES = 20
# The Gamma(shape, rate) prior of the tail's index has a mean of 2, which is very heavy.
SHAPE, RATE = 2, 1
# A level of its own explains a value unless over this share of the other rows have one too.
LONE_SHARE = 0.05
LOG_FACTORS = math.log(1e6)


def slip_fences(rows: Dataset, is_category: NDArray[np.bool_], prior_odds: float) -> Floats | None:
    """(2, target): the last sound value on each side that has slips, or else infinity."""
    fences = np.array([[-np.inf], [np.inf]]).repeat(rows.y.shape[1], axis=1)
    for k, y in enumerate(rows.observed.middle.T):
        is_known = ~np.isnan(y)
        for side, sign in enumerate((-1, 1)):
            edge = _edge(sign * y[is_known], prior_odds)
            is_beyond = sign * y > edge
            is_exact = not rows.observed.is_interval[is_beyond, k].any()
            if not (is_beyond.any() and is_exact):
                continue
            numbers, levels = rows.X[:, ~is_category], rows.X[:, is_category]
            if not (_are_apart(numbers, is_beyond) or _have_own_level(levels, is_beyond)):
                fences[side, k] = sign * edge
    return fences if np.isfinite(fences).any() else None


def _edge(y: Floats, prior_odds: float) -> float:
    """The greatest value that is no slip."""
    if len(y) == 0:
        return math.inf
    y = np.sort(y)
    values, counts = np.unique(y / 2 - y[len(y) // 4] / 2, return_counts=True)
    # Ties are spread down to the next value, or steps would pass for a very light tail.
    distances = np.interp(np.arange(len(y), len(y) // 2, -1), np.cumsum(counts), values)
    distances = np.log(distances[distances > 0])
    for n_slips in range(min(MOST_SLIPS, 1 + int(LARGEST_SHARE * len(y))), 0, -1):
        tail = distances[n_slips : n_slips + TAIL_VALUES]
        if len(tail) < 2 or y[-n_slips] == y[-n_slips - 1]:
            continue
        gap = math.log(y[-n_slips] / 2 - y[len(y) // 4] / 2) - tail[0]
        shape, rate = SHAPE + len(tail) - 1, RATE + (tail - tail[-1]).sum()
        log_density = math.log(shape / rate) - (shape + 1) * math.log1p(gap / rate)
        if log_density < math.log(prior_odds / LOG_FACTORS):
            return float(y[-n_slips - 1])
    return math.inf


def _are_apart(cells: Floats, is_suspect: NDArray[np.bool_]) -> bool:
    """Whether in some column these rows are further from the rest than the rest range over."""
    others, own = cells[~is_suspect], cells[is_suspect]
    low, high = np.fmin.reduce(others), np.fmax.reduce(others)
    is_apart = np.maximum(own - high, low - own) >= high - low
    return bool((is_apart & (own != low)).all(axis=0).any())


def _have_own_level(cells: Floats, is_suspect: NDArray[np.bool_]) -> bool:
    for column in cells.T:
        levels, counts = np.unique(column[~is_suspect], return_counts=True)
        own = column[is_suspect]
        is_new = not (np.isin(own, levels).any() or np.isnan(own).any())
        if is_new and np.sum(counts == 1) <= LONE_SHARE * len(column):
            return True
    return False
