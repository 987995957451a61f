"""Thinning a sequence to a number of evenly spaced items."""

import numpy as np
from numpy.typing import NDArray


def evenly_spaced(n: int, most: int) -> NDArray[np.intp]:
    """At most so many of `n` positions, from the first to the last."""
    return np.linspace(0, n - 1, min(n, most)).round().astype(np.intp)
