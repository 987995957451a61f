"""Checks of what a model file holds: compiled code will trust it."""

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.storage.saved_values import Saved as Saved


def require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"something is wrong with its {what}")


def stored_floats(
    values: Floats, shape: tuple[int, ...], what: str, above: float = -np.inf
) -> Floats:
    require(values.shape == shape and values.dtype == np.float64, what)
    require(((above < values) & (values < np.inf)).all(), what)
    return values
