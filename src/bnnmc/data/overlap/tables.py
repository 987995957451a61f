"""A model's rows beside a table's, as values that can be compared cell by cell."""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset

Positions = NDArray[np.intp]
Keys = NDArray[np.uint64]
Mask = NDArray[np.bool_]

NEW = -1
# Files, spreadsheets and float32 round numbers: by at most these shares of a value, and of its
# column's range.
ROUNDING, ROUNDING_OF_RANGE = 1e-4, 1e-3
# Two results are unlikely to be equal if their sd is this many units of their last digit.
FINE_STEPS = 50


class Tables:
    """`old` and `new` are (row, cell): the inputs, then the targets. A pairing has, for each new
    row, the position of an old one, or NEW.
    """

    def __init__(self, old: Dataset, new: Dataset) -> None:
        self.n_inputs = old.X.shape[1]
        self.old = np.hstack([old.X, old.y])
        self.new = _unrounded(np.hstack([new.X, new.y]), self.old)
        self.old_sides, self.new_sides = _sides(old), _sides(new)
        self._old_widths = _widths(old)
        self._new_widths = _unrounded(_widths(new), self._old_widths)
        self.old_hashes = _hashes(self.old, self.old_sides, self._old_widths)
        self.new_hashes = _hashes(self.new, self.new_sides, self._new_widths)
        self.old_keys, self.new_keys = self.old_hashes.sum(axis=1), self.new_hashes.sum(axis=1)
        # The cells that may yet be filled in: gaps, and censored values.
        self.is_open = np.isnan(self.old) | (self.old_sides != 0)

    @cached_property
    def has_fine_targets(self) -> bool:
        return any(map(_is_fine, self.old[:, self.n_inputs :].T))

    def absent(self, pairing: Positions) -> Mask:
        """The old rows that have no partner."""
        return ~np.isin(np.arange(len(self.old)), pairing)

    def paired_on(
        self, cells: Mask, pairing: Positions, among: Mask, of: Mask | bool = True
    ) -> Positions:
        """Extend `pairing` with old rows `among` and new rows `of` that are equal in `cells`."""
        old = np.flatnonzero(among & self.absent(pairing))
        new = np.flatnonzero(of & (pairing == NEW))
        old_keys, new_keys = self.old_hashes[old][:, cells], self.new_hashes[new][:, cells]
        found = paired(old_keys.sum(axis=1), new_keys.sum(axis=1))
        pairing = pairing.copy()
        pairing[new[found != NEW]] = old[found[found != NEW]]
        return pairing

    def paired_whatever_their_censoring(self) -> Positions:
        old, new = (_hashes(each, *np.zeros((2, *each.shape))) for each in (self.old, self.new))
        return paired(old.sum(axis=1), new.sum(axis=1))

    def are_equal(self, pairing: Positions) -> Mask:
        return (pairing != NEW) & (self.old_keys[pairing] == self.new_keys)

    def is_extended(self, pairing: Positions) -> Mask:
        """(new row, cell): where a censored value is reached or passed, or an interval narrows."""
        old, sides, widths = self.old[pairing], self.old_sides[pairing], self._old_widths[pairing]
        is_open = (self.new_sides != 0) & (self._new_widths == 0)
        top = np.where((sides > 0) & (widths == 0), np.inf, old + widths)
        stays_inside = (self.new + self._new_widths <= top) & ~(is_open & (widths > 0))
        return (sides != 0) & (sides * (self.new - old) >= 0) & stays_inside

    def conflicts(self, pairing: Positions) -> Mask:
        """(new row, cell): where it differs from its partner other than by being more complete."""
        differs = self.old_hashes[pairing] != self.new_hashes
        return differs & ~np.isnan(self.old[pairing]) & ~self.is_extended(pairing)


def paired(old: np.ndarray, new: np.ndarray) -> Positions:
    """Pair equal keys in order: the k-th new row with a key gets the k-th old one, or else NEW."""

    def numbered(keys: np.ndarray) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([keys, pd.Series(keys).groupby(keys).cumcount()])

    return np.asarray(numbered(old).get_indexer(numbered(new)), np.intp)


def _sides(rows: Dataset) -> Floats:
    return np.hstack([np.zeros(rows.X.shape), rows.observed.sides])


def _widths(rows: Dataset) -> Floats:
    """(row, cell): the width of each finite interval, and 0 for any other cell."""
    widths = np.nan_to_num(rows.observed.upper - rows.observed.lower, posinf=0)
    return np.hstack([np.zeros(rows.X.shape), widths])


def _hashes(values: Floats, sides: Floats, widths: Floats) -> Keys:
    """Hash each cell with its column and interval, so that sums of hashes can serve as keys."""
    salts = (3 * np.arange(values.shape[1]) + sides + 1).astype(np.uint64) + widths.view(np.uint64)
    first = pd.util.hash_array(np.where(np.isnan(values), np.inf, values + 0.0).ravel())
    return np.asarray(pd.util.hash_array(first + salts.ravel()).reshape(values.shape))


def _unrounded(new: Floats, old: Floats) -> Floats:
    """Snap each new value to an old one that it equals up to rounding."""
    for own, before in zip(new.T, old.T, strict=True):
        if len(known := np.unique(before[~np.isnan(before)])):
            nearest = known[np.searchsorted(known[:-1] / 2 + known[1:] / 2, np.nan_to_num(own))]
            reach = ROUNDING_OF_RANGE * known[-1] - ROUNDING_OF_RANGE * known[0] or np.inf
            is_close = np.abs(own / 2 - nearest / 2) <= np.minimum(ROUNDING * abs(own), reach) / 2
            is_close &= (own % 1 != 0) | (nearest % 1 != 0)  # codes and seconds are exact
            own[is_close] = nearest[is_close]
    return new


def _is_fine(values: Floats) -> bool:
    values = values[~np.isnan(values)]
    if len(values) < 2 or not 0 < (sd := float(values.std())) < np.inf:
        return False
    steps = values / 10 ** np.floor(np.log10(sd / FINE_STEPS) + 1)
    return not np.allclose(steps, np.round(steps), rtol=1e-7, atol=1e-7)
