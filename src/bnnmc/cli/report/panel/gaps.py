"""For columns and pairs of columns, the values that the training rows clearly lack.

Each column is cut into bins. A pair of bins is a gap if a box of bins around it holds no row,
although it would hold several if the two columns were independent. One column alone has a gap in a
wide, empty stretch between two clusters.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from bnnmc.data.checks import Floats
from bnnmc.data.decades import Scale

N_BINS = 24
RADII = np.array([1, 2, 3, 4, 6, 8, 11])  # of the boxes, in bins. A level has no neighbours
# The rows that an empty box must have been expected to hold, by how many of the two have levels.
LEAST_EXPECTED = np.array([4.0, 3.0, 1.0])
# Those are raised until, for each kind of pair, at most this share of the rows would lie in a gap
# if they were left out in turn.
FALSE_ALARMS = 0.005
LEAST_CLUSTER = 12  # distinct values, so that the space between a design's levels is no gap


class Bins(NamedTuple):
    marks: Floats  # the levels; or the edges between a number's bins
    are_levels: bool

    @classmethod
    def of_numbers(cls, cells: Floats) -> "Bins":
        """Even in the mean of rank and position, so that crowded and empty stretches both count."""
        seen = np.sort(cells[~np.isnan(cells)])
        scale = Scale.of(seen)
        positions = scale.positions(seen)
        blend = sum((x - x[0]) / np.ptp(x) for x in (rankdata(seen), positions)) / 2
        levels = np.arange(1, N_BINS) / N_BINS
        return cls(scale.cells(np.interp(levels, blend, positions)), False)

    @property
    def size(self) -> int:
        return len(self.marks) + (not self.are_levels)

    def places(self, cells: Floats) -> NDArray[np.intp]:
        """-1 for a missing cell, or a level that is not among these."""
        is_known = np.isin(cells, self.marks) if self.are_levels else ~np.isnan(cells)
        return np.where(is_known, np.searchsorted(self.marks, cells), -1)

    def summed(self, counts: Floats) -> Floats:
        """(radius or 1, bin, other) counts, summed over the bins within each radius."""
        if self.are_levels:
            return counts
        distances = np.abs(np.subtract.outer(*[np.arange(self.size)] * 2))
        return (distances <= RADII[:, None, None]) @ counts


Gaps = dict[tuple[int, ...], NDArray[np.bool_]]  # by their columns, with an axis of bins for each


def find_gaps(rows: Floats, bins: dict[int, Bins]) -> Gaps:
    found: Gaps = {(j,): _holes(rows[:, j], own) for j, own in bins.items() if not own.are_levels}
    return {key: own for key, own in (found | _of_pairs(rows, bins)).items() if own.any()}


def _holes(cells: Floats, bins: Bins) -> NDArray[np.bool_]:
    counts = np.bincount(bins.places(np.unique(cells[~np.isnan(cells)])), minlength=bins.size)
    is_between = np.minimum(counts.cumsum(), counts.sum() - counts.cumsum()) >= LEAST_CLUSTER
    return is_between & (np.convolve(counts, np.ones(3), "same") == 0)


def _of_pairs(rows: Floats, bins: dict[int, Bins]) -> Gaps:
    places = {j: own.places(rows[:, j]) for j, own in bins.items()}
    left_out, surprises = np.zeros((len(LEAST_EXPECTED), len(rows))), {}
    for i, j in combinations(bins, 2):
        first, second, is_known = bins[i], bins[j], (places[i] >= 0) & (places[j] >= 0)
        if not is_known.any():
            continue
        flat = (places[i] * second.size + places[j])[is_known]
        counts = np.bincount(flat, minlength=first.size * second.size).astype(float)
        counts = counts.reshape(1, first.size, second.size)
        in_boxes = second.summed(first.summed(counts).mT).mT
        down = first.summed(counts.sum(axis=2, keepdims=True))
        across = second.summed(counts.sum(axis=1)[..., None]).mT
        kind = first.are_levels + second.are_levels
        surprise = np.max((in_boxes == 0) * down * across, axis=0) / len(flat)
        if surprise.max() > LEAST_EXPECTED[kind]:
            surprises[i, j] = kind, surprise
        alone = np.max((in_boxes == 1) * (down - 1) * (across - 1), axis=0) / max(len(flat) - 1, 1)
        left_out[kind, is_known] = np.maximum(left_out[kind, is_known], alone.ravel()[flat])
    # One stray row must not hide every gap of a small table.
    n_allowed = min(max(1, int(FALSE_ALARMS * len(rows))), len(rows) - 1)
    limits = np.maximum(LEAST_EXPECTED, np.sort(left_out)[:, -1 - n_allowed])
    return {pair: own > limits[kind] for pair, (kind, own) in surprises.items()}
