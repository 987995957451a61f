"""Repeated measurements of one design, which may share an error that other designs do not."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows, numbered

# Repeats matter if there are this many designs, with this many different results each on average.
FEWEST_DESIGNS, FEWEST_RESULTS = 30, 1.5
# Kish's design effect is right for the mean at a new design. But each repeat tells of the noise,
# and of the mean at its own design, so rows are discounted by only this power of it.
DISCOUNT_POWER = 2 / 3
# A target whose repeats differ by no more than rounding says nothing of their errors.
LEAST_NOISE, TINY = 1e-26, np.finfo(float).tiny


@dataclass(frozen=True)
class Repeats:
    rows: Rows
    designs: NDArray[np.intp]  # of each row, numbered in the order of their first rows

    @classmethod
    def of(cls, rows: Rows) -> "Repeats":
        return cls(rows, numbered(rows.X))

    @cached_property
    def _weights(self) -> Floats:
        """Zero for a row with a missing or censored target, which shows no error."""
        rows = self.rows
        is_exact = ~np.isnan(rows.y) & (True if rows.censored is None else rows.censored == 0)
        return rows.weights * is_exact.all(axis=1)

    @cached_property
    def counts(self) -> Floats:
        """Of each design's different results, by Kish's formula for unequal weights."""
        results = numbered(np.column_stack([self.designs, self.rows.y]))
        squares = self._weights * np.bincount(results, self._weights)[results]
        return np.maximum(self._sums(self._weights) ** 2 / (self._sums(squares) + TINY), 1)

    @property
    def are_of_scattered_designs(self) -> bool:
        """On a grid, new rows fall on known designs, whose own errors are then worth learning."""
        n_designs, rows = self.designs.max() + 1, self.rows
        if rows.errors is not None or not FEWEST_DESIGNS <= n_designs <= len(rows) / FEWEST_RESULTS:
            return False
        is_scattered = any(2 * len(np.unique(own)) > n_designs for own in rows.X.T)
        return is_scattered and bool(self.counts.mean() >= FEWEST_RESULTS)

    @cached_property
    def first_rows(self) -> NDArray[np.intp]:
        """Of each design that has an exact result."""
        return np.unique(self.designs, return_index=True)[1][self._sums(self._weights) > 0]

    def means(self) -> Rows:
        """A row for each of `first_rows`."""
        first = self.first_rows
        y = self._averages(self.rows.y)[self.designs[first]]
        return Rows(self.rows.X[first], y, np.ones(len(first)))

    def correlation(self, lack_of_fit: Floats) -> float:
        """Between two repeats' errors, given each target's variance of the means about a fit."""
        y, is_repeated = self.rows.y, self.counts >= FEWEST_RESULTS
        counts = self.counts[is_repeated, None]
        squares = counts * self._averages((y - self._averages(y)[self.designs]) ** 2)[is_repeated]
        pooled = squares.sum(axis=0) / (counts - 1).sum()
        shared = np.maximum(lack_of_fit - pooled * (1 / self.counts).mean(), 0)
        # A typical design's variance: a few wild ones must not hide how close the others' are.
        within = np.median(squares / special.chdtri(counts - 1, 0.5), axis=0)
        is_noisy = pooled > LEAST_NOISE * np.nanmax(np.abs(y), axis=0) ** 2
        return float((shared / (shared + within + TINY))[is_noisy].mean()) if is_noisy.any() else 0

    def discounted(self, correlation: float) -> Rows:
        effects = 1 + (self.counts[self.designs] - 1) * correlation
        return replace(self.rows, weights=self.rows.weights / effects**DISCOUNT_POWER)

    def _sums(self, values: Floats) -> Floats:
        return np.bincount(self.designs, values).astype(float)

    def _averages(self, table: Floats) -> Floats:
        """(design, column), from (row, column)."""
        sums = [self._sums(self._weights * own) for own in np.nan_to_num(table).T]
        return np.column_stack(sums) / (self._sums(self._weights)[:, None] + TINY)
