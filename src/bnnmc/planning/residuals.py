"""Tests on a pilot run's residuals: how well a transformation fits, and whether noise is normal."""

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.families.transformation import Transformation, middles
from bnnmc.planning.values import Values

NEWTON_STEPS, NEWTON_TOLERANCE = 30, 0.01
# An interval with less probability than this is as good as its nearest point.
LEAST_MASS = 1e-6


def fit_score(transformation: Transformation, values: Values, basis: Floats) -> float:
    """The greatest log-likelihood of y, with latent values linear in `basis` plus logistic noise.

    The logistic's tails keep a few outliers from deciding, and its intervals have a closed form.
    """
    weights, (start, end) = values.weights, transformation.ranges(values.observed)
    has_start, has_end = np.isfinite(start), np.isfinite(end)
    middle = middles(np.column_stack([start, end]))
    low, high = np.where(has_start, start, middle), np.where(has_end, end, middle)
    widths = high - low
    gram = np.einsum("r,ri,rj->ij", weights, basis, basis)
    fitted = np.linalg.lstsq(gram, np.einsum("r,ri,r->i", weights, basis, middle), rcond=1e-12)[0]
    fitted = np.einsum("ri,i->r", basis, fitted)
    unit = np.average(np.abs(middle - fitted), weights=weights) + 1e-9
    # In (1 / scale, coefficients / scale) the log-likelihood is concave. Each finite end adds
    # log(logistic(row of `terms` . point)), and each closed interval a term in its width.
    terms = np.vstack([
        -np.column_stack([(low - fitted) / unit, basis])[has_start],
        np.column_stack([(high - fitted) / unit, basis])[has_end],
    ])  # fmt: skip
    counts = np.concatenate([weights[has_start], weights[has_end]])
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
        curvature = np.einsum("ri,rj->ij", terms * (counts * missed * (1 - missed))[:, None], terms)
        ratio = 1 / special.exprel(point[0] * widths)
        slope[0] += (closed * ratio).sum() / point[0]
        curvature[0, 0] += (closed * ratio * (ratio + point[0] * widths)).sum() / point[0] ** 2
        step = np.linalg.lstsq(curvature, slope, rcond=1e-12)[0]
        while slope @ step > NEWTON_TOLERANCE and not (found := value(point + step)) > best:
            step /= 2
        if not slope @ step > NEWTON_TOLERANCE:
            break
        point, best = point + step, found
    return best + constant + float((weights * transformation.log_jacobians(values.observed)).sum())


def expected_residuals(ends: Floats, means: Floats, sds: Floats) -> Floats:
    """In sds, given each value's (..., 2) latent interval; NaN where it is missing."""
    a, b = ((ends[..., side] - means) / sds for side in (0, 1))
    mass, pull = special.ndtr(b) - special.ndtr(a), np.exp(-a * a / 2) - np.exp(-b * b / 2)
    is_clear = mass > LEAST_MASS
    return np.where(
        is_clear, pull / np.sqrt(2 * np.pi) / np.where(is_clear, mass, 1), np.clip(0, a, b)
    )


def normality(
    residuals: Floats, weights: Floats, fitted: Floats, cells: Floats, n_bins: int
) -> float:
    """A p-value for (draw, row) residuals being normal, and of one size everywhere.

    It is the least, with Bonferroni's factor, of four: for skew, for heavy or light tails, and for
    a size that changes with the fitted value, or with any of the (row, column) cells.
    """
    n = weights.sum()
    residuals = _standard(residuals, weights)
    skew, kurtosis = (np.average(residuals**k, 1, weights).mean() for k in (3, 4))
    shape = 2 * special.ndtr(-np.abs([skew, (kurtosis - 3) / 2]) * np.sqrt(n / 6))
    sizes = _standard(np.abs(residuals).mean(axis=0, keepdims=True), weights)[0]
    by_input = min(_evenness(sizes, weights, column, n_bins) for column in cells.T) * cells.shape[1]
    return 4 * min(*shape, _evenness(sizes, weights, fitted, n_bins), by_input)


def strongest_correlation(residuals: Floats, weights: Floats) -> float:
    """Between two targets, from (draw, target, row) residuals that are NaN where missing."""
    known = np.nan_to_num(residuals)
    products = np.einsum("dir,djr,r->ij", known, known, weights)
    sizes = np.sqrt(np.diag(products)) + np.finfo(float).eps
    return float(np.abs(np.triu(products / sizes / sizes[:, None], 1)).max())


def _standard(table: Floats, weights: Floats) -> Floats:
    table = table - np.average(table, 1, weights, keepdims=True)
    return table / (np.sqrt(np.average(table**2, 1, weights, keepdims=True)) + np.finfo(float).eps)


def _evenness(sizes: Floats, weights: Floats, column: Floats, n_bins: int) -> float:
    """The p-value of an analysis of variance. Missing cells count as the greatest."""
    column, levels = np.nan_to_num(column, nan=np.inf), np.arange(1, n_bins) / n_bins
    bins = np.searchsorted(
        np.quantile(column, levels, weights=weights, method="inverted_cdf"), column
    )
    counts, sums = np.bincount(bins, weights), np.bincount(bins, weights * sizes)
    used = counts > 0
    statistic = (sums[used] ** 2 / counts[used]).sum()
    return float(special.chdtrc(used.sum() - 1, statistic)) if used.sum() > 1 else 1.0
