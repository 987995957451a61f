"""Mixtures of normals on a target's latent scale: some parts for each draw, at each row."""

from typing import NamedTuple

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.families.boxes import interval_mass
from bnnmc.families.link import Link
from bnnmc.families.mixtures import ScaleMixture

# An interval this narrow, in sds, has its middle's density throughout.
NARROW = 1e-5


class Parts(NamedTuple):
    """Each is (draw, part, row), or broadcasts to that. A draw's weights sum to 1."""

    means: Floats
    sds: Floats
    weights: Floats

    def moments(
        self, link: Link | None, unit: float = 1, spread: bool = True
    ) -> tuple[Floats, Floats]:
        """Each draw's mean and, with `spread`, variance: of the latent, or the linked target."""
        means, variances = self.means, self.sds**2
        if link is not None:
            means, variances = link.moments(self.means, self.sds, unit, spread)
        mean = (self.weights * means).sum(axis=1)
        if not spread:
            return mean, np.zeros(())
        return mean, (self.weights * (variances + (means - mean[:, None]) ** 2)).sum(axis=1)

    def pooled(self, shares: Floats) -> "Parts":
        """As one draw with all the parts."""
        whole = np.broadcast_arrays(self.means, self.sds, self.weights * shares[:, None, None])
        return Parts(*(each.reshape(1, -1, each.shape[2]) for each in whole))

    def joined(self, other: "Parts", share: Floats) -> "Parts":
        """With the parts of `other` taking this share of each row's weight."""
        own = np.broadcast_arrays(self.means, self.sds, self.weights * (1 - share))
        others = np.broadcast_arrays(other.means, other.sds, other.weights * share)
        return Parts(*(np.concatenate(pair, axis=1) for pair in zip(own, others, strict=True)))

    def marginal(self) -> ScaleMixture:
        """Of a single draw."""
        means, sds, weights = (np.ascontiguousarray(each[0].T) for each in self)
        return ScaleMixture(means, sds, weights, df=0)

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
