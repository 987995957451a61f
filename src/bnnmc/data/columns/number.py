"""Numeric columns, whose cells are the numbers themselves."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnmc.data.checks import Floats, as_numbers
from bnnmc.data.columns.column import Column, accepted, naming_rows, refuse_rows
from bnnmc.data.parsing.conventions import Conventions
from bnnmc.data.parsing.limits import ASK_FOR_LIMIT, is_non_detect
from bnnmc.data.parsing.numbers import MARKS, parse_numbers
from bnnmc.data.stored import require

# pandas' names for columns that hold nothing but numbers, whatever their dtype.
INFERRED = {"floating", "integer", "mixed-integer-float", "decimal", "complex"}


@dataclass(frozen=True)
class Number(Column):
    decimal: str | None = None  # the training rows' decimal mark, if they were text
    sentinels: tuple[float, ...] = ()  # the numbers that stand for a missing one
    currency: str | None = None

    kind = "number"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.decimal in (None, *MARKS), "columns' decimal marks")
        require(isinstance(self.currency, str | None), "columns' currencies")
        require(all(isinstance(each, float) for each in self.sentinels), "columns' sentinels")

    def _read(self, given: pd.Series) -> Floats:
        if given.dtype.kind in "mM":
            refuse_rows(given, given.notna().to_numpy(), "is not a number, as in the training data")
        return read_numbers(
            given, self.decimal, Conventions(given.to_frame()), currency=self.currency
        )

    def values(self, cells: Floats) -> pd.Series:
        return pd.Series(cells, dtype=np.float64)

    def words(self, cells: Floats) -> list[str]:
        return [f"{cell:g}" for cell in cells]


def holds_numbers(given: pd.Series) -> bool:
    return pd.api.types.infer_dtype(given) in INFERRED


def refuse_non_detects(given: pd.Series, unread: NDArray[np.bool_], argument: str = "X") -> None:
    is_missed = unread.copy()
    is_missed[unread] = given[unread].map(is_non_detect).astype(bool)
    refuse_rows(given, is_missed, ASK_FOR_LIMIT, argument)


def read_numbers(
    given: pd.Series,
    decimal: str | None,
    conventions: Conventions,
    argument: str = "X",
    currency: str | None = None,
) -> Floats:
    if given.dtype.kind in "fiub":
        given = pd.Series(given.to_numpy(np.float64, na_value=np.nan), name=given.name)
    elif holds_numbers(given):
        given = given.where(given.notna(), np.nan)
    else:
        with naming_rows(given, argument):
            parsed = parse_numbers(given, decimal, conventions.decimal_mark_in_python, currency)
        # Infinity has a message of its own.
        parsed = parsed._replace(unread=parsed.unread & parsed.values.isna().to_numpy())
        refuse_non_detects(given, parsed.unread, argument)
        given = accepted(given, parsed, "a number", argument)
    return as_numbers(argument, given.to_frame(), allow_nan=True)[:, 0]
