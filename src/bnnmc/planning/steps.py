"""Finds jumps of the targets along numeric columns, which smooth units learn only slowly.

A regression tree proposes the places, so a jump that only some rows take is found too. A split
becomes a step if a smooth fit has missed it, and is as wide as its place is uncertain. Each
column's steps have a scale of their own, so one offered in vain costs little.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.data.encoding.features import Steps
from bnnmc.data.encoding.lookups import Indices
from bnnmc.data.scaling import Scaling
from bnnmc.planning.defaults import Steps as Defaults
from bnnmc.planning.quick_fits import SmoothFit, one_thread, smooth_basis

# These bound the search's cost. The leading rows are a fair sample.
MOST_ROWS, MOST_TARGETS, MOST_INPUTS, MOST_SPLITS = 3000, 8, 200, 64
FEWEST_IN_LEAF = 4
HEIGHT_PRECISION = 0.1  # of the prior on a jump, in sds of the target or in log-odds


class Split(NamedTuple):
    column: int
    rows: Indices  # of the node, in the column's order
    gains: Floats  # in nats, for a cut after each of those but the last


def find_steps(
    inputs: Floats, rows: Dataset, columns: list[int], has_classes: bool, defaults: Defaults
) -> list[Steps]:
    """For these columns of the rows' cells, given their smooth `inputs`."""
    inputs, cells, y = inputs[:MOST_ROWS], rows.X[:MOST_ROWS], rows.y[:MOST_ROWS]
    columns = [j for j in columns if len(np.unique(cells[~np.isnan(cells[:, j]), j])) > 2]
    if not columns or inputs.shape[1] > min(MOST_INPUTS, len(y) // 4):
        return []
    found: dict[int, dict[float, float]] = defaultdict(dict)
    with one_thread():
        y, fits = _smooth_fits(smooth_basis(np.nan_to_num(inputs)), y, has_classes)
        for column, node, gains in islice(_splits(cells, y, defaults.least_gain), MOST_SPLITS):
            if column not in columns:
                continue
            n_below = int(gains.argmax()) + 1
            missed = max(fit.gain(node, n_below, HEIGHT_PRECISION) for fit in fits)
            if round(missed, 5) < defaults.least_missed:
                continue
            threshold, width = _located(cells[node, column], gains)
            if all(abs(threshold - t) > min(width, w) for t, w in found[column].items()):
                found[column][threshold] = width
            if sum(map(len, found.values())) == defaults.most:
                break
    return [
        Steps(j, *map(list, zip(*sorted(found[j].items()), strict=True))) for j in sorted(found)
    ]


def _smooth_fits(basis: Floats, y: Floats, has_classes: bool) -> tuple[Floats, list[SmoothFit]]:
    """With the standardised values that they are of: the targets, or the commonest classes."""
    if not has_classes:
        y = _standardized(y[:, :MOST_TARGETS])
        return y, SmoothFit.of_values(basis, y)
    classes, counts = np.unique(y, return_counts=True)
    order = np.argsort(-counts, kind="stable")[: MOST_TARGETS if len(classes) > 2 else 1]
    members = (y == classes[order]).astype(float)
    return _standardized(members), [SmoothFit.of_class(basis, each) for each in members.T]


def _standardized(y: Floats) -> Floats:
    y = y[:, ~np.isnan(y).all(axis=0)]
    return np.clip(np.nan_to_num(Scaling.of(y, np.ones(len(y))).standardize(y)), -5, 5)


def _splits(cells: Floats, y: Floats, least_gain: float) -> Iterator[Split]:
    """Those of a tree that is grown best first. Missing cells go with the greatest."""
    waiting, order = list[tuple[float, int, Split]](), count()

    def examine(rows: Indices) -> None:
        if len(rows) >= 4 * FEWEST_IN_LEAF:
            ordered = rows[np.argsort(cells[rows], axis=0, kind="stable")]
            gains = _gains(np.take_along_axis(cells, ordered, axis=0), y[ordered])
            if (gain := gains[:, (j := int(gains.max(axis=0).argmax()))].max()) >= least_gain:
                heapq.heappush(waiting, (-gain, next(order), Split(j, ordered[:, j], gains[:, j])))

    examine(np.arange(len(y)))
    while waiting:
        yield (split := heapq.heappop(waiting)[2])
        for side in np.split(split.rows, [split.gains.argmax() + 1]):
            examine(np.sort(side))


def _gains(x: Floats, y: Floats) -> Floats:
    """(cut, column), from sorted (row, column) cells and their (row, column, target) values.

    They are rounded, so that the choice among equals does not turn on units.
    """
    n, y = len(x), y - y.mean(axis=0)
    below = np.arange(1, n)[:, None]
    explained = (np.cumsum(y, axis=0)[:-1] ** 2).sum(axis=2) * n / (below * (n - below))
    shares = np.minimum(explained / ((y[:, 0] ** 2).sum() + 1e-9), 0.999)
    is_cut = (x[1:] > x[:-1]) & (np.minimum(below, n - below) >= FEWEST_IN_LEAF)
    return np.where(is_cut, -n / 2 * np.log1p(-shares), -np.inf).round(5)


def _located(x: Floats, gains: Floats) -> tuple[float, float]:
    """The posterior mean and sd of a jump's place, with an allowance for the gap that holds it."""
    cuts = np.flatnonzero(np.isfinite(gains))
    chances = np.exp(gains[cuts] - gains.max())
    chances /= chances.sum()
    low, high = x[cuts] / 2, x[cuts + 1] / 2  # halved, and in units of the span, against overflow
    place, span = chances @ (low + high), high[-1] - low[0]
    gaps, distances = (high - low) / span, ((low + high) / 2 - place / 2) / span
    # On a grid, steps join up into a slope. Across a wider gap a step is flat near both ends, or
    # a new value just past one would lie on a slope that no row has seen.
    widths = np.maximum(np.minimum(gaps, np.median(gaps)) / 4, gaps / 16)
    return float(place), float(2 * np.sqrt(chances @ (distances**2 + widths**2)) * span)
