"""Distribution functions and quantiles of mixtures that have a component for each draw."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.likelihoods.mixtures import normal_mixture
from bnnmc._core.likelihoods.quantiles import normal_quantiles
from bnnmc.data.checks import Floats
from bnnmc.families.standard import NORMAL, Standard

MOST_ITERATIONS = 200
TOLERANCE = 1e-7  # of the probability in the nearer tail; a last Newton step then squares it


def spread(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean and the variance over a first axis of draws."""
    mean = np.einsum("d,d...->...", weights, values)
    gaps = values - mean
    return mean, np.einsum("d,d...,d...->...", weights, gaps, gaps)


def solve_quantile(
    level: float,
    cdf_and_pdf: Callable[[Floats, NDArray[np.intp]], tuple[Floats, Floats]],
    guess: Floats,
    low: Floats,
    high: Floats,
) -> Floats:
    """Newton's method within a bracket. `cdf_and_pdf` takes values and the rows they belong to."""
    x, low, high = np.clip(guess, low, high), low.copy(), high.copy()
    rows = np.arange(len(x))
    last_move = 2 * (high - low)
    for _ in range(MOST_ITERATIONS):
        here = x[rows]
        cdf, pdf = cdf_and_pdf(here, rows)
        low[rows] = np.where(cdf < level, here, low[rows])
        high[rows] = np.where(cdf < level, high[rows], here)
        with np.errstate(all="ignore"):
            newton = here - (cdf - level) / pdf
        close = np.abs(cdf - level) < TOLERANCE * min(level, 1 - level)
        shrinking = np.abs(newton - here) <= last_move[rows] / 2
        useful = (low[rows] <= newton) & (newton <= high[rows]) & (shrinking | close)
        x[rows] = np.where(useful, newton, np.where(close, here, (low[rows] + high[rows]) / 2))
        last_move[rows] = np.abs(x[rows] - here)
        rows = rows[~close & (x[rows] != here)]
        if len(rows) == 0:
            break
    return x


@dataclass(frozen=True)
class ScaleMixture:
    """For each row, a mixture of one standard distribution at several means and scales.

    Quantiles of normals are quickest if the arrays are transposed views of (draw, row) ones.
    """

    means: Floats  # (row, draw)
    scales: Floats  # (row, draw), or (draw,) for all rows
    weights: Floats  # (draw,); for normals, (row, draw) too
    standard: Standard = NORMAL

    def cdf(self, y: Floats) -> Floats:
        cdf = self._cdf_and_pdf(np.ascontiguousarray(y), np.arange(len(y)))[0]
        return np.where(np.isnan(y), np.nan, np.clip(cdf, 0, 1))

    def quantile(self, level: float) -> Floats:
        standard = self.standard.quantile(level)
        ends = self.means + standard * self.scales
        mean, spread = self._mean_and_spread
        guess = mean + standard * spread
        return solve_quantile(level, self._cdf_and_pdf, guess, ends.min(axis=1), ends.max(axis=1))

    def quantiles(self, levels: Floats) -> Floats:
        """(level, row)."""
        if self.standard != NORMAL:
            return np.array([self.quantile(level) for level in levels])
        return blended_quantiles(levels, [(self, np.ones(len(self.means)))])

    @cached_property
    def _by_row(self) -> list[Floats]:
        return [np.ascontiguousarray(each) for each in (self.means, self.scales, self.weights)]

    @property
    def _by_draw(self) -> tuple[Floats, Floats, Floats]:
        arrays, n = (self.means, self.scales, self.weights), self.means.shape[1]
        means, scales, weights = (np.ascontiguousarray(each.T).reshape(n, -1) for each in arrays)
        return means, scales, weights

    @cached_property
    def _mean_and_spread(self) -> tuple[Floats, Floats]:
        mean = np.einsum("...d,...d->...", self.means, self.weights)
        square, noise = (
            np.einsum("...d,...d,...d->...", a, a, self.weights) for a in (self.means, self.scales)
        )
        return mean, np.sqrt(np.maximum(square - mean**2, 0) + noise)

    def _cdf_and_pdf(self, y: Floats, rows: NDArray[np.intp]) -> tuple[Floats, Floats]:
        means, scales, weights = self._by_row
        if len(rows) < len(means):
            means, scales, weights = (
                a[rows] if a.ndim == 2 else a for a in (means, scales, weights)
            )
        if self.standard == NORMAL:
            return normal_mixture(y, means, scales, weights)
        z = (y[:, None] - means) / scales
        cdf, pdf = self.standard.cdf(z), np.exp(self.standard.log_pdf(z)) / scales
        return np.einsum("rd,d->r", cdf, weights), np.einsum("rd,d->r", pdf, weights)


def blended_quantiles(levels: Floats, blend: list[tuple[ScaleMixture, Floats]]) -> Floats:
    """(level, row), of mixtures of normals together. Each comes with its weight in each row."""
    order = levels.argsort()
    found = normal_quantiles(levels[order], [(*each._by_draw, own) for each, own in blend])
    return found[order.argsort()]


@dataclass(frozen=True)
class PointMixture:
    """For each row, the empirical distribution of the draws."""

    means: Floats  # (row, draw)
    weights: Floats

    def cdf(self, y: Floats) -> Floats:
        cdf = np.einsum("rd,d->r", self.means <= y[:, None], self.weights)
        return np.where(np.isnan(y), np.nan, np.clip(cdf, 0, 1))

    def quantiles(self, levels: Floats) -> Floats:
        if np.ptp(self.weights) == 0:
            return np.quantile(self.means, levels, axis=1)
        return np.quantile(self.means, levels, axis=1, weights=self.weights, method="inverted_cdf")
