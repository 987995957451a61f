"""A pilot run's residuals: whether they are normal, and how they correlate."""

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats

# An interval with less probability than this is as good as its nearest point.
LEAST_MASS = 1e-6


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
