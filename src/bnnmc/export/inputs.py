"""The graph's inputs, one for each column that the model uses, and one row's cells from them."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.columns.category import Category
from bnnmc.data.columns.date import Date
from bnnmc.data.columns.number import Number
from bnnmc.data.parsing.sentinels import CODES, GAP_IN_NEW_ROWS, lie_apart
from bnnmc.data.stored import Saved
from bnnmc.export.graph import Port
from bnnmc.export.labels import UNREAD, category_cells, is_hidden
from bnnmc.export.tensor import Array, Tensor, node
from bnnmc.model.model import Model

UNITS = {
    "date": "seconds since 1970-01-01 00:00, on the wall clock",
    "time of day": "seconds since midnight",
    "duration": "seconds",
}


@dataclass(frozen=True)
class Inputs:
    model: Model
    extremes: Floats  # (2, column): the least and the greatest training cells
    finds_sentinels: bool  # in new rows too

    @cached_property
    def names(self) -> dict[int, str]:
        """By position, for the columns that are used."""
        found = {
            j: column.name if isinstance(column.name, str) else f"column{j + 1}"
            for j, column in enumerate(self.model.columns)
            if column.kind != "unused"
        }
        for name, count in Counter(found.values()).items():
            if count > 1 or not name:
                raise ValueError(
                    f"cannot export the column {name!r}, since each input needs a name of its "
                    "own: rename it, and fit again"
                )
        return found

    @cached_property
    def _categories(self) -> dict[int, Category]:
        return {j: c for j, c in enumerate(self.model.columns) if isinstance(c, Category)}

    @cached_property
    def _numbers(self) -> list[int]:
        return [j for j in self.names if j not in self._categories]

    def _is_id(self, j: int) -> bool:
        column = self._categories[j]
        has_rows = self.model.training is not None
        return is_hidden(column) or (has_rows and column.identifies_rows(self.model.given.X[:, j]))

    @property
    def ports(self) -> list[Port]:
        return [
            (name, object if j in self._categories else np.float64, ["batch"])
            for j, name in self.names.items()
        ]

    def tables(self) -> list[Array]:
        """A (row, column) table of any numbers, and one of any texts."""
        found = []
        for own, dtype in (self._numbers, float), (list(self._categories), object):
            given = [Tensor(self.names[j], np.dtype(dtype), (1,)) for j in own]
            if columns := [node("Unsqueeze", [each, [1]], dtype, (1, 1)) for each in given]:
                found.append(np.hstack(columns))
        return found

    def cells(self, *rows: Array) -> tuple[Array, Array]:
        """(1, column), from a row of each of the `tables`; and whether any cannot be read."""
        parts, is_bad = [np.array([np.nan])], []
        if self._numbers:
            is_bad.append(np.isinf(rows[0]))
            parts.append(np.where(is_bad[-1] | self._are_sentinels(rows[0]), np.nan, rows[0]))
        if self._categories:
            are_ids = [self._is_id(j) for j in self._categories]
            codes = category_cells(list(self._categories.values()), are_ids, rows[-1])
            is_bad.append(codes == UNREAD)
            parts.append(np.where(is_bad[-1], np.nan, codes))
        places = np.zeros(len(self.model.columns), np.intp)
        places[[*self._numbers, *self._categories]] = 1 + np.arange(len(self.names))
        return np.concatenate(parts)[places[None]], np.concatenate(is_bad).any()

    def _are_sentinels(self, numbers: Array) -> Array:
        columns = [self.model.columns[j] for j in self._numbers]
        known = [column.sentinels if isinstance(column, Number) else () for column in columns]
        table = np.full((len(known), max(1, *map(len, known))), np.nan)
        for row, own in zip(table, known, strict=True):
            row[: len(own)] = own
        found = (numbers[:, None] == table).any(axis=1)
        if not self.finds_sentinels:
            return found
        low, high = self.extremes[:, self._numbers]
        is_code = (numbers[:, None] == CODES).any(axis=1) & [c.kind == "number" for c in columns]
        return found | (is_code & lie_apart(numbers, low, high, GAP_IN_NEW_ROWS))

    def describe(self) -> list[Saved]:
        """For the file's metadata."""
        found = []
        for j, name in self.names.items():
            column = self.model.columns[j]
            kind = "time of day" if column.time_of_day else column.kind
            own: Saved = {"name": name, "kind": kind, "role": self.model.roles.get(j, "input")}
            if j in self._categories:
                levels = self._categories[j].levels
                own["levels"] = None if self._is_id(j) else list(map(str, levels))
            else:
                own["unit"] = column.currency if isinstance(column, Number) else UNITS[kind]
                own["range"] = [None if np.isnan(x) else float(x) for x in self.extremes[:, j]]
            found.append(own | ({"zone": column.zone} if isinstance(column, Date) else {}))
        return found
