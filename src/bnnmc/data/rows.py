"""Rows of data with all that belongs to them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bnnmc.data.checks import Floats, as_numbers, check_errors, check_sample_weight, check_targets
from bnnmc.data.scaling import Scaling

# Standardised data are rounded to this grid. A chain is chaotic, so without it the rounding error
# of a change of units would give different draws.
GRID = 2.0**-24


@dataclass(frozen=True)
class Rows:
    X: Floats  # (row, network input)
    y: Floats  # (row, target), NaN where missing; or a column of class numbers
    weights: Floats
    errors: Floats | None = None  # known sds of the targets

    def __len__(self) -> int:
        return len(self.X)

    def checked(self, n_inputs: int, n_classes: int) -> "Rows":
        """For rows that come from a file rather than through an estimator's checks."""
        n_rows = len(as_numbers("X", self.X))
        y = check_targets(self.y, n_rows, allow_nan=True)
        errors = None if self.errors is None else check_errors(self.errors, y)
        labelled = n_classes == 0 or (y.shape[1:] == (1,) and np.isin(y, range(n_classes)).all())
        if self.X.shape[1:] != (n_inputs,) or y.ndim != 2 or not labelled:
            raise ValueError("the training rows do not fit the model")
        return Rows(as_numbers("X", self.X), y, check_sample_weight(self.weights, n_rows), errors)

    def take(self, index: Any) -> "Rows":
        errors = None if self.errors is None else self.errors[index]
        return Rows(self.X[index], self.y[index], self.weights[index], errors)

    def distinct(self) -> "Rows":
        """The rows that carry information, with repeats merged, in an order of their own.

        So a weight of 2 is exactly a repeated row, the order given changes nothing, and any run
        of rows is a fair sample of the table.
        """
        rows = self.take((self.weights > 0) & ~np.isnan(self.y).all(axis=1))
        columns = [rows.X, np.nan_to_num(rows.y, nan=np.inf)]
        table = np.hstack(columns if rows.errors is None else [*columns, rows.errors])
        _, first, same = np.unique(table, axis=0, return_index=True, return_inverse=True)
        merged = rows.take(first)
        merged.weights[:] = np.bincount(same.ravel(), rows.weights)
        return merged.take(np.argsort(np.arange(len(merged)) * 0.6180339887498949 % 1))

    def standardized(self, inputs: Scaling, targets: Scaling) -> "Rows":
        errors = None if self.errors is None else self.errors / targets.scale
        return Rows(inputs.standardize(self.X), targets.standardize(self.y), self.weights, errors)

    def rounded(self) -> "Rows":
        X, y = (np.round(values / GRID) * GRID for values in (self.X, self.y))
        errors = None if self.errors is None else np.round(self.errors / GRID) * GRID
        return Rows(X, y, self.weights, errors)
