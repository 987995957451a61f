"""Repeated measurements of one design, which may share an error that other designs do not."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows

# Repeats matter if there are this many designs, with this many different results each on average.
FEWEST_DESIGNS, FEWEST_RESULTS = 30, 1.5
# Kish's design effect is right for the mean at a new design. But each repeat tells of the noise,
# and of the mean at its own design, so rows are discounted by only this power of it.
DISCOUNT_POWER = 2 / 3


@dataclass(frozen=True)
class Repeats:
    rows: Rows
    first_rows: NDArray[np.intp]  # of each design, in order
    designs: NDArray[np.intp]  # of each row

    @classmethod
    def of(cls, rows: Rows) -> "Repeats":
        cells = np.nan_to_num(rows.X, nan=np.inf)
        _, first, same = np.unique(cells, axis=0, return_index=True, return_inverse=True)
        return cls(rows, np.sort(first), np.argsort(np.argsort(first))[same.ravel()])

    @property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.designs)

    @property
    def are_of_scattered_designs(self) -> bool:
        """On a grid, new rows fall on known designs, whose own errors are then worth learning."""
        n_designs, rows = len(self.counts), self.rows
        if n_designs < FEWEST_DESIGNS or len(rows) < FEWEST_RESULTS * n_designs:
            return False
        is_exact = rows.errors is None and rows.censored is None and not np.isnan(rows.y).any()
        return is_exact and any(2 * len(np.unique(own)) > n_designs for own in rows.X.T)

    def means(self) -> Rows:
        """A row for each design."""
        rows, totals = self.rows, np.bincount(self.designs, self.rows.weights)
        y = np.column_stack([np.bincount(self.designs, rows.weights * own) for own in rows.y.T])
        return Rows(rows.X[self.first_rows], y / totals[:, None], np.ones(len(totals)))

    def correlation(self, lack_of_fit: Floats) -> float:
        """Between two repeats' errors, given each target's variance of the means about a fit."""
        errors, counts = self.rows.y - self.means().y[self.designs], self.counts
        squares = np.column_stack([np.bincount(self.designs, own**2) for own in errors.T])
        freedoms = counts[counts > 1, None] - 1
        pooled = squares.sum(axis=0) / freedoms.sum()
        shared = np.maximum(lack_of_fit - pooled * (1 / counts).mean(), 0)
        # A typical design's variance: a few wild ones must not hide how close the others' are.
        within = np.median(squares[counts > 1] / special.chdtri(freedoms, 0.5), axis=0)
        return float((shared / (shared + within + np.finfo(float).tiny)).mean())

    def discounted(self, correlation: float) -> Rows:
        effects = 1 + (self.counts[self.designs] - 1) * correlation
        return replace(self.rows, weights=self.rows.weights / effects**DISCOUNT_POWER)
