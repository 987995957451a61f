"""The parsers' result type, and helpers for parsing each distinct value only once."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnmc.data.checks import as_numbers
from bnnmc.data.parsing.words import is_missing_number

Mask = NDArray[np.bool_]


class Parsed(NamedTuple):
    values: pd.Series  # missing where a row is unread, too
    unread: Mask  # the rows that hold neither a value nor a mark for a missing one
    decimal: str | None = None  # the mark that numbers were read with, if it made a difference
    day_first: bool | None = None  # the order that dates were read in, if it made a difference
    currency: str | None = None
    first_year: int | None = None  # of the century that years of two digits were put in
    remark: tuple[int, str] | None = None  # a row, and a repair that the user should know of


class Ambiguous(ValueError):
    """A row that can be read in two ways. Stating the `convention`, if there is one, settles it."""

    def __init__(
        self, row: int, problem: str, convention: Literal["decimal", "day_first"] | None = None
    ) -> None:
        super().__init__(problem)
        self.row, self.convention = row, convention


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


def spread(per_value: object, codes: NDArray[np.intp], missing: object = np.nan) -> np.ndarray:
    """Expand an entry for each distinct value to one for each row."""
    return np.append(np.asarray(per_value, type(missing)), [missing])[codes]


def unread_rows(codes: NDArray[np.intp], values: list[object], is_empty: Mask) -> Mask:
    """The rows that failed to parse: they gave no value, yet are not marked as missing."""
    marks = [
        c for c in np.unique(codes[is_empty]).tolist() if c < 0 or is_missing_number(values[c])
    ]
    return is_empty & ~np.isin(codes, marks)
