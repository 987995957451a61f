"""Distribution functions and quantiles of mixtures that have a component for each draw."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bnnmc._core.likelihoods.mixtures import normal_mixture
from bnnmc.data.checks import Floats

MOST_ITERATIONS = 200
TOLERANCE = 1e-7  # of the probability in the nearer tail; a last Newton step then squares it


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
    """For each row, a mixture of normals, or of Student's t if `df` is not 0."""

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
        """(level, row). Among many levels, each search starts from where the last two point."""
        levels, places = np.unique(levels, return_inverse=True)
        found = [self.quantile(level) for level in levels[:2]]
        if len(levels) > 2:
            standard, top = special.ndtri(levels), self.quantile(levels[-1])
            for k, level in enumerate(levels[2:-1], 2):
                ratio = (standard[k] - standard[k - 1]) / (standard[k - 1] - standard[k - 2] or 1)
                guess = found[-1] + ratio * (found[-1] - found[-2])
                found.append(solve_quantile(level, self._cdf_and_pdf, guess, found[-1], top))
            found.append(top)
        return np.reshape(found, (len(levels), len(self.means)))[places]

    @cached_property
    def _mean_and_spread(self) -> tuple[Floats, Floats]:
        mean = np.einsum("...d,...d->...", self.means, self.shares)
        square, noise = (
            np.einsum("...d,...d,...d->...", a, a, self.shares) for a in (self.means, self.scales)
        )
        return mean, np.sqrt(np.maximum(square - mean**2, 0) + noise)

    def _cdf_and_pdf(self, y: Floats, rows: NDArray[np.intp]) -> tuple[Floats, Floats]:
        means, scales, shares = self.means, self.scales, self.shares
        if len(rows) < len(means):
            means, scales, shares = (a[rows] if a.ndim == 2 else a for a in (means, scales, shares))
        if not self.df:
            return normal_mixture(y, means, scales, shares)
        z = (y[:, None] - means) / scales
        peak = 1 / (np.sqrt(self.df) * special.beta(0.5, self.df / 2))
        pdf = peak * (1 + z * z / self.df) ** (-(self.df + 1) / 2) / scales
        cdf = special.stdtr(self.df, z)
        return np.einsum("rd,d->r", cdf, self.shares), np.einsum("rd,d->r", pdf, self.shares)


@dataclass(frozen=True)
class PointMixture:
    """For each row, the draws themselves."""

    means: Floats  # (row, draw)
    shares: Floats

    def cdf(self, y: Floats) -> Floats:
        cdf = np.einsum("rd,d->r", self.means <= y[:, None], self.shares)
        return np.where(np.isnan(y), np.nan, np.clip(cdf, 0, 1))

    def quantile(self, level: float) -> Floats:
        if np.ptp(self.shares) == 0:
            return np.quantile(self.means, level, axis=1)
        return np.quantile(self.means, level, axis=1, weights=self.shares, method="inverted_cdf")
