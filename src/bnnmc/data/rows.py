"""Rows of data with all that belongs to them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnmc.data.checks import (
    Floats,
    as_numbers,
    check_censored,
    check_errors,
    check_sample_weight,
    check_targets,
)
from bnnmc.data.stored import Saved, require

# Standardised data are rounded to this grid. A chain is chaotic, so without it the rounding error
# of a change of units would give different draws.
GRID = 2.0**-24
# Beyond this many, their missing cells could not be sampled anyway.
MOST_REPEATS_APART = 20_000


def on_grid(values: Floats) -> Floats:
    return np.round(values / GRID) * GRID


def numbered(table: Floats | NDArray[np.intp]) -> NDArray[np.intp]:
    """Equal rows get the same number, in the order of their first rows. NaN equals NaN."""
    numbers = np.zeros(len(table), np.intp)
    for column in np.atleast_2d(table.T):
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        numbers, distinct = pd.factorize(numbers * len(table) + codes)
        if len(distinct) == len(table):  # no further column can tell more rows apart
            break
    return numbers


@dataclass(frozen=True)
class Rows:
    X: Floats  # (row, column) cells; or (row, input) once encoded
    y: Floats  # (row, target), NaN where missing; or a column of class numbers
    weights: Floats
    errors: Floats | None = None  # known sds of the targets
    censored: Floats | None = None  # like y: 1 where the truth is above it, and -1 below
    ends: Floats | None = None  # (row, target, 2), once standardised: of a latent interval

    def __len__(self) -> int:
        return len(self.X)

    @property
    def is_informative(self) -> NDArray[np.bool_]:
        """For each row, whether it has a weight and any target."""
        return (self.weights > 0) & ~np.isnan(self.y).all(axis=1)

    @property
    def is_weighted(self) -> bool:
        """Weights of 0 and 1 only choose among the rows."""
        return not np.isin(self.weights, (0, 1)).all()

    def target(self, k: int) -> tuple[Floats, Floats | None]:
        """One column of y, and of `censored`."""
        return self.y[:, k], None if self.censored is None else self.censored[:, k]

    def to_saved(self) -> Saved:
        saved = {"X": self.X, "y": self.y, "weights": self.weights, "errors": self.errors}
        return saved if self.censored is None else saved | {"censored": self.censored}

    @classmethod
    def from_saved(cls, saved: Saved, n_columns: int) -> "Rows":
        X = as_numbers("X", saved["X"], allow_nan=True)
        y = check_targets(saved["y"], len(X), allow_nan=True)
        require(X.shape[1:] == (n_columns,) and y.ndim == 2, "training rows")
        errors = None if saved["errors"] is None else check_errors(saved["errors"], y)
        censored = check_censored(saved.get("censored"), y)
        return cls(X, y, check_sample_weight(saved["weights"], len(X)), errors, censored)

    def take(self, index: slice | NDArray[np.intp] | NDArray[np.bool_]) -> "Rows":
        others = self.errors, self.censored, self.ends
        taken = (None if each is None else each[index] for each in others)
        return Rows(self.X[index], self.y[index], self.weights[index], *taken)

    def joined(self, other: "Rows") -> "Rows":
        """Errors or censoring that only one of them has are 0 in the other."""

        def both(name: str) -> Floats | None:
            parts = [(getattr(rows, name), np.zeros(rows.y.shape)) for rows in (self, other)]
            if all(own is None for own, _ in parts):
                return None
            return np.vstack([zeros if own is None else own for own, zeros in parts])

        X, y = np.vstack([self.X, other.X]), np.vstack([self.y, other.y])
        return Rows(X, y, np.append(self.weights, other.weights), both("errors"), both("censored"))

    def merged(self, is_category: NDArray[np.bool_]) -> "Rows":
        """The rows that carry information, with repeats merged, and sorted.

        So a weight of 2 is exactly a repeated row, and the order given changes nothing.
        Categories sort as their dummies would.
        """
        rows = self.take(self.is_informative)
        keys = np.where(is_category, -rows.X, rows.X), rows.y
        columns = [np.nan_to_num(each, nan=np.inf) for each in keys]
        if rows.censored is not None and not rows.censored.any():
            rows = replace(rows, censored=None)
        table = np.hstack(columns + [a for a in (rows.errors, rows.censored) if a is not None])
        _, first, same = np.unique(table, axis=0, return_index=True, return_inverse=True)
        merged = rows.take(first)
        merged.weights[:] = np.bincount(same.ravel(), rows.weights)
        return merged

    def arranged(self, most_copies: int | None, weight_scale: float) -> "Rows":
        """Merged rows as they are fitted, in an order in which any run is a fair sample."""
        weights = np.minimum(self.weights, most_copies or np.inf) * weight_scale
        rows = replace(self, weights=weights)._with_incomplete_apart()
        return rows.take(np.argsort(np.arange(len(rows)) * 0.6180339887498949 % 1))

    def _with_incomplete_apart(self) -> "Rows":
        """Each repeat of an incomplete row lacks a value of its own, so it stays a row."""
        gaps = np.isnan(self.X)
        is_incomplete = gaps[:, ~gaps.all(axis=0)].any(axis=1)
        copies = np.where(is_incomplete, np.maximum(np.round(self.weights), 1), 1)
        if not 0 < (copies - 1).sum() <= MOST_REPEATS_APART:
            return self
        shared = replace(self, weights=self.weights / copies)
        return shared.take(np.repeat(np.arange(len(self)), copies.astype(np.intp)))

    def with_rounded_targets(self) -> "Rows":
        errors, ends = (a if a is None else on_grid(a) for a in (self.errors, self.ends))
        return replace(self, y=on_grid(self.y), errors=errors, ends=ends)
