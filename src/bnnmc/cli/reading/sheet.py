"""One sheet of a workbook, whichever library reads it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# Excel's error values, by their codes in xls and xlsb.
ERRORS = {
    0: "#NULL!",
    7: "#DIV/0!",
    15: "#VALUE!",
    23: "#REF!",
    29: "#NAME?",
    36: "#NUM!",
    42: "#N/A",
    43: "#GETTING_DATA",
}


class Merge(NamedTuple):
    """Merged cells. Rows count from 1, as they are shown; columns from 0."""

    top: int
    bottom: int
    left: int
    right: int


class Sheet(ABC):
    title: str
    is_visible: bool

    @abstractmethod
    def values(self) -> Iterator[Sequence[object]]:
        """Every row from the first, each from its first column."""

    @abstractmethod
    def merges(self) -> list[Merge]: ...
