"""The skill score: how much better predictions are than a forecast that ignores the inputs.

The score is the log probability of a row's class. Numbers are first cut into a few classes of equal
size, which puts counts, zeros and skewed values on a common measure, and tames outliers.
"""

import math

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.observed import Observed
from bnnmc.results.calibration import Cases

# The baseline is fitted to the rows that it is scored on, and would overfit more classes.
MOST_CLASSES, ROWS_FOR_EACH_CLASS = 5, 20
# A floor on probabilities, so that one outlier cannot outweigh a hundred good rows.
LEAST_PROBABILITY = 1e-4
# EM iterations for the baseline, which split each censored row among its possible classes.
N_ITERATIONS = 50


def class_edges(values: Floats) -> Floats:
    """Cut points near evenly spaced quantiles, between distinct values. Empty if all are equal."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return np.zeros(0)
    n_classes = np.clip(len(values) // ROWS_FOR_EACH_CLASS, 2, MOST_CLASSES)
    wanted = np.arange(1, n_classes)[:, None] / n_classes
    gaps = np.unique(np.abs(counts.cumsum()[:-1] / len(values) - wanted).argmin(axis=1))
    return distinct[gaps] / 2 + distinct[gaps + 1] / 2


def possible_classes(observed: Observed, edges: Floats) -> NDArray[np.bool_]:
    """(row, class): whether each value, or its interval, overlaps each class."""
    first, last = (np.searchsorted(edges, end)[:, None] for end in (observed.lower, observed.upper))
    classes = np.arange(len(edges) + 1)
    return (first <= classes) & (classes <= last)


def skill(probabilities: Floats, possible: NDArray[np.bool_], cases: Cases) -> float:
    """The share of the baseline's log loss that is saved: 1 at best, and 0 for no gain.

    Both arrays are (row, class). It is NaN if all the rows could be of one class.
    """
    if possible.all(axis=0).any():
        return math.nan

    def loss(forecasts: Floats) -> float:
        return -cases.mean(np.log(np.maximum((forecasts * possible).sum(1), LEAST_PROBABILITY)))

    baseline = np.ones(possible.shape[1])
    for _ in range(1 if possible.sum() == len(possible) else N_ITERATIONS):
        shares = baseline * possible
        baseline = np.average(shares / shares.sum(axis=1, keepdims=True), 0, cases.weights)
    return 1 - loss(probabilities) / loss(baseline)
