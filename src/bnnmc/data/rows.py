"""Rows of data with all that belongs to them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats, as_numbers, check_errors, check_sample_weight, check_targets
from bnnmc.data.stored import Saved, require

# Standardised data are rounded to this grid. A chain is chaotic, so without it the rounding error
# of a change of units would give different draws.
GRID = 2.0**-24


@dataclass(frozen=True)
class Rows:
    X: Floats  # (row, column) cells; or (row, input) once encoded
    y: Floats  # (row, target), NaN where missing; or a column of class numbers
    weights: Floats
    errors: Floats | None = None  # known sds of the targets

    def __len__(self) -> int:
        return len(self.X)

    def to_saved(self) -> Saved:
        return {"X": self.X, "y": self.y, "weights": self.weights, "errors": self.errors}

    @classmethod
    def from_saved(cls, saved: Saved, n_columns: int) -> "Rows":
        X = as_numbers("X", saved["X"])
        y = check_targets(saved["y"], len(X), allow_nan=True)
        require(X.shape[1:] == (n_columns,) and y.ndim == 2, "training rows")
        errors = None if saved["errors"] is None else check_errors(saved["errors"], y)
        return cls(X, y, check_sample_weight(saved["weights"], len(X)), errors)

    def take(self, index: slice | NDArray[np.intp] | NDArray[np.bool_]) -> "Rows":
        errors = None if self.errors is None else self.errors[index]
        return Rows(self.X[index], self.y[index], self.weights[index], errors)

    def distinct(self, is_category: NDArray[np.bool_]) -> "Rows":
        """The rows that carry information, with repeats merged, in an order of their own.

        So a weight of 2 is exactly a repeated row, the order given changes nothing, and any run
        of rows is a fair sample of the table. Categories sort as their dummies would.
        """
        rows = self.take((self.weights > 0) & ~np.isnan(self.y).all(axis=1))
        columns = [np.where(is_category, -rows.X, rows.X), np.nan_to_num(rows.y, nan=np.inf)]
        table = np.hstack(columns if rows.errors is None else [*columns, rows.errors])
        _, first, same = np.unique(table, axis=0, return_index=True, return_inverse=True)
        merged = rows.take(first)
        merged.weights[:] = np.bincount(same.ravel(), rows.weights)
        return merged.take(np.argsort(np.arange(len(merged)) * 0.6180339887498949 % 1))

    def rounded(self) -> "Rows":
        X, y = (np.round(values / GRID) * GRID for values in (self.X, self.y))
        errors = None if self.errors is None else np.round(self.errors / GRID) * GRID
        return Rows(X, y, self.weights, errors)
