"""Draws from the priors of scales, which the noise and the weights share."""

import numpy as np

from bnnmc.data.checks import Floats

# A log scale is all but sure to lie within this many widths of its median.
SCALE_REACH = 12.0


def draw_log_scale(rng: np.random.Generator, log_median: float, width: float, n: int) -> Floats:
    return log_median + width * np.log(np.abs(rng.standard_cauchy(n)))


def jeffreys_quantile(level: Floats, cutoff: Floats, lower: float, upper: float) -> Floats:
    """Of the density |x| / (x^2 + c^2), under which sign(x) log(1 + x^2 / c^2) is uniform."""
    low, high = (np.copysign(np.log1p((end / cutoff) ** 2), end) for end in (lower, upper))
    flat = low + level * (high - low)
    return np.copysign(cutoff * np.sqrt(np.expm1(np.abs(flat))), flat)
