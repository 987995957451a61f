"""Warnings of values that are allowed but may mislead: sentinels, far rows, odd weights."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats, warn_of_data

if TYPE_CHECKING:
    from bnnmc.data.columns import Columns

_NINES = [10**digits - 1 + tail for digits in range(2, 10) for tail in (0, 0.9, 0.99)]
_CODES = [*_NINES, *(-nines for nines in _NINES), -32768, 32767, 65535, -(2**31), 2**31 - 1]
# What instruments and surveys write for "not known", also as it comes back from float32.
SENTINELS = np.union1d(_CODES, np.array(_CODES, np.float32)[np.abs(_CODES) < 1e6])
# Such a value is suspect if it lies this many times the range of the others away from them.
SENTINEL_GAP = 2
# A new value is far if it lies this many times the training range outside that range.
FAR = 1
# A constant that passed through float32 or text is still the same constant.
ROUNDING = 1e-6
# Weights whose mean is within this factor of 1 move an interval's width by under a quarter.
NEAR_ONE = 1.5
# Whole weights are more likely a survey's, or percentages, than counts from these sizes up.
UNLIKELY_LEAST_COUNT, UNLIKELY_MEAN_COUNT = 5, 50
MAX_NAMED = 10  # columns in one warning


def warn_of_sentinels(table: Floats, places: Sequence[str]) -> None:
    """One warning for a (row, column) table. `places` has words for each column, such as "y"."""
    suspect = np.abs(table) >= min(_NINES)
    suspect[suspect] = np.isin(table[suspect], SENTINELS)
    found = []
    for j in np.flatnonzero(suspect.any(axis=0)).tolist():
        others = table[~suspect[:, j] & ~np.isnan(table[:, j]), j]
        low, high = float(others.min(initial=np.inf)), float(others.max(initial=-np.inf))
        if not low < high:
            continue
        gap = SENTINEL_GAP * (high - low)
        for value, count in zip(
            *np.unique(table[suspect[:, j], j], return_counts=True), strict=True
        ):
            if not low - gap <= value <= high + gap or value < 0 <= low:
                found.append(
                    f"{places[j]} is {np.float32(value) if value % 1 else int(value)!s} in "
                    f"{_rows(count)}, and otherwise {low:g} to {high:g}"
                )
    if found:
        warn_of_data(
            f"{_joined(found)}. Such a value is often a sentinel for a missing one: if so, "
            "replace it with NaN. It is used as a number"
        )


def far_cells(
    columns: "Columns", training: Floats, new: Floats, widths: float = FAR
) -> NDArray[np.bool_]:
    """Which `new` cells lie outside the range of the `training` cells by that many `widths`."""
    low, high = np.fmin.reduce(training), np.fmax.reduce(training)
    has_range = [column.categories is None and not column.time_of_day for column in columns]
    with np.errstate(over="ignore"):
        margin = np.where(high > low, widths * (high - low), ROUNDING * np.abs(high))
        return ((new < low - margin) | (new > high + margin)) & np.array(has_range)


def warn_if_far(columns: "Columns", training: Floats, new: Floats) -> None:
    far = far_cells(columns, training, new)
    found = []
    for j in np.flatnonzero(far.any(axis=0)).tolist():
        column, row = columns[j], int(far[:, j].argmax())
        found.append(
            f"column {column.name!r} is {column.words(new[row : row + 1, j])[0]} in row {row}, "
            f"but training saw {column.describe(training[:, j])}"
        )
    if found:
        warn_of_data(
            f"X has {_rows(far.any(axis=1).sum())} far outside the range of the training data, "
            f"where predictions are extrapolations: {_joined(found)}"
        )


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * int(count != 1)}"


def _joined(found: list[str]) -> str:
    more = [f"and {len(found) - MAX_NAMED:,} more"] if len(found) > MAX_NAMED else []
    return "; ".join(found[:MAX_NAMED] + more)


def warn_of_weights(weights: Floats) -> None:
    """A weight counts repeats of a row, so its scale sets the width of the function's intervals."""
    used = weights[weights > 0]
    if (used % 1).any():
        is_odd = not 1 / NEAR_ONE <= used.mean() <= NEAR_ONE
    else:
        is_odd = used.min() >= UNLIKELY_LEAST_COUNT or used.mean() >= UNLIKELY_MEAN_COUNT
    if is_odd:
        effect = "more" if used.mean() > 1 else "less"
        warn_of_data(
            f"sample_weight counts repeats of a row, so these {len(used):,} rows are taken as "
            f"{used.sum():,.6g} observations, and the fit is {effect} "
            "certain for it. If the weights are only relative, divide them by their mean"
        )
