"""Parsing of `above=` and `below=`, the bounds of `Predictive.probability`."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmc.data.checks import Floats, as_array

Bounds = ArrayLike | Sequence[float | None] | Mapping[str, ArrayLike] | Mapping[int, ArrayLike]


def read_bounds(
    above: Bounds | None, below: Bounds | None, shape: tuple[int, int], names: list[str] | None
) -> tuple[Floats, Floats]:
    """The lower and the upper ends as (row, output), infinite where there is none."""
    if above is None and below is None:
        raise ValueError("give above=, below= or both")
    lower = _table("above", above, -np.inf, shape, names)
    upper = _table("below", below, np.inf, shape, names)
    if (lower > upper).any():
        row, k = np.argwhere(lower > upper)[0]
        of = f" for output {names[k] if names else int(k)!r}" if shape[1] > 1 else ""
        raise ValueError(
            f"no value is above {lower[row, k]:g} and below {upper[row, k]:g}{of}: for the chance "
            "of lying outside a range, subtract that of lying inside it from 1"
        )
    return lower, upper


def _table(
    side: str, given: Bounds | None, none: float, shape: tuple[int, int], names: list[str] | None
) -> Floats:
    table = np.full(shape, none)
    if given is None:
        return table
    n_rows, n_outputs = shape
    if isinstance(given, Mapping) or _is_labelled(given, n_outputs, names):
        for key, bound in given.items():  # type: ignore[union-attr]
            k = _position(side, key, n_outputs, names)
            table[:, k] = none if bound is None else _column(f"{side}[{key!r}]", bound, n_rows)
    elif n_outputs == 1:
        table[:, 0] = _column(side, given, n_rows)
    else:
        values = _numbers(side, given)
        if values.shape not in ((), (n_outputs,), (1, n_outputs), shape):
            raise ValueError(
                f"{side} has shape {values.shape}, but there are {n_outputs} outputs: give a bound "
                f"or None for each, a dict by name, or an array of shape {shape}"
            )
        table[:] = np.where(np.isnan(values), none, values)
    return table


def _is_labelled(given: object, n_outputs: int, names: list[str] | None) -> bool:
    """Whether `given` is a pandas object labelled by output name, and so in any order."""
    if not isinstance(given, pd.Series | pd.DataFrame) or n_outputs == 1 or names is None:
        return False
    return all(isinstance(label, str) for label in given.axes[-1])


def _position(side: str, key: object, n_outputs: int, names: list[str] | None) -> int:
    if names and isinstance(key, str) and names.count(key) == 1:
        return names.index(key)
    if isinstance(key, Integral) and 0 <= int(key) < n_outputs:
        return int(key)
    known = ", ".join(map(repr, names or range(n_outputs)))
    why = "" if names else " (y had no names)"
    raise ValueError(f"{side} names {key!r}, which is not one of the outputs: {known}{why}")


def _column(place: str, given: object, n_rows: int) -> Floats:
    values = _numbers(place, given)
    if values.shape not in ((), (1,), (n_rows,), (n_rows, 1)):
        raise ValueError(
            f"{place} has shape {values.shape}: give one bound, or one for each of {n_rows} rows"
        )
    if np.isnan(values).any():
        raise ValueError(f"{place} has a missing value: for no bound, give an infinite one")
    return values.ravel()


def _numbers(place: str, given: object) -> Floats:
    values = as_array(place, cast(ArrayLike, given))
    try:
        if values.dtype.kind not in "cmM":
            return values.astype(np.float64)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{place} must hold real numbers, not {given!r:.60}")
