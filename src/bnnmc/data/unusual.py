"""Rows that lie far outside the training data."""

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats, count_rows, joined, warn_of_data
from bnnmc.data.columns import Columns

# A new value is far if it lies this many times the training range outside that range.
FAR = 1
# A constant that passed through float32 or text is still the same constant.
ROUNDING = 1e-6


def far_cells(
    columns: Columns, training: Floats, new: Floats, widths: float = FAR
) -> NDArray[np.bool_]:
    """Which `new` cells lie outside the range of the `training` cells by that many `widths`."""
    low, high = np.fmin.reduce(training), np.fmax.reduce(training)
    has_range = [column.categories is None and not column.time_of_day for column in columns]
    with np.errstate(over="ignore"):
        margin = np.where(high > low, widths * (high - low), ROUNDING * np.abs(high))
        return ((new < low - margin) | (new > high + margin)) & np.array(has_range)


def warn_if_far(columns: Columns, training: Floats, new: Floats) -> None:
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
            f"X has {count_rows(far.any(axis=1).sum())} far outside the range of the training "
            f"data, where predictions are extrapolations: {joined(found)}"
        )
