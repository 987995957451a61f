"""What every kind of column can do, and the kind that is left out."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnmc.data.checks import Floats, as_numbers
from bnnmc.data.stored import require

Label = str | int | float  # a category, as the user wrote it

# Among numbers or dates these mean "not known". Among categories "NA" may be North America.
MISSING_WORDS = {"", "?", ".", "-", "--", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat"}
MISSING_WORDS |= {"null", "none"}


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
    """A column that can teach nothing. Whatever new rows hold in it is ignored."""

    reason: str
    n_missing: int

    kind = "unused"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(isinstance(self.reason, str) and isinstance(self.n_missing, int), "unused columns")

    def _read(self, given: pd.Series) -> Floats:
        return np.full(len(given), np.nan)

    def values(self, cells: Floats) -> pd.Series:
        return pd.Series(np.full(len(cells), np.nan))

    def describe(self, cells: Floats) -> str:
        return self.reason

    def count_missing(self, cells: Floats) -> int:
        return self.n_missing


def distinct(given: pd.Series) -> tuple[NDArray[np.intp], list[object]]:
    """Each row's position among the different values, -1 if missing, and those values."""
    try:
        codes, values = pd.factorize(given)
    except TypeError:
        row = int(given.map(pd.api.types.is_hashable).to_numpy(bool).argmin())
        as_numbers("X", given.where(np.arange(len(given)) == row).to_frame())
        raise
    return codes, [_plain(value) for value in values.tolist()]


def _plain(value: object) -> object:
    """Python's own type for a NumPy scalar, except for times, which would become integers."""
    return value.item() if isinstance(value, np.generic) and value.dtype.kind not in "mM" else value


def spread(per_value: Floats, codes: NDArray[np.intp]) -> Floats:
    """A number for each different value, given to each row that holds the value."""
    return np.append(per_value, np.nan)[codes]


def means_missing(value: object) -> bool:
    return isinstance(value, str) and value.strip().lower() in MISSING_WORDS


def refuse_rows(given: pd.Series, bad: NDArray[np.bool_], problem: str) -> None:
    """Raise at the first row where `bad` holds, with its value in front of `problem`."""
    if bad.any():
        row = int(bad.argmax())
        others = f" (and {bad.sum() - 1:,} more)" if bad.sum() > 1 else ""
        value = given.iloc[row : row + 1].tolist()[0]
        shown = repr(value) if isinstance(value, str) else value
        raise ValueError(f"X, row {row}, column {given.name!r}: {shown} {problem}{others}")
