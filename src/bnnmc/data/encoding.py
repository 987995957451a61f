"""From cells, one for each of the user's columns, to the inputs of a network."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.columns import Columns
from bnnmc.data.rows import Rows
from bnnmc.data.scaling import Scaling
from bnnmc.data.stored import Saved


@dataclass(frozen=True)
class Encoding:
    """A number is one input, and a category is a 0/1 input for each level. All are then scaled."""

    n_levels: NDArray[np.intp]  # of each column; 0 for a number
    scaling: Scaling

    @classmethod
    def of(cls, columns: Columns, rows: Rows, standardize: bool) -> "Encoding":
        n_levels = count_levels(columns)
        return cls(n_levels, Scaling.of(_dummies(rows.X, n_levels), rows.weights, standardize))

    @cached_property
    def source(self) -> NDArray[np.intp]:
        """The column that each input comes from."""
        return np.repeat(np.arange(len(self.n_levels)), np.maximum(self.n_levels, 1))

    def inputs(self, cells: Floats) -> Floats:
        return self.scaling.standardize(_dummies(cells, self.n_levels))

    def to_saved(self) -> Saved:
        return {"scaling": self.scaling.to_saved()}

    @classmethod
    def from_saved(cls, saved: Saved, columns: Columns) -> "Encoding":
        n_levels = count_levels(columns)
        return cls(n_levels, Scaling.from_saved(saved["scaling"], np.maximum(n_levels, 1).sum()))


def count_levels(columns: Columns) -> NDArray[np.intp]:
    return np.array([len(known or ()) for known in columns.categories])


def _dummies(cells: Floats, n_levels: NDArray[np.intp]) -> Floats:
    if not n_levels.any():
        return np.ascontiguousarray(cells)
    pairs = zip(cells.T[..., None], n_levels, strict=True)
    return np.hstack([column == np.arange(n) if n else column for column, n in pairs], dtype=float)
