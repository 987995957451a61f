"""One target's distribution under each draw, at each row, on the latent scale."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.families.latent_rows import is_before_entry
from bnnmc.families.quantiles import ScaleMixture
from bnnmc.families.standard import NORMAL, Standard, mirrored
from bnnmc.families.transformation import Transformation

# An interval this narrow, in scales, has its middle's density throughout.
NARROW = 1e-5


class Components(NamedTuple):
    """A mixture of one standard distribution. Each array broadcasts to (draw, component, row).

    The means have every row, and the weights every component. A draw's weights sum to 1.
    """

    means: Floats
    scales: Floats
    weights: Floats = np.ones((1, 1, 1))
    standard: Standard = NORMAL

    def latent_moments(self, with_variances: bool = True) -> tuple[Floats, Floats]:
        """Each draw's mean and variance as (draw, row). Variances may have one column for all."""
        variances = self.standard.variance * self.scales**2 if with_variances else None
        return self._pooled(self.means, variances)

    def moments(
        self, transformation: Transformation, unit: float, with_variances: bool = True
    ) -> tuple[Floats, Floats]:
        """The same for the transformed target, in `unit`s."""
        each = (
            (weight, *transformation.moments(self.means, sd * self.scales, unit, with_variances))
            for sd, weight in zip(*self.standard.as_normals, strict=True)
        )
        total, means, variances = next(each)
        for weight, own_means, own_variances in each:  # a running mean and variance
            total += weight
            step, gaps = weight / total, own_means - means
            means += step * gaps
            variances = (1 - step) * (variances + step * gaps**2) + step * own_variances
        return self._pooled(means, variances if with_variances else None)

    def _pooled(self, means: Floats, variances: Floats | None) -> tuple[Floats, Floats]:
        if means.shape[1] == 1:
            return means[:, 0], np.zeros(()) if variances is None else variances[:, 0]
        mean = np.einsum("dcr,dcr->dr", self.weights, means)
        if variances is None:
            return mean, np.zeros(())
        squares = means - mean[:, None]
        squares *= squares
        squares += variances
        return mean, np.einsum("dcr,dcr->dr", self.weights, squares)

    def at(self, rows: NDArray[np.intp]) -> "Components":
        if len(rows) == self.means.shape[2]:
            return self
        arrays = self.means, self.scales, self.weights
        means, scales, weights = (a.take(rows, axis=2) if a.shape[2] > 1 else a for a in arrays)
        return Components(means, scales, weights, self.standard)

    def mixture(self, of_draws: Floats) -> ScaleMixture:
        """The components of all the draws together, given the draws' weights."""
        shape, n_rows = (len(of_draws), self.weights.shape[1]), self.means.shape[2]

        def by_row(values: Floats) -> Floats:
            if values.shape[:2] != shape:
                values = np.broadcast_to(values, (*shape, values.shape[2]))
            return values.reshape(shape[0] * shape[1], -1).T

        scales, weights = by_row(self.scales), by_row(self.weights * of_draws[:, None, None])
        scales, weights = (a if len(a) == n_rows > 1 else a[0] for a in (scales, weights))
        return ScaleMixture(by_row(self.means), scales, weights, self.standard)

    def masses(self, start: Floats, end: Floats) -> Floats:
        """(draw, row): the probability of each row's interval."""
        a, b = ((each - self.means) / self.scales for each in (start, end))
        return (self.weights * self.standard.mass(a, b)).sum(axis=1)

    def log_densities(self, start: Floats, end: Floats) -> Floats:
        """(draw, row): the density at each point, or the mass of each interval; 0 at NaN."""
        a, b = ((each - self.means) / self.scales for each in (start, end))
        with np.errstate(all="ignore"):
            found = self.standard.log_pdf((a + b) / 2) - np.log(self.scales)
            if (start < end).any():
                found += np.log(np.where(start < end, end - start, 1))
                far, near = map(self.standard.log_cdf, mirrored(a, b))
                found = np.where(b - a > NARROW, near + np.log(-np.expm1(far - near)), found)
            found = special.logsumexp(found + np.log(self.weights), axis=1)
        return np.where(np.isnan(start), 0, found)

    def truncated_log_densities(self, start: Floats, end: Floats, entry: Floats) -> Floats:
        """The same, given that each value exceeds its `entry`."""
        found = self.log_densities(np.maximum(start, entry), end)
        with np.errstate(invalid="ignore"):
            found -= self.log_densities(entry, np.full_like(entry, np.inf))
        return np.where(is_before_entry(start, end, entry), -np.inf, found)

    def sample(self, standard_draws: Floats, rng: np.random.Generator) -> Floats:
        """(draw, row), from draws of the standard distribution in that shape."""
        passed = self.weights.cumsum(axis=1)[:, :-1] < rng.random(standard_draws.shape)[:, None]
        values = self.means + self.scales * standard_draws[:, None]
        return np.take_along_axis(values, passed.sum(axis=1, keepdims=True), axis=1)[:, 0]
