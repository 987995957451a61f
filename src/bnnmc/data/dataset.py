"""A table of rows: inputs, targets, weights and named row fields, kept together."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from bnnmc.data.checks import Floats, as_numbers, check_sample_weight, check_targets
from bnnmc.data.fields import (
    FIELDS,
    Fields,
    GivenFields,
    Kind,
    check_fields,
    is_neutral,
    observe,
    of_kind,
)
from bnnmc.data.frames import as_pandas
from bnnmc.data.observed import Observed
from bnnmc.data.stored import Saved, require

Index = slice | NDArray[np.intp] | NDArray[np.bool_]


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
class Dataset:
    """As a user gave it, `X` is a frame and `y` is anything that `fit` takes.

    Once an estimator has read it, `X` is (row, column) cells, and `y` is (row, target) numbers with
    NaN where missing, or a column of class numbers. Only then can it be joined, merged or saved.
    """

    X: Any
    y: Any
    weights: Floats
    fields: Fields = field(default_factory=dict)

    @classmethod
    def of_cells(cls, cells: Floats, y: Floats, fields: GivenFields) -> "Dataset":
        """Rows to predict or to score, each of weight 1."""
        return cls(cells, y, np.ones(len(y)), check_fields(fields, y)).pruned()

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def arguments(self) -> dict[str, ArrayLike]:
        """What `fit` takes beside X and y."""
        return {"sample_weight": self.weights, **self.fields}

    @cached_property
    def targets(self) -> Floats:
        """`y` as (row, target) numbers."""
        return check_targets(self.y, len(self), allow_nan=True).reshape(len(self), -1)

    @cached_property
    def observed(self) -> Observed:
        return observe(self.targets, self.fields)

    def has(self, kind: Kind) -> bool:
        return bool(of_kind(self.fields, kind))

    @property
    def is_informative(self) -> NDArray[np.bool_]:
        """For each row, whether it has a weight and any target."""
        is_known = pd.notna(np.asarray(self.y, None if hasattr(self.y, "dtype") else object))
        is_known &= ~np.ma.getmask(self.y)
        return (self.weights > 0) & is_known.reshape(len(self), -1).any(axis=1)

    @property
    def is_weighted(self) -> bool:
        """Weights of 0 and 1 only choose among the rows."""
        return not np.isin(self.weights, (0, 1)).all()

    def take(self, index: Index) -> Self:
        X, y = _rows_of(self.X, index), _rows_of(self.y, index)
        fields = {name: values[index] for name, values in self.fields.items()}
        return replace(self, X=X, y=y, weights=self.weights[index], fields=fields)

    def with_targets(self, y: Floats) -> Self:
        """With some targets blanked, whose fields then say nothing."""
        fields = {
            name: np.where(np.isnan(y), FIELDS[name].neutral(y), values)
            for name, values in self.fields.items()
        }
        return replace(self, y=y, fields=fields)

    def pruned(self) -> Self:
        """Without intervals or limits that no row has. Errors of 0 stay, as they were stated."""
        fields = {
            name: values
            for name, values in self.fields.items()
            if FIELDS[name].kind is Kind.ERROR or not is_neutral(name, values, self.targets)
        }
        return replace(self, fields=fields)

    def joined(self, other: "Dataset") -> "Dataset":
        """A field that only one of them has is neutral in the other."""
        both = self, other
        fields = {
            name: np.vstack([each.fields.get(name, kind.neutral(each.y)) for each in both])
            for name, kind in FIELDS.items()
            if name in self.fields or name in other.fields
        }
        X, y = np.vstack([self.X, other.X]), np.vstack([self.y, other.y])
        return Dataset(X, y, np.append(self.weights, other.weights), fields)

    def merged(self, is_category: NDArray[np.bool_]) -> "Dataset":
        """The informative rows, sorted, with equal ones merged and their weights summed.

        So a weight of 2 is exactly a repeated row, and the order given changes nothing.
        Categories sort as their dummies would.
        """
        rows = self.take(self.is_informative).pruned()
        table = np.hstack([np.where(is_category, -rows.X, rows.X), rows.y, *rows.fields.values()])
        table[np.isnan(table)] = np.inf
        _, first, same = np.unique(table, axis=0, return_index=True, return_inverse=True)
        weights = np.bincount(same.ravel(), rows.weights).astype(np.float64)
        return replace(rows.take(first), weights=weights)

    def to_saved(self) -> Saved:
        return {"X": self.X, "y": self.y, "weights": self.weights, "fields": dict(self.fields)}

    @classmethod
    def from_saved(cls, saved: Saved, n_columns: int) -> "Dataset":
        X = as_numbers("X", saved["X"], allow_nan=True)
        y = check_targets(saved["y"], len(X), allow_nan=True)
        require(X.shape[1:] == (n_columns,) and y.ndim == 2, "training rows")
        weights = check_sample_weight(saved["weights"], len(X))
        return cls(X, y, weights, check_fields(saved["fields"], y)).pruned()


def _rows_of(table: Any, index: Index) -> Any:
    if isinstance(table, np.ndarray):
        return table[index]
    if isinstance(table, pd.Series):
        return table.iloc[index]
    if (frame := as_pandas(table)) is not None:
        return frame.iloc[index]
    # Objects, or a list's numbers would become text beside any text.
    return np.asarray(table, object if isinstance(table, list | tuple) else None)[index]
