"""Distribution functions from arithmetic alone, since runtimes have not even erf for float64."""

from functools import cache

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special
from scipy.interpolate import CubicSpline

from bnnmc.export.tensor import Array, take
from bnnmc.families.standard import NORMAL, Standard, Student

# A normal's scaled tail is a polynomial of this degree in 1 / (z + KNEE), to 1e-13 of its value.
DEGREE, KNEE = 18, 4.0
# Further out a bell is nothing, and would turn into subnormal numbers, which are slow.
LARGEST_SQUARE = 600
SPLINE_PIECES = 1024


def bell(z: Array) -> Array:
    return np.exp(-0.5 * np.minimum(z * z, LARGEST_SQUARE))


def scaled_tail(size: Array) -> Array:
    """The probability that a standard normal exceeds a `size` of 0 or more, over its `bell`."""
    share = 2 * KNEE / (size + KNEE)
    x, (total, *others) = share - 1, _tail_coefficients()[::-1]
    for coefficient in others:
        total = total * x + coefficient
    return total * share


@cache
def _tail_coefficients() -> np.ndarray:
    def exact(x: Array) -> Array:
        return special.erfcx((2 * KNEE / (x + 1) - KNEE) / np.sqrt(2)) / 2 / (x + 1)

    return chebyshev.cheb2poly(chebyshev.chebinterpolate(exact, DEGREE))


def cdf_and_pdf(standard: Standard, z: Array) -> tuple[Array, Array]:
    if standard == NORMAL:
        height, is_upper = bell(z), (z > 0).astype(float)
        cdf = is_upper + (1 - 2 * is_upper) * height * scaled_tail(np.abs(z))
        return cdf, height * np.exp(NORMAL.log_pdf(np.zeros(())))
    if not isinstance(standard, Student):
        return standard.cdf(z), np.exp(standard.log_pdf(z))
    tail = _interpolated_tail(standard, np.abs(z))
    return np.where(z > 0, 1 - tail, tail), np.exp(standard.log_pdf(z))


def _interpolated_tail(standard: Standard, size: Array) -> Array:
    """By a spline in 1 / (size + KNEE)."""
    knots = np.arange(SPLINE_PIECES + 1)
    with np.errstate(divide="ignore"):
        spline = CubicSpline(knots, standard.cdf(KNEE - KNEE * SPLINE_PIECES / knots))
    place = np.nan_to_num(KNEE * SPLINE_PIECES / (size + KNEE))
    piece = np.minimum(np.floor(place), SPLINE_PIECES - 1)
    x, (total, *others) = place - piece, [take(own, piece) for own in spline.c]
    for coefficient in others:
        total = total * x + coefficient
    return total
