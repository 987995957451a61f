"""How finely a column's values were written down."""

import numpy as np

from bnnmc.data.checks import Floats

# Values count as rounded to at least this share of their size, as they are in float32.
FINEST = 1e-6
MOST_DIGITS = 6


def last_place(values: Floats) -> float | None:
    """The last decimal place that any of them uses, or None if they are not rounded."""
    size = np.abs(values).max()
    for place in 10.0 ** (np.floor(np.log10(size or 1)) - np.arange(MOST_DIGITS)):
        if np.abs(values - np.round(values / place) * place).max() <= FINEST * size / 10:
            return float(place)
    return None


def rounding_errors(values: Floats) -> Floats:
    """The most that rounding has moved each value, whether to decimals or to significant digits."""
    sizes = np.abs(values)
    decades = 10.0 ** np.floor(np.log10(np.where(sizes > 0, sizes, 1)))
    by_digits = (last_place(values / decades) or 0) * decades * (sizes > 0)
    return np.maximum(by_digits, last_place(values) or 10 * FINEST * sizes.max()) / 2
