"""All the columns of a table together."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from difflib import get_close_matches
from numbers import Integral
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from bnnmc.data.checks import Floats, as_numbers, check_names, listed, warn_of_data
from bnnmc.data.columns.category import Category, Ordered
from bnnmc.data.columns.column import Column, Unused
from bnnmc.data.columns.date import Date, TimeOfDay
from bnnmc.data.columns.detection import detect, empty, reviewed_number
from bnnmc.data.columns.duration import Duration
from bnnmc.data.columns.missing_values import MissingValues, with_sentinels, without_sentinels
from bnnmc.data.columns.number import Number
from bnnmc.data.columns.opening import open_table
from bnnmc.data.frames import TableLike
from bnnmc.data.parsing.conventions import Conventions
from bnnmc.data.parsing.labels import Label
from bnnmc.data.parsing.values import distinct
from bnnmc.data.stored import Saved, require

Categories = list[list[Label] | None]  # for each column; None where it has none
Reference = str | int  # how the user names a column

STORED_AS: dict[str, type[Column]] = {
    "number": Number,
    "category": Category,
    "ordered": Ordered,
    "date": Date,
    "time": TimeOfDay,
    "duration": Duration,
    "unused": Unused,
}


class Columns:
    """How each of the user's columns is read. `columns[j]` is the `Column` at position j.

    Cells are a float64 (row, column) array: a number as it is, a category as its code, a date or
    a duration as seconds, and NaN where a value is missing. They may share memory with X.
    """

    def __init__(self, columns: Iterable[Column]) -> None:
        self._columns = list(columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __iter__(self) -> Iterator[Column]:
        return iter(self._columns)

    def __getitem__(self, position: int) -> Column:
        return self._columns[position]

    @property
    def names(self) -> list[Reference]:
        return [column.name for column in self]

    @property
    def categories(self) -> Categories:
        return [column.categories for column in self]

    @classmethod
    def fit(
        cls,
        estimator: BaseEstimator,
        X: TableLike,
        categorical: Iterable[Reference] | Reference | None = None,
        *,
        missing_values: MissingValues = "auto",
        groups: object = None,
        amounts: Mapping[str, object] | None = None,
    ) -> tuple[Self, Floats]:
        """How X's columns are read, and its cells. Notes the columns on the estimator.

        `categorical` and `groups` name columns whose values are codes. `amounts` has, by setting,
        those whose numbers are not, whatever their names suggest.
        """
        frame = open_table(X)
        check_names(estimator, frame, reset=True)
        names = list(getattr(estimator, "feature_names_in_", range(frame.shape[1])))
        columns = cls(map(Number, names))
        codes, conventions = columns.codes(categorical, groups), Conventions(frame)
        kept = {j for name, own in (amounts or {}).items() for j in columns.positions(own, name)}
        for j in sorted(codes.union(np.flatnonzero(~_is_numeric(frame)).tolist())):
            columns._columns[j] = detect(names[j], frame.iloc[:, j], conventions, j in codes)
        cells = columns._cells(frame)
        columns = cls(with_sentinels(columns, cells, missing_values))
        cells = without_sentinels(columns, cells)
        for j, column in enumerate(columns):
            if column.kind != "unused" and np.isnan(cells[0, j]) and np.isnan(cells[:, j]).all():
                columns._columns[j] = empty(names[j], len(cells))
            elif column.kind == "number":
                found = reviewed_number(
                    column, cells[:, j], is_amount=len(columns) == 1 or j in kept
                )
                if found is not column:
                    columns._columns[j], cells = found, cells.copy()
                    cells[:, j] = found.read(pd.Series(cells[:, j], name=names[j]))
        columns._report_unused()
        return columns, cells

    def read(self, estimator: BaseEstimator, X: TableLike) -> Floats:
        """The cells of new rows, which must have the columns of the training rows."""
        # For one row, the usual way of reading would cost more than its prediction.
        if type(X) is np.ndarray and self._are_cells(X):
            return without_sentinels(self, np.ascontiguousarray(as_numbers("X", X, allow_nan=True)))
        is_known = isinstance(X, pd.DataFrame) and self._are_its_names(X.columns.tolist())
        frame = open_table(X)
        if not is_known:
            check_names(estimator, frame, reset=False)
        cells = without_sentinels(self, self._cells(frame))
        self._warn_of_new_levels(frame, cells)
        return cells

    def _are_cells(self, X: np.ndarray) -> bool:
        """Whether an array needs no reading."""
        fits = X.dtype.kind == "f" and X.shape[1:] == (len(self),) and len(X) > 0
        return fits and all(c.kind == "number" and isinstance(c.name, int) for c in self)

    def _are_its_names(self, names: list[object]) -> bool:
        return all(isinstance(name, str | int) for name in names) and names == self.names

    def _cells(self, frame: pd.DataFrame) -> Floats:
        # Plain numbers are taken together: a table may have thousands of such columns.
        plain = _is_numeric(frame) & [column.kind == "number" for column in self]
        if plain.all():
            return _numbers(frame)
        cells = np.empty(frame.shape)
        cells[:, plain] = _numbers(frame.take(np.flatnonzero(plain), axis=1))
        for j in np.flatnonzero(~plain).tolist():
            cells[:, j] = self[j].read(frame.iloc[:, j])
        return cells

    def _report_unused(self) -> None:
        by_reason: dict[str, list[Reference]] = {}
        for column in self:
            if isinstance(column, Unused):
                by_reason.setdefault(column.reason, []).append(column.name)
        words = "; ".join(f"{listed(names, 20)} ({reason})" for reason, names in by_reason.items())
        if all(column.kind == "unused" for column in self):
            raise ValueError(f"X has no column to learn from: {words}")
        if words:
            warn_of_data(f"Columns of X that are left out: {words}")

    def _warn_of_new_levels(self, frame: pd.DataFrame, cells: Floats) -> None:
        found = []
        for j, column in enumerate(self):
            if column.categories and (new := cells[:, j] >= len(column.categories)).any():
                found.append(f"column {column.name!r}: {listed(distinct(frame.iloc[new, j])[1])}")
        if found:
            warn_of_data(f"X has categories that were not in the training data; {'; '.join(found)}")

    def frame(self, cells: Floats) -> pd.DataFrame:
        """Cells as the user would write them. `read` turns the frame back into these cells."""
        values = {j: column.values(cells[:, j]) for j, column in enumerate(self)}
        return pd.DataFrame(values).set_axis(self.names, axis=1)

    def typed_frame(self, cells: Floats) -> pd.DataFrame:
        """`frame` with categorical dtypes, without which a refit would read codes as numbers."""
        frame = self.frame(cells)
        for j, column in enumerate(self):
            if column.categories is not None:
                is_ordered = column.kind == "ordered"
                frame.isetitem(j, pd.Categorical(frame.iloc[:, j], column.categories, is_ordered))
        return frame

    def summary(self, cells: Floats) -> pd.DataFrame:
        """A row for each column: how it was read, its missing cells, and its range or levels."""
        rows = [
            (
                "time of day" if column.time_of_day else column.kind,
                column.count_missing(own),
                column.describe(own),
            )
            for column, own in zip(self, cells.T, strict=True)
        ]
        return pd.DataFrame(
            rows, pd.Index(self.names, name="column"), ["kind", "missing", "values"]
        )

    def position(self, reference: object, setting: str) -> int:
        """Where the column is that the user gave, by name or position, in the named setting."""
        if isinstance(reference, Integral) and not isinstance(reference, bool):
            if not -len(self) <= int(reference) < len(self):
                last = len(self) - 1
                raise ValueError(f"{setting}: X has no column {reference}, only 0 to {last}")
            return int(reference) % len(self)
        if not isinstance(reference, str):
            raise ValueError(f"{setting} takes columns' names or positions, not {reference!r}")
        names = [name for name in self.names if isinstance(name, str)]
        if names.count(reference) == 1:
            return self.names.index(reference)
        if reference in names:
            problem = "several columns of X have that name, so give a position"
        elif not names:
            problem = "the columns of X have no names, so give a position"
        elif close := get_close_matches(reference, names, n=1):
            problem = f"X has no such column; did you mean {close[0]!r}?"
        else:
            problem = f"X has no such column, only {listed(names, 20)}"
        raise ValueError(f"{setting} names {reference!r}, but {problem}")

    def codes(self, categorical: object, groups: object) -> set[int]:
        return {*self.positions(categorical, "categorical"), *self.positions(groups, "group")}

    def positions(self, references: object, setting: str) -> tuple[int, ...]:
        """The positions from one reference, several, or a mask with an entry for each column."""
        if references is None:
            return ()
        is_one = isinstance(references, str) or not isinstance(references, Iterable)
        each = [references] if is_one else list(references)  # type: ignore[call-overload]
        if len(each) == len(self) and all(isinstance(one, bool | np.bool_) for one in each):
            return tuple(j for j, chosen in enumerate(each) if chosen)
        return tuple(dict.fromkeys(self.position(one, setting) for one in each))

    @classmethod
    def of_categories(
        cls, categories: Categories, names: Sequence[Reference] | None = None
    ) -> Self:
        """Columns that are all numbers or plain categories."""
        pairs = zip(range(len(categories)) if names is None else names, categories, strict=True)
        return cls(Number(n) if known is None else Category(n, known) for n, known in pairs)

    def anonymous(self, cells: Floats) -> Self:
        return type(self)(c.anonymous(own) for c, own in zip(self, cells.T, strict=True))

    def to_saved(self) -> list[Saved]:
        tags = {kind: tag for tag, kind in STORED_AS.items()}
        return [
            {"type": tags[type(column)]} | {f.name: getattr(column, f.name) for f in fields(column)}
            for column in self
        ]

    @classmethod
    def from_saved(cls, saved: list[Saved]) -> Self:
        require(isinstance(saved, list) and saved, "columns")
        return cls(map(_restore, saved))


def _restore(entry: Saved) -> Column:
    require(isinstance(entry, dict) and str(entry.get("type")) in STORED_AS, "columns' types")
    kind = STORED_AS[entry["type"]]
    names = [field.name for field in fields(kind)]
    require(entry.keys() == {"type", *names}, f"{entry['type']} columns")
    return kind(**{name: entry[name] for name in names})


def _numbers(frame: pd.DataFrame) -> Floats:
    """Numeric columns as floats. The slow path runs only to name a bad cell."""
    values = frame.to_numpy()
    if values.dtype.kind not in "fiu" or np.isinf(values).any():
        values = as_numbers("X", frame, allow_nan=True)
    return np.ascontiguousarray(values, dtype=np.float64)


def _is_numeric(frame: pd.DataFrame) -> np.ndarray:
    return np.array([isinstance(one, np.dtype) and one.kind in "fiuc" for one in frame.dtypes])
