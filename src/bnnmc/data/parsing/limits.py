"""Results that are only bounds: <0.05, >100, and non-detects written as ND or <LOD."""

import re

import numpy as np
import pandas as pd

from bnnmc.data.parsing.numbers import Bound, as_bound, either_reading, is_number
from bnnmc.data.parsing.values import Ambiguous
from bnnmc.data.parsing.words import with_ascii_signs

_LIMIT = r"(l\.?l?o\.?[dq]|m?dl|[mp]ql|m?rl|lor|d\.l|(the )?(detection|reporting) limit)\.?"
NON_DETECT = re.compile(
    rf"n[./]? ?d\.?|b\.?[dq]\.?l\.?|blq|(<=?|≤|below|b)? ?{_LIMIT}"
    r"|(not|non|un)[- ]?detect(ed|able)?",
    re.I,
)
ASK_FOR_LIMIT = (
    "is below a detection limit: write that limit (in a target, as in <0.05), or leave the cell "
    "empty if it was not measured"
)


def is_non_detect(value: object) -> bool:
    return isinstance(value, str) and bool(NON_DETECT.fullmatch(with_ascii_signs(value)))


def is_bound(value: object) -> bool:
    return as_bound(value) is not None or is_non_detect(value)


def without_bounds(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The cells with bare numbers for their bounds; and 1 where the truth is above, -1 below.

    A non-detect is below the highest limit that another cell states. Without one, it is below the
    least value that was detected, which holds whatever the limit was.
    """
    bare = np.array(cells, dtype=object)
    bounds = {row: bound for row, cell in enumerate(bare) if (bound := as_bound(cell))}
    if missed := [row for row, cell in enumerate(bare) if is_non_detect(cell)]:
        bounds |= dict.fromkeys(missed, _limit(cells, list(bounds.values()), missed[0]))
    sides = np.zeros(len(bare), int)
    for row, bound in bounds.items():
        bare[row], sides[row] = bound.number, bound.side
    if bounds and all(str(cell).removeprefix("-").isdecimal() for cell in filter(is_number, bare)):
        # Among whole numbers, 5 or more is more than 4.
        for row, (side, number, inclusive) in bounds.items():
            bare[row] = str(int(number) - side * inclusive)
    return pd.Series(bare, cells.index, object, cells.name), pd.Series(sides, cells.index)


def _limit(cells: pd.Series, bounds: list[Bound], row: int) -> Bound:
    if stated := [bound for bound in bounds if bound.side < 0]:
        return stated[int(either_reading(pd.Series([each.number for each in stated])).argmax())]
    values = either_reading(cells)
    if not np.fmin.reduce(values) > 0:
        raise Ambiguous(row, f"{cells.iloc[row]!r} {ASK_FOR_LIMIT}")
    return Bound(-1, cells.iloc[int(np.nanargmin(values))], False)
