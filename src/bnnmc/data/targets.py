"""Parsing targets by the same rules as inputs: numbers in text, and sentinels."""

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats, as_array, check_given, check_targets, count_rows, warn_of_data
from bnnmc.data.columns.column import naming_rows
from bnnmc.data.columns.missing_values import MissingValues, blanked, sentinels_of
from bnnmc.data.columns.number import read_numbers
from bnnmc.data.fields import GivenFields, check_fields
from bnnmc.data.frames import TableLike, target_names
from bnnmc.data.observed import Observed
from bnnmc.data.parsing.conventions import Conventions
from bnnmc.data.parsing.limits import without_bounds
from bnnmc.data.parsing.words import is_failure

# Censored rows that were taken for the exact ones show as this many rows, at least, on one value.
FEWEST_TIED = 5


def read_targets(y: TableLike, n_rows: int) -> Floats:
    """In the shape given, with NaN for a missing one."""
    check_given(y)
    array = as_array("y", y)
    if array.dtype.kind in "OUST" and array.ndim in (1, 2) and array.size:
        frame, texts = _as_written(y, array)
        if (is_failed := frame.map(is_failure).to_numpy(bool)).any():
            warn_of_data(
                f"y is FAILED in {count_rows(int(is_failed.any(axis=1).sum()))}, where it counts "
                "as missing. So predictions are for a run that does not fail"
            )
            blanked_cells = frame.mask(is_failed).to_numpy().reshape(array.shape)
            frame, texts = _as_written(y, blanked_cells)
        conventions = Conventions(frame)
        numbers = [read_numbers(own, None, conventions, "y") for own in texts]
        y = np.column_stack(numbers).reshape(array.shape)
    return check_targets(y, n_rows, allow_nan=True)


def _as_written(y: TableLike, array: np.ndarray) -> tuple[pd.DataFrame, list[pd.Series]]:
    """The cells as objects, and each column under the name that a message gives it."""
    frame = pd.DataFrame(array.astype(object), columns=target_names(y), dtype=object)
    return frame, [own.rename(None) if array.ndim == 1 else own for _, own in frame.items()]


def is_text(y: TableLike) -> bool:
    array = as_array("y", y)
    return array.dtype.kind in "OUST" and any(isinstance(cell, str) for cell in array.flat)


def with_written_bounds(y: TableLike, fields: GivenFields) -> tuple[TableLike, GivenFields]:
    """Cells such as <0.05 or ND become censored numbers. They outrank a given `censored`."""
    if not is_text(y) or (array := as_array("y", y)).ndim not in (1, 2):
        return y, fields
    (frame, texts), found = _as_written(y, array), []
    for own in texts:
        with naming_rows(own, "y"):
            found.append(without_bounds(own))
    bare, sides = (np.column_stack(each) for each in zip(*found, strict=True))
    if not sides.any():
        return y, fields
    row, column = np.argwhere(sides)[0]
    example = (
        f"{frame.iloc[row, column]!r} as {'<>'[int(sides[row, column] > 0)]}{bare[row, column]}"
    )
    warn_of_data(f"y has bounds, which are taken as censored values: row {row} has {example}")
    if (given := fields.get("censored")) is not None:
        marked = check_fields({"censored": given}, read_targets(bare, len(bare)))["censored"]
        sides = np.where(sides == 0, marked, sides)
    return like(y, bare), {**fields, "censored": sides}


def like(y: TableLike, values: Floats) -> TableLike:
    """Other values in the shape of `y`, with its names."""
    shaped = values.reshape(as_array("y", y).shape)
    if (names := target_names(y)) is None:
        return shaped
    return (
        pd.Series(shaped, name=names[0]) if shaped.ndim == 1 else pd.DataFrame(shaped, None, names)
    )


def without_sentinel_targets(
    observed: Observed,
    names: list[str] | None,
    setting: MissingValues,
    fitted: Floats | None = None,
) -> Floats:
    """(row, target), with NaN for sentinels. They are judged together with any `fitted` values.

    The end of an interval is never one: a test may well stop at 999 hours.
    """
    y, exact = observed.y, observed.exact
    judged = (
        exact if fitted is None or fitted.shape[1] != y.shape[1] else np.vstack([exact, fitted])
    )
    places = {k: f"y, column {name!r}" for k, name in enumerate(names or range(y.shape[1]))}
    found = sentinels_of(judged, places if names or len(places) > 1 else {0: "y"}, setting)
    return np.where(np.isnan(exact), y, blanked(exact, found))


def check_censoring_sense(observed: Observed) -> None:
    """When a study ends, it is the censored rows that share its last day, not the exact ones."""
    sides = np.where(observed.is_interval & ~observed.is_strict, np.nan, observed.sides)
    for values, own in zip(observed.y.T, sides.T, strict=True):
        exact, bounds = values[(own == 0) & ~np.isnan(values)], values[own == 1]
        if len(np.unique(bounds)) < FEWEST_TIED or (own == -1).any():
            continue
        n_tied = int(np.sum(exact == exact.max(initial=-np.inf)))
        if n_tied >= max(FEWEST_TIED, len(exact) / 2) and bounds.max() < exact.max():
            raise ValueError(
                f"the censoring seems to be marked the wrong way round: {n_tied:,} of the "
                f"{len(exact):,} exact values are {exact.max():g}, as at the end of a study, and "
                "all the censored ones are below it. Mark as censored the rows that had no event"
            )
