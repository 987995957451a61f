"""Repeated measurements of one design, which may share an error that other designs do not."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset, numbered

TINY = np.finfo(float).tiny


@dataclass(frozen=True)
class Repeats:
    rows: Dataset
    designs: NDArray[np.intp]  # of each row, numbered in the order of their first rows

    @classmethod
    def of(cls, rows: Dataset) -> "Repeats":
        return cls(rows, numbered(rows.X))

    @cached_property
    def _weights(self) -> Floats:
        """The rows' weights, but zero where a missing or censored target leaves no residual."""
        return self.rows.weights * ~np.isnan(self.rows.observed.exact).any(axis=1)

    @cached_property
    def counts(self) -> Floats:
        """The effective number of different results at each design, by Kish's formula."""
        results = numbered(np.column_stack([self.designs, self.rows.y]))
        squares = self._weights * np.bincount(results, self._weights)[results]
        return np.maximum(self._sums(self._weights) ** 2 / (self._sums(squares) + TINY), 1)

    @cached_property
    def first_rows(self) -> NDArray[np.intp]:
        """The first row of each design that has an exact result."""
        return np.unique(self.designs, return_index=True)[1][self._sums(self._weights) > 0]

    def means(self) -> Dataset:
        """One row for each of those designs, with its mean targets."""
        first = self.first_rows
        y = self._averages(self.rows.y)[self.designs[first]]
        return Dataset(self.rows.X[first], y, np.ones(len(first)))

    def discounted(self, correlation: float, power: float) -> Dataset:
        """The rows, with each weight divided by a power of Kish's design effect."""
        effects = 1 + (self.counts[self.designs] - 1) * correlation
        return replace(self.rows, weights=self.rows.weights / effects**power)

    def _sums(self, values: Floats) -> Floats:
        return np.bincount(self.designs, values).astype(float)

    def _averages(self, table: Floats) -> Floats:
        """Weighted means by design: (design, column), from (row, column)."""
        sums = [self._sums(self._weights * own) for own in np.nan_to_num(table).T]
        return np.column_stack(sums) / (self._sums(self._weights)[:, None] + TINY)
