"""Distribution functions and quantiles of mixtures that have a component for each draw."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bnnmc._core.likelihoods.mixtures import normal_mixture
from bnnmc._core.likelihoods.quantiles import normal_quantiles
from bnnmc.data.checks import Floats

MOST_ITERATIONS = 200
TOLERANCE = 1e-7  # of the probability in the nearer tail; a last Newton step then squares it


def spread(values: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The mean and the variance over a first axis of draws."""
    mean = np.einsum("d,d...->...", shares, values)
    gaps = values - mean
    return mean, np.einsum("d,d...,d...->...", shares, gaps, gaps)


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
    """For each row, a mixture of normals, or of Student's t if `df` is not 0.

    Quantiles of normals are quickest if the arrays are transposed views of (draw, row) ones.
    """

    means: Floats  # (row, draw)
    scales: Floats  # (row, draw), or (draw,) for all rows
    shares: Floats  # (draw,); for normals, (row, draw) too
    df: float

    def cdf(self, y: Floats) -> Floats:
        cdf = self._cdf_and_pdf(np.ascontiguousarray(y), np.arange(len(y)))[0]
        return np.where(np.isnan(y), np.nan, np.clip(cdf, 0, 1))

    def quantile(self, level: float) -> Floats:
        standard = special.stdtrit(self.df, level) if self.df else special.ndtri(level)
        ends = self.means + standard * self.scales
        mean, spread = self._mean_and_spread
        guess = mean + standard * spread
        return solve_quantile(level, self._cdf_and_pdf, guess, ends.min(axis=1), ends.max(axis=1))

    def quantiles(self, levels: Floats) -> Floats:
        if self.df:
            return np.array([self.quantile(level) for level in levels])
        return blended_quantiles(levels, [(self, np.ones(len(self.means)))])

    @cached_property
    def _by_row(self) -> list[Floats]:
        return [np.ascontiguousarray(each) for each in (self.means, self.scales, self.shares)]

    @property
    def _by_draw(self) -> tuple[Floats, Floats, Floats]:
        arrays, n = (self.means, self.scales, self.shares), self.means.shape[1]
        means, scales, shares = (np.ascontiguousarray(each.T).reshape(n, -1) for each in arrays)
        return means, scales, shares

    @cached_property
    def _mean_and_spread(self) -> tuple[Floats, Floats]:
        mean = np.einsum("...d,...d->...", self.means, self.shares)
        square, noise = (
            np.einsum("...d,...d,...d->...", a, a, self.shares) for a in (self.means, self.scales)
        )
        return mean, np.sqrt(np.maximum(square - mean**2, 0) + noise)

    def _cdf_and_pdf(self, y: Floats, rows: NDArray[np.intp]) -> tuple[Floats, Floats]:
        means, scales, shares = self._by_row
        if len(rows) < len(means):
            means, scales, shares = (a[rows] if a.ndim == 2 else a for a in (means, scales, shares))
        if not self.df:
            return normal_mixture(y, means, scales, shares)
        z = (y[:, None] - means) / scales
        peak = 1 / (np.sqrt(self.df) * special.beta(0.5, self.df / 2))
        pdf = peak * (1 + z * z / self.df) ** (-(self.df + 1) / 2) / scales
        cdf = special.stdtr(self.df, z)
        return np.einsum("rd,d->r", cdf, self.shares), np.einsum("rd,d->r", pdf, self.shares)


def blended_quantiles(levels: Floats, blend: list[tuple[ScaleMixture, Floats]]) -> Floats:
    """(level, row), of mixtures of normals together. Each comes with its share of each row."""
    order = levels.argsort()
    found = normal_quantiles(levels[order], [(*each._by_draw, share) for each, share in blend])
    return found[order.argsort()]


@dataclass(frozen=True)
class PointMixture:
    """For each row, the draws themselves."""

    means: Floats  # (row, draw)
    shares: Floats

    def cdf(self, y: Floats) -> Floats:
        cdf = np.einsum("rd,d->r", self.means <= y[:, None], self.shares)
        return np.where(np.isnan(y), np.nan, np.clip(cdf, 0, 1))

    def quantiles(self, levels: Floats) -> Floats:
        if np.ptp(self.shares) == 0:
            return np.quantile(self.means, levels, axis=1)
        return np.quantile(self.means, levels, axis=1, weights=self.shares, method="inverted_cdf")
