"""What the families of real targets share: their units, and their predictive distribution."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows
from bnnmc.data.scaling import Scaling
from bnnmc.families.family import Family
from bnnmc.families.mixtures import PointMixture
from bnnmc.network.priors import Prior

MAX_TARGETS = 100


class Noise(ABC):
    """The base of the public settings for `noise=`."""

    @abstractmethod
    def _regression(self, rows: Rows, targets: Scaling, prior: Prior) -> "Regression": ...

    def _family(self, rows: Rows, standardize: bool, prior: Prior) -> "Regression":
        unseen = np.isnan(rows.y).all(axis=0)
        if unseen.any():
            raise ValueError(
                f"y, column {unseen.argmax()}: every value is missing or has no weight"
            )
        if rows.y.shape[1] > MAX_TARGETS:
            raise ValueError(f"y has {rows.y.shape[1]:,} columns and the limit is {MAX_TARGETS}")
        return self._regression(rows, Scaling.of(rows.y, rows.weights, standardize), prior)


class Draws(NamedTuple):
    """What weighted networks say of some rows."""

    outputs: Floats  # (draw, output, row)
    parameters: Floats  # as `unpack` gives them
    shares: Floats
    errors: Floats | None = None  # (row, target): known measurement sds, standardised


class Marginal(Protocol):
    """Each row's distribution of one standardised target."""

    def cdf(self, y: Floats) -> Floats: ...

    def quantile(self, level: float) -> Floats: ...


class Regression(Family):
    """Targets are the first outputs plus noise. A subclass describes that in standardised units.

    The public methods give results in the user's units; without `noise`, for the means alone.
    """

    @abstractmethod
    def _noise_covariance(self, draws: Draws) -> Floats:
        """(row or 1, target, target), averaged over the draws."""

    @abstractmethod
    def _marginal(self, draws: Draws, target: int) -> Marginal: ...

    @abstractmethod
    def _draw_noise(self, draws: Draws, rng: np.random.Generator) -> Floats:
        """(row, draw, target)."""

    @property
    def n_targets(self) -> int:
        return len(self.targets.scale)

    def standardized(self, rows: Rows) -> Rows:
        errors = None if rows.errors is None else rows.errors / self.targets.scale
        return replace(rows, y=self.targets.standardize(rows.y), errors=errors)

    def log_jacobians(self, rows: Rows) -> Floats:
        return -(~np.isnan(rows.y) * np.log(self.targets.scale)).sum(axis=1)

    def functions(self, outputs: Floats, parameters: Floats) -> Floats:
        return outputs[:, : self.n_targets]

    def moments(self, draws: Draws, noise: bool) -> tuple[Floats, Floats]:
        """The mean (row, target) and the covariance (row, target, target)."""
        means, scale = self.functions(draws.outputs, draws.parameters), self.targets.scale
        mean = np.einsum("d,dir->ir", draws.shares, means)
        means = means - mean
        cov = np.einsum("d,dir,djr->rij", draws.shares, means, means)
        if noise:
            cov += self._noise_covariance(draws)
        return self.targets.restore(mean.T), cov * np.outer(scale, scale)

    def quantiles(self, draws: Draws, levels: Floats, noise: bool) -> Floats:
        """(row, level, target)."""
        found = [[each.quantile(q) for q in levels] for each in self._marginals(draws, noise)]
        return self.targets.restore(np.array(found).T)

    def cdf(self, draws: Draws, y: Floats, noise: bool) -> Floats:
        """(row, target), like `y`."""
        pairs = zip(self._marginals(draws, noise), self.targets.standardize(y).T, strict=True)
        return np.array([marginal.cdf(values) for marginal, values in pairs]).T

    def sample(self, draws: Draws, rng: np.random.Generator) -> Floats:
        """(draw, row, target): an observation of each row by each network."""
        means = self.functions(draws.outputs, draws.parameters).transpose(2, 0, 1)
        return self.targets.restore(means + self._draw_noise(draws, rng)).transpose(1, 0, 2)

    def _marginals(self, draws: Draws, noise: bool) -> Iterator[Marginal]:
        if noise:
            return (self._marginal(draws, k) for k in range(self.n_targets))
        means = self.functions(draws.outputs, draws.parameters).transpose(1, 2, 0)
        return (PointMixture(np.ascontiguousarray(each), draws.shares) for each in means)

    def _named_noise(self, covariances: Floats, factors: Floats | float = 1) -> dict[str, Floats]:
        """The entries of `draws` that every regression has, from (draw, target, target)."""
        cov = covariances * np.outer(self.targets.scale, self.targets.scale) * factors
        return {"noise_cov": cov, "noise_sd": np.sqrt(np.diagonal(cov, axis1=1, axis2=2))}
