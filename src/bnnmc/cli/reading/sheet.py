"""One sheet of a workbook, whichever library reads it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple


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
