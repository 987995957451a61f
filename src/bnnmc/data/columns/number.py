"""Columns of numbers, which are their own cells."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats, as_numbers
from bnnmc.data.columns.column import Column, distinct, means_missing, refuse_rows

# pandas' names for columns that hold nothing but numbers, whatever their dtype.
INFERRED = {"floating", "integer", "mixed-integer-float", "decimal", "complex"}


@dataclass(frozen=True)
class Number(Column):
    kind = "number"

    def _read(self, given: pd.Series) -> Floats:
        if given.dtype.kind in "mM":
            refuse_rows(given, given.notna().to_numpy(), "is not a number, as in the training data")
        if given.dtype.kind in "fiub":
            given = pd.Series(given.to_numpy(np.float64, na_value=np.nan), name=given.name)
        elif holds_numbers(given):
            given = given.where(given.notna(), np.nan)
        else:
            codes, values = distinct(given)
            known = [np.nan if means_missing(value) else value for value in values]
            cells = np.fromiter([*known, np.nan], object)[codes]
            given = pd.Series(cells, name=given.name, dtype=object)
        return as_numbers("X", given.to_frame(), allow_nan=True)[:, 0]

    def values(self, cells: Floats) -> pd.Series:
        return pd.Series(cells, dtype=np.float64)

    def words(self, cells: Floats) -> list[str]:
        return [f"{cell:g}" for cell in cells]


def holds_numbers(given: pd.Series) -> bool:
    return pd.api.types.infer_dtype(given) in INFERRED


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return "_" not in text  # Python reads the label "1_2" as 12
