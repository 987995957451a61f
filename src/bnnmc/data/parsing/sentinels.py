"""Numbers such as -999 that stand for a missing value."""

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.parsing.values import Mask

_NINES = [10**digits - 1 + tail for digits in range(2, 10) for tail in (0, 0.9, 0.99)]
_CODES = [
    *_NINES,
    *(-nines for nines in _NINES),
    -999.25,
    -32768,
    32767,
    65535,
    -(2**31),
    2**31 - 1,
]
# What instruments and surveys write for "not known", also as it comes back from float32.
CODES = np.union1d(_CODES, np.array(_CODES, np.float32)[np.abs(_CODES) < 1e5])
# A code is a sentinel if it lies this many times the range of the other values away from them.
# One that only new rows have must lie further, since those may be meant to extrapolate.
GAP, GAP_IN_NEW_ROWS = 2, 10
# It must also be this many times their size, unlike a purity of 99 beside 95 and 96.
LEAST_RATIO = 4


def are_codes(numbers: Floats) -> Mask:
    found = np.abs(numbers) >= min(_NINES)
    if found.any():
        found[found] = np.isin(numbers[found], CODES)
    return found


def find_sentinels(numbers: Floats) -> list[float]:
    """The codes in one column that lie far enough from its other values to be sentinels."""
    is_code = are_codes(numbers)
    others = np.unique(numbers[~is_code & np.isfinite(numbers)])
    if len(others) == 0:
        return []
    codes = np.unique(numbers[is_code])
    are_prices = 2 * np.sum(np.floor(others) % 10 == 9) > len(others)  # 19, 29, 49 and 99
    is_apart = lie_apart(codes, others[0], others[-1], GAP)
    return list(codes[is_apart & ((codes < 0) | ~are_prices)].tolist())


def lie_apart(codes: Floats, low: Floats | float, high: Floats | float, gap: float) -> Mask:
    """Whether each code is far outside [low, high], or negative when that range is not."""
    with np.errstate(over="ignore"):
        margin = gap * (high - low)
        is_far = (codes < low - margin) | (codes > high + margin)
        is_far &= np.abs(codes) >= LEAST_RATIO * np.maximum(np.abs(low), np.abs(high))
    return (is_far & (low < high)) | ((codes < 0) & (low >= 0))
