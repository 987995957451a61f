"""Which rows of a table a model already has, since people hand over a whole, growing lab book."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtrc

from bnnmc.data.checks import Floats, count_rows
from bnnmc.data.rows import Rows

Positions = NDArray[np.intp]
Keys = NDArray[np.uint64]

NEW = -1
# Rows that agree are the same rows if new ones would agree as well with under this probability.
CHANCE = 1e-3
# Numbers are compared to this many bits, since files and spreadsheets round the last digits.
BITS = 36


class Overlap(NamedTuple):
    """For each row of the table. Rows that carry no information are `NEW`."""

    known: Positions  # the model's row that it is, or NEW
    is_revised: NDArray[np.bool_]  # whether it has since been completed or corrected


def find_overlap(earlier: Rows, table: Rows, has_weights: bool) -> Overlap:
    """Raises where it cannot be told whether rows are old or new."""
    old, new = np.flatnonzero(earlier.is_informative), np.flatnonzero(table.is_informative)
    known, is_revised = np.full(len(table), NEW), np.zeros(len(table), bool)
    if len(old) and len(new):
        found, is_revised[new] = _Comparison(earlier.take(old), table.take(new), new).overlap()
        known[new] = np.where(found == NEW, NEW, old[found])
    if has_weights:
        differs = (known != NEW) & ~np.isclose(earlier.weights[known], table.weights)
        if differs.any():
            raise _doubt(f"X, row {differs.argmax()}: the model has this row with another weight")
    return Overlap(known, is_revised)


def _doubt(problem: str) -> ValueError:
    return ValueError(
        f"{problem}. If the table is all the data, fit it afresh; if not, give only the new rows, "
        "with all_new=True"
    )


class _Comparison:
    def __init__(self, old: Rows, new: Rows, row_numbers: Positions) -> None:
        self.old, self.new, self.row_numbers = old, new, row_numbers
        # A hash for each input and one for the targets. Their sum stands for the row.
        self.old_parts, self.new_parts = _hashes(old), _hashes(new)
        self.old_keys, self.new_keys = self.old_parts.sum(axis=1), self.new_parts.sum(axis=1)
        _, same, counts = np.unique(self.old_keys, return_inverse=True, return_counts=True)
        self.twins = counts[same] - 1
        self.repeat_rate = float(np.mean(self.twins > 0))  # Good and Turing's, for a new row

    def overlap(self) -> tuple[Positions, NDArray[np.bool_]]:
        same, n_old = _paired(self.old_keys, self.new_keys), len(self.old)
        n_same, unchanged = int(np.sum(same != NEW)), np.zeros(len(same), bool)
        completed = self._with_completed_rows(same)
        if n_same < np.sum(completed != NEW) == n_old:
            return completed, completed != same
        if n_same == 0:
            return same, unchanged
        if bdtrc(n_same - 1, len(same), self.repeat_rate) > CHANCE:
            return self._among_common_rows(n_same), unchanged
        if n_same == n_old or 2 * np.sum(completed != NEW) < n_old:
            return same, unchanged
        # The table is the earlier one again, so a row that is nearly an earlier row may be it.
        edited = self._with_near_rows(completed, np.ones(self.old_parts.shape, bool))
        if (is_edit := edited != completed).any() and (np.diff(edited[edited != NEW]) < 0).any():
            raise _doubt(
                f"X, row {self.row_numbers[is_edit.argmax()]}: this is nearly a row that the model "
                "has and the table lacks, so it may be a correction or a new result"
            )
        return edited, edited != same

    def _with_completed_rows(self, same: Positions) -> Positions:
        """Also pairs rows whose gaps have been filled, or whose censored lives have gone on."""
        sides = _sides(self.old)
        is_open = np.isnan(self.old.y) | (sides != 0)
        near = self._with_near_rows(
            same, np.column_stack([np.isnan(self.old.X), is_open.any(axis=1)])
        )
        before, after, sides = self.old.y[near], self.new.y, sides[near]
        agrees = (
            np.isnan(before)
            | np.isclose(before, after, 2.0**-BITS, 0)
            | (sides * (after - before) > 0)
        )
        return np.where(agrees.all(axis=1), near, same)

    def _with_near_rows(self, known: Positions, may_differ: NDArray[np.bool_]) -> Positions:
        """Also pairs rows that differ in one part, the targets first."""
        known, is_absent = known.copy(), ~np.isin(np.arange(len(self.old)), known)
        for j in reversed(np.flatnonzero(may_differ[is_absent].any(axis=0))):
            old, new = np.flatnonzero(is_absent & may_differ[:, j]), np.flatnonzero(known == NEW)
            old_rest = self.old_keys[old] - self.old_parts[old, j]
            found = _paired(old_rest, self.new_keys[new] - self.new_parts[new, j])
            known[new[found != NEW]] = old[found[found != NEW]]
            is_absent[old[found[found != NEW]]] = False
        return known

    def _among_common_rows(self, n_same: int) -> Positions:
        """Where equal rows are usual, only their order shows that they are the same ones."""
        known, n_old = np.full(len(self.new_keys), NEW), len(self.old)
        start = _start_of_overlap(self.old_keys, self.new_keys)
        run = np.arange(start, min(n_old, start + len(known)))
        n_places = n_old if start + len(known) < n_old else 1  # for a run that ends anywhere
        log_chance = np.log((self.twins[run] + self.repeat_rate) / n_old).sum() + np.log(n_places)
        if len(run) and log_chance < np.log(CHANCE):
            known[: len(run)] = run
        elif 2 * n_same >= n_old:
            raise _doubt(
                f"X has {count_rows(n_same)} equal to rows that the model has, but equal rows are "
                "so common in these data that they may be new"
            )
        return known


def _sides(rows: Rows) -> Floats:
    return np.zeros(rows.y.shape) if rows.censored is None else rows.censored


def _hashes(rows: Rows) -> Keys:
    """(row, part)."""
    fractions, exponents = np.frexp(np.hstack([rows.X, rows.y, _sides(rows)]))
    with np.errstate(over="ignore"):
        values: Floats = np.ldexp(np.round(fractions * 2.0**BITS), exponents - BITS) + 0.0
    values = np.nan_to_num(values, nan=np.inf)
    columns = np.arange(values.shape[1], dtype=np.uint64)
    salted = pd.util.hash_array(values.ravel()).reshape(values.shape) + columns
    hashes = pd.util.hash_array(salted.ravel()).reshape(values.shape)
    n_inputs = rows.X.shape[1]
    return np.column_stack([hashes[:, :n_inputs], hashes[:, n_inputs:].sum(axis=1)])


def _paired(old: Keys, new: Keys) -> Positions:
    """The second row with a key goes with the second earlier one, and a third without is NEW."""

    def numbered(keys: Keys) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([keys, pd.Series(keys).groupby(keys).cumcount()])

    return np.asarray(numbered(old).get_indexer(numbered(new)), np.intp)


def _start_of_overlap(old: Keys, new: Keys) -> int:
    """The first earlier row from which the two agree until one of them ends, or `len(old)`."""
    old_bytes, new_bytes, size = old.tobytes(), new.tobytes(), old.itemsize
    if (found := old_bytes.find(new_bytes)) >= 0:
        return found // size
    rest = memoryview(old_bytes)
    starts = np.flatnonzero(old == new[0]).tolist()
    return int(next((k for k in starts if new_bytes.startswith(rest[k * size :])), len(old)))
