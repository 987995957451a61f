"""A quick regression of one target's latent values, with logistic noise.

The logistic's tails keep a few outliers from deciding, and its intervals have a closed form.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.families.transformation import Transformation, middles
from bnnmc.planning.values import Values

NEWTON_STEPS, NEWTON_TOLERANCE = 30, 0.01


class LogisticFit(NamedTuple):
    log_likelihood: float  # of the target, in its own units
    coefficients: Floats
    scale: float


def logistic_fit(transformation: Transformation, values: Values, basis: Floats) -> LogisticFit:
    """By maximum likelihood, with latent values that are linear in `basis`."""
    weights, (start, end) = values.weights, transformation.ranges(values.observed)
    entry = transformation.limit(values.entry)
    start, is_late = np.minimum(np.maximum(start, entry), end), np.isfinite(entry)
    has_start, has_end = np.isfinite(start), np.isfinite(end)
    middle = middles(np.column_stack([start, end]))
    low, high = np.where(has_start, start, middle), np.where(has_end, end, middle)
    widths = high - low
    gram = np.einsum("r,ri,rj->ij", weights, basis, basis)
    first = np.linalg.lstsq(gram, np.einsum("r,ri,r->i", weights, basis, middle), rcond=1e-12)[0]
    fitted = np.einsum("ri,i->r", basis, first)
    unit = np.average(np.abs(middle - fitted), weights=weights) + 1e-9
    # In (1 / scale, coefficients / scale) the log-likelihood is concave. Each finite end adds
    # log(logistic(row of `terms` . point)), and each closed interval a term in its width.
    # An entry takes such a term away, which Newton's steps leave out of their curvature.
    terms = np.vstack([
        -np.column_stack([(low - fitted) / unit, -basis])[has_start],
        np.column_stack([(high - fitted) / unit, -basis])[has_end],
        -np.column_stack([(entry - fitted) / unit, -basis])[is_late],
    ])  # fmt: skip
    counts = np.concatenate([weights[has_start], weights[has_end], -weights[is_late]])
    closed, widths = weights[has_start & has_end], widths[has_start & has_end] / unit
    constant = (closed * np.log(np.where(widths > 0, widths, 1 / unit))).sum()

    def value(point: Floats) -> float:
        if point[0] <= 0:
            return -np.inf
        of_ends = counts * special.log_expit(np.einsum("ri,i->r", terms, point))
        return float(
            of_ends.sum() + (closed * np.log(point[0] * special.exprel(-point[0] * widths))).sum()
        )

    point = np.eye(terms.shape[1])[0]
    best = value(point)
    for _ in range(NEWTON_STEPS):
        missed = special.expit(-np.einsum("ri,i->r", terms, point))
        slope = np.einsum("r,ri->i", counts * missed, terms)
        sizes = np.maximum(counts, 0) * missed * (1 - missed)
        curvature = np.einsum("ri,rj->ij", terms * sizes[:, None], terms)
        ratio = 1 / special.exprel(point[0] * widths)
        slope[0] += (closed * ratio).sum() / point[0]
        curvature[0, 0] += (closed * ratio * (ratio + point[0] * widths)).sum() / point[0] ** 2
        step = np.linalg.lstsq(curvature, slope, rcond=1e-12)[0]
        while slope @ step > NEWTON_TOLERANCE and not (found := value(point + step)) > best:
            step /= 2
        if not slope @ step > NEWTON_TOLERANCE:
            break
        point, best = point + step, found
    best += constant + float((weights * transformation.log_jacobians(values.observed)).sum())
    return LogisticFit(best, first + point[1:] * unit / point[0], unit / point[0])
