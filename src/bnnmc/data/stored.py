"""Checks of what a model file holds: compiled code will trust it."""

from typing import Any

import numpy as np

from bnnmc.data.checks import Floats

# The values that one part of a model stores, by name.
Saved = dict[str, Any]


def require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"something is wrong with its {what}")


def stored_floats(
    values: Floats, shape: tuple[int, ...], what: str, above: float = -np.inf
) -> Floats:
    require(values.shape == shape and values.dtype == np.float64, what)
    require(((above < values) & (values < np.inf)).all(), what)
    return values
