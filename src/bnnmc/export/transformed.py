"""A transformation's values, and the moments of a mixture of normals after it."""

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.export.standard import bell, scaled_tail
from bnnmc.export.tensor import Array, take
from bnnmc.families.transformation import Transformation

BELL_PEAK = (2 * np.pi) ** -0.5
LARGEST_EXPONENT = 700


def values(transformation: Transformation, latent: Array) -> Array:
    """`Transformation.values`, of a vector."""
    curve = transformation.curve
    index = (latent[:, None] > curve.places).astype(float).sum(axis=1)
    anchor, base, size, rate = (take(each, index) for each in curve.pieces)
    run = np.where(rate == 0, latent - anchor, np.exp(rate * (latent - anchor)))
    return transformation.outcome._nearest(base + size * run)


def moments(
    transformation: Transformation, unit: float, means: Array, sds: Array, weights: Array
) -> tuple[Array, Array]:
    """The means and variances, in `unit`s, of mixtures with (normal, mixture) weights.

    It is the closed form of _core/simd/transformation.c. Each piece is base + size * g, where g is
    an exponential or a line, so it needs its probability and the partial moments of g.
    """
    start, end, anchor, base, size, rate, rounding = transformation._pieces_in(unit).T
    n, curved = len(start), np.flatnonzero(rate)
    lines = np.flatnonzero((rate == 0) & (size != 0))
    # A term is E[exp(r (Z - anchor)); Z in the piece]: with r = 0, the rate and twice the rate.
    pieces = np.concatenate([np.arange(n), curved, curved])
    rates = np.concatenate([np.zeros(n), rate[curved], 2 * rate[curved]])
    places, tilts, signs = _edges(start[pieces], end[pieces], rates)
    heights = signs * np.exp(np.abs(signs) * rates[:, None] * (places - anchor[pieces, None]))

    z = (places[:, None] - means) / sds
    bells, tilted = bell(z), z - tilts[:, None] * sds
    is_ahead = (tilted > 0).astype(float)
    tails = bells * scaled_tail(np.abs(tilted)) * (2 * is_ahead - 1)
    holds_peak = np.isinf(end[pieces, None]) - signs @ is_ahead
    masses = holds_peak[:n] + signs[:n] @ tails

    partial = []  # for some pieces, the first and second moments of g
    if len(curved):
        r = rates[n:, None]
        exponents = r * (means - anchor[pieces[n:], None]) + r**2 / 2 * (sds * sds)
        peaks = np.exp(np.clip(exponents, -LARGEST_EXPONENT, LARGEST_EXPONENT))
        both = holds_peak[n:] * peaks + heights[n:] @ tails
        partial.append((curved, both[: len(curved)], both[len(curved) :]))
    if len(lines):
        run, own, ends = means - anchor[lines, None], masses[lines], BELL_PEAK * signs[lines]
        rest = sds * (ends @ bells)
        square = run * (own * run + 2 * rest) + sds * sds * (own + ends @ (z * bells))
        partial.append((lines, own * run + rest, square))

    masses = masses @ weights
    partial = [(own, first @ weights, second @ weights) for own, first, second in partial]
    mean = base @ masses + sum(size[own] @ first for own, first, _ in partial)
    gaps = base[:, None] - mean
    variance = (masses * (gaps * gaps + rounding[:, None])).sum(axis=0)
    for own, first, second in partial:
        variance = variance + 2 * size[own] @ (gaps[own] * first) + size[own] ** 2 @ second
    return mean, np.maximum(variance, 0)


def _edges(starts: Floats, ends: Floats, rates: Floats) -> tuple[Floats, Floats, Floats]:
    """The distinct finite ends and their rates; and (term, edge): 1 at a start, -1 at an end."""
    pairs = np.column_stack([np.concatenate([starts, ends]), np.tile(rates, 2)])
    places, tilts = np.unique(pairs[np.isfinite(pairs[:, 0])], axis=0).T
    signs = (starts[:, None] == places).astype(float) - (ends[:, None] == places)
    return places, tilts, signs * (rates[:, None] == tilts)
