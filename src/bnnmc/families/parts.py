"""Mixtures of normals on a target's latent scale: some parts for each draw, at each row."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.families.boxes import interval_mass
from bnnmc.families.link import Link
from bnnmc.families.mixtures import ScaleMixture

# An interval this narrow, in sds, has its middle's density throughout.
NARROW = 1e-5


class Parts(NamedTuple):
    """Each is (draw, part, row), or broadcasts to that. A draw's weights sum to 1.

    The means have every row, and the weights every part.
    """

    means: Floats
    sds: Floats
    weights: Floats

    def moments(
        self, link: Link | None, unit: float = 1, spread: bool = True
    ) -> tuple[Floats, Floats]:
        """Each draw's mean and, with `spread`, variance: of the latent, or the linked target."""
        if link is None:
            means, variances = self.means, self.sds**2 if spread else np.zeros(())
        else:
            means, variances = link.moments(self.means, self.sds, unit, spread)
        if means.shape[1] == 1:
            return means[:, 0], variances[:, 0] if spread else variances
        mean = np.einsum("dpr,dpr->dr", self.weights, means)
        if not spread:
            return mean, variances
        squares = means - mean[:, None]
        squares *= squares
        squares += variances
        return mean, np.einsum("dpr,dpr->dr", self.weights, squares)

    def at(self, rows: NDArray[np.intp]) -> "Parts":
        if len(rows) == self.means.shape[2]:
            return self
        return Parts(*(each.take(rows, axis=2) if each.shape[2] > 1 else each for each in self))

    def mixture(self, shares: Floats) -> ScaleMixture:
        """All the draws' parts together."""
        n_draws, n_parts, n_rows = len(shares), self.weights.shape[1], self.means.shape[2]

        def by_row(values: Floats) -> Floats:
            if values.shape[:2] != (n_draws, n_parts):
                values = np.broadcast_to(values, (n_draws, n_parts, values.shape[2]))
            return values.reshape(n_draws * n_parts, -1).T

        sds, weights = by_row(self.sds), by_row(self.weights * shares[:, None, None])
        sds, weights = (each if len(each) == n_rows else each[0] for each in (sds, weights))
        return ScaleMixture(by_row(self.means), sds, weights, df=0)

    def masses(self, start: Floats, end: Floats) -> Floats:
        """(draw, row): the probability of each row's interval."""
        a, b = ((each - self.means) / self.sds for each in (start, end))
        return (self.weights * interval_mass(a, b)).sum(axis=1)

    def log_densities(self, start: Floats, end: Floats) -> Floats:
        """(draw, row): the density at each point, or the mass of each interval; 0 at NaN."""
        a, b = ((each - self.means) / self.sds for each in (start, end))
        with np.errstate(all="ignore"):
            found = -(((a + b) / 2) ** 2) / 2 - np.log(self.sds * np.sqrt(2 * np.pi))
            if (start < end).any():
                found += np.log(np.where(start < end, end - start, 1))
                # Mirrored into the lower tail, where probabilities keep their digits.
                near, far = special.log_ndtr(np.minimum(b, -a)), special.log_ndtr(np.minimum(a, -b))
                found = np.where(b - a > NARROW, near + np.log(-np.expm1(far - near)), found)
            found = special.logsumexp(found + np.log(self.weights), axis=1)
        return np.where(np.isnan(start), 0, found)

    def sample(self, normals: Floats, rng: np.random.Generator) -> Floats:
        """(draw, row), from standard normals of that shape."""
        passed = self.weights.cumsum(axis=1)[:, :-1] < rng.random(normals.shape)[:, None]
        values = self.means + self.sds * normals[:, None]
        return np.take_along_axis(values, passed.sum(axis=1, keepdims=True), axis=1)[:, 0]
