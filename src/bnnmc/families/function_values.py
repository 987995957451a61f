"""The distribution of the noise-free function: the draws' means themselves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.families.draws import Draws
from bnnmc.families.quantiles import PointMixture, spread


@dataclass(frozen=True)
class FunctionValues:
    """Its methods are those of `Prediction`, but for the density."""

    draws: Draws

    @cached_property
    def _means(self) -> Floats:
        """(draw, target, row), standardised."""
        return self.draws.family.functions(self.draws.outputs, self.draws.parameters)

    @property
    def _marginals(self) -> list[PointMixture]:
        by_target = self._means.transpose(1, 2, 0)
        return [PointMixture(np.ascontiguousarray(each), self.draws.weights) for each in by_target]

    def moments(self) -> tuple[Floats, Floats]:
        targets, (mean, variance) = (
            self.draws.family.targets,
            spread(self._means, self.draws.weights),
        )
        return targets.restore(mean.T), variance.T * targets.scale**2

    def covariance(self) -> Floats:
        scale = self.draws.family.targets.scale
        return self.draws.between(self._means) * np.outer(scale, scale)

    def quantiles(self, levels: Floats) -> Floats:
        found = [each.quantiles(levels) for each in self._marginals]
        return self.draws.family.targets.restore(np.array(found).T)

    def cdf(self, y: Floats) -> Floats:
        values = self.draws.family.targets.standardize(y).T
        return np.array(list(map(PointMixture.cdf, self._marginals, values))).T

    def probability(self, lower: Floats, upper: Floats) -> Floats:
        start, end = (self.draws.family.targets.standardize_bounds(b).T for b in (lower, upper))
        is_inside = ((start < self._means) & (self._means <= end)).all(axis=1)
        return np.einsum("d,dr->r", self.draws.weights, is_inside)
