"""The setting `missing_values`: which numbers of a column stand for a missing one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from bnnmc.data.checks import Floats, count_rows, joined, warn_of_data
from bnnmc.data.columns.column import Column
from bnnmc.data.columns.number import Number
from bnnmc.data.parsing.sentinels import GAP_IN_NEW_ROWS, are_codes, find_sentinels, lie_apart

MissingValues = str | float | Sequence[float]


def stated_sentinels(setting: object) -> list[float] | None:
    """The sentinels that the setting lists, or None if they are to be detected."""
    if isinstance(setting, str) and setting == "auto":
        return None
    each: list[Any] = list(setting) if isinstance(setting, Iterable) else [setting]
    if not all(isinstance(value, Real) for value in each):
        raise ValueError(f'missing_values must be "auto" or a list of numbers, not {setting!r}')
    return [float(value) for value in each if not np.isnan(value)]


def sentinels_of(
    table: Floats, places: dict[int, str], setting: MissingValues
) -> dict[int, list[float]]:
    """The sentinels of each column in `places`, which names them for a warning if detected."""
    if (stated := stated_sentinels(setting)) is not None:
        return dict.fromkeys(places, stated)
    suspects = [j for j in np.flatnonzero(are_codes(table).any(axis=0)).tolist() if j in places]
    found = {j: own for j in suspects if (own := find_sentinels(table[:, j]))}
    _warn([_words(places[j], table[:, j], own) for j, own in found.items()])
    return found


def with_sentinels(
    columns: Iterable[Column], cells: Floats, setting: MissingValues
) -> list[Column]:
    """Add the sentinels that are stated, or found in `cells`, to the numeric columns."""
    columns = list(columns)
    numbers = {j: column for j, column in enumerate(columns) if isinstance(column, Number)}
    places = {j: f"X, column {column.name!r}" for j, column in numbers.items()}
    for j, found in sentinels_of(cells, places, setting).items():
        columns[j] = replace(numbers[j], sentinels=tuple(sorted({*numbers[j].sentinels, *found})))
    return columns


def without_sentinels(columns: Iterable[Column], cells: Floats) -> Floats:
    known = {j: c.sentinels for j, c in enumerate(columns) if isinstance(c, Number) and c.sentinels}
    return blanked(cells, known)


def without_new_sentinels(columns: Iterable[Column], extremes: Floats, cells: Floats) -> Floats:
    """Blank sentinels in rows to predict, judged by the training range and not by the batch."""
    columns, found = list(columns), {}
    for j in np.flatnonzero((is_code := are_codes(cells)).any(axis=0)).tolist():
        codes = np.unique(cells[is_code[:, j], j])
        codes = codes[lie_apart(codes, extremes[0, j], extremes[1, j], GAP_IN_NEW_ROWS)]
        if columns[j].kind == "number" and len(codes):
            found[j] = codes.tolist()
    _warn([_words(f"X, column {columns[j].name!r}", cells[:, j], own) for j, own in found.items()])
    return blanked(cells, found)


def blanked(table: Floats, sentinels: Mapping[int, Sequence[float]]) -> Floats:
    """Replace sentinels with NaN, in a copy, since the table may be the user's own."""
    table = table.copy() if sentinels else table
    for j, own in sentinels.items():
        table[np.isin(table[:, j], own), j] = np.nan
    return table


def _words(place: str, numbers: Floats, sentinels: list[float]) -> str:
    shown = " or ".join(str(np.float32(each) if each % 1 else int(each)) for each in sentinels)
    return f"{place} is {shown} in {count_rows(int(np.isin(numbers, sentinels).sum()))}"


def _warn(found: list[str]) -> None:
    if found:
        warn_of_data(
            f"{joined(found)}. Such a value, far from the others, was taken as a sentinel for a "
            "missing one; if it is real, pass missing_values=[]"
        )
