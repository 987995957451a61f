"""The `Column` base class, the kind for unused columns, and errors that name a row."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnmc.data.checks import Floats, warn_of_data
from bnnmc.data.parsing.labels import Label
from bnnmc.data.parsing.values import Ambiguous, Parsed
from bnnmc.data.stored import require

EMPTY = "missing in every row"
HOW_TO_SETTLE = {
    "decimal": ". Convert the column to numbers",
    "day_first": ". Say which, with pandas.to_datetime(..., dayfirst=True) or dayfirst=False",
    None: "",
}


@dataclass(frozen=True)
class Column(ABC):
    """How one of the user's columns becomes cells. Its fields are what a model file stores."""

    name: str | int  # the position, in a table without names

    kind: ClassVar[str]
    time_of_day: ClassVar[bool] = False

    def __post_init__(self) -> None:
        require(isinstance(self.name, str | int), "columns' names")

    @property
    def categories(self) -> list[Label] | None:
        return None

    def read(self, given: pd.Series) -> Floats:
        """The cells of the user's column: NaN where one is missing."""
        return np.full(len(given), np.nan) if given.isna().all() else self._read(given)

    def anonymous(self, cells: Floats) -> "Column":
        """A copy for a slim file, which reads new rows the same way but stores no ids."""
        return self

    @abstractmethod
    def _read(self, given: pd.Series) -> Floats: ...

    @abstractmethod
    def values(self, cells: Floats) -> pd.Series:
        """Cells as the user would write them."""

    def describe(self, cells: Floats) -> str:
        """A few words on what the cells hold."""
        return " to ".join(self.words(np.array([np.fmin.reduce(cells), np.fmax.reduce(cells)])))

    def words(self, cells: Floats) -> list[str]:
        return [str(value) for value in self.values(cells)]

    def count_missing(self, cells: Floats) -> int:
        return int(np.isnan(cells).sum())

    def identifies_rows(self, cells: Floats) -> bool:
        """Whether its labels are near-unique ids, which a report or slim file must not list."""
        return False


@dataclass(frozen=True)
class Unused(Column):
    """A column with no information so far. Its values in rows to predict are ignored.

    A small table keeps each row's label, since more rows may show that they are categories.
    """

    reason: str
    n_missing: int
    labels: list[Label | None] | None = None

    kind = "unused"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(isinstance(self.reason, str) and isinstance(self.n_missing, int), "unused columns")
        are_labels = all(isinstance(label, Label | None) for label in self.labels or [])
        require(are_labels and isinstance(self.labels, list | None), "unused columns' labels")

    @property
    def is_empty(self) -> bool:
        return self.reason == EMPTY

    def anonymous(self, cells: Floats) -> Column:
        return Unused(self.name, self.reason, self.n_missing)

    def _read(self, given: pd.Series) -> Floats:
        return np.full(len(given), np.nan)

    def values(self, cells: Floats) -> pd.Series:
        return pd.Series(np.full(len(cells), np.nan))

    def describe(self, cells: Floats) -> str:
        return self.reason

    def count_missing(self, cells: Floats) -> int:
        return self.n_missing


def place(given: pd.Series, row: int, argument: str = "X") -> str:
    return f"{argument}, row {row}" + ("" if given.name is None else f", column {given.name!r}")


def refuse_rows(
    given: pd.Series, bad: NDArray[np.bool_], problem: str, argument: str = "X"
) -> None:
    """Raise at the first row where `bad` holds, with its value in front of `problem`."""
    if bad.any():
        row = int(bad.argmax())
        others = f" (and {bad.sum() - 1:,} more)" if bad.sum() > 1 else ""
        value = given.iloc[row : row + 1].tolist()[0]
        shown = repr(value) if isinstance(value, str) else value
        raise ValueError(f"{place(given, row, argument)}: {shown} {problem}{others}")


@contextmanager
def naming_rows(given: pd.Series, argument: str = "X") -> Iterator[None]:
    """Add the row, the column and a remedy to the parser's `Ambiguous` errors."""
    try:
        yield
    except Ambiguous as error:
        advice = HOW_TO_SETTLE[error.convention]
        raise ValueError(f"{place(given, error.row, argument)}: {error}{advice}") from None


def accepted(given: pd.Series, parsed: Parsed, wanted: str, argument: str = "X") -> pd.Series:
    """The parsed values. Raises if a row could not be read, and warns of any repair."""
    refuse_rows(given, parsed.unread, f"is not {wanted}", argument)
    if parsed.remark:
        warn_of_data(f"{place(given, parsed.remark[0], argument)}: {parsed.remark[1]}")
    return parsed.values
