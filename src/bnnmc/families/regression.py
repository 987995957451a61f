"""What the families of real targets share: their units, and their predictive distribution."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows
from bnnmc.data.scaling import Scaling
from bnnmc.families.family import Family
from bnnmc.families.mixtures import PointMixture, spread
from bnnmc.families.outcome import REAL, Outcome
from bnnmc.network.priors import Prior

MAX_TARGETS = 100
# The noise's floor suits a target of spread 1. Unstandardised and below this, it gets its share.
SMALL_SPREAD = 0.01


def _varies(y: Floats) -> NDArray[np.bool_]:
    return np.nanmax(y, axis=0) > np.nanmin(y, axis=0)


class Shape(NamedTuple):
    """Of noise that is a mixture of normals."""

    n_parts: int = 1
    varying: bool = False  # with the inputs


class Noise(ABC):
    """The base of the public settings for `noise=`."""

    @property
    def _shape(self) -> Shape | None:
        """None unless it is made of normals, as bounds, steps and censoring need."""
        return None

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
        family = self._regression(rows, Scaling.of(rows.y, rows.weights, standardize), prior)
        if not standardize and family.noise is not None and family.noise.known_sd is None:
            spread = float(np.min(np.nanstd(rows.y, axis=0), where=_varies(rows.y), initial=1))
            if spread < SMALL_SPREAD:
                family.noise = replace(family.noise, floor=family.noise.floor * spread)
        return family


@dataclass(frozen=True)
class Draws:
    """What weighted networks say of some rows."""

    outputs: Floats  # (draw, output, row)
    parameters: Floats  # as `unpack` gives them
    shares: Floats
    errors: Floats | None = None  # (row, target): known measurement sds, standardised
    # What the family has worked out from these, for when it is asked about them again.
    known: dict[str, object] = field(default_factory=dict, init=False)

    def picked(self, picks: NDArray[np.intp] | slice) -> "Draws":
        """Some of the networks, with equal shares."""
        outputs = self.outputs[picks]
        shares = np.full(len(outputs), 1 / len(outputs))
        return Draws(outputs, self.parameters[picks], shares, self.errors)


class Marginal(Protocol):
    """Each row's distribution of one standardised target."""

    def cdf(self, y: Floats) -> Floats: ...

    def quantiles(self, levels: Floats) -> Floats:
        """(level, row)."""


class Regression(Family):
    """Results are in the user's units. Without `noise`, they are for the draws' means alone."""

    @abstractmethod
    def logpdf(self, draws: Draws, rows: Rows, by_draw: Callable[[], Floats]) -> Floats:
        """(row,). `by_draw` gives the core's log densities of these rows, as (draw, row)."""

    @abstractmethod
    def sample(
        self, draws: Draws, rng: np.random.Generator, everyone: Callable[[slice], Draws]
    ) -> Floats:
        """(draw, row, target): an observation of each row by each network.

        `everyone` gives, at some of the rows, all the networks that these were picked from.
        """

    @abstractmethod
    def latent_moments(self, outputs: Floats, parameters: Floats) -> tuple[Floats, Floats]:
        """Means, and the noise's variances, on the scale of `standardized` rows' targets.

        The means are (draw, target, row), and the variances broadcast to that. Under a warp, this
        is the scale on which rows are alike, and so the one on which to judge chains.
        """

    @abstractmethod
    def _noisy_moments(self, draws: Draws) -> tuple[Floats, Floats]:
        """As `moments`, but standardised."""

    @abstractmethod
    def _noisy_covariance(self, draws: Draws) -> Floats:
        """As `covariance`, but standardised."""

    @abstractmethod
    def _noisy_quantiles(self, draws: Draws, levels: Floats) -> Floats: ...

    @abstractmethod
    def _noisy_cdf(self, draws: Draws, y: Floats) -> Floats: ...

    @abstractmethod
    def _noisy_probability(self, draws: Draws, lower: Floats, upper: Floats) -> Floats: ...

    @property
    def n_targets(self) -> int:
        return len(self.targets.scale)

    @property
    def outcomes(self) -> list[Outcome]:
        """What each target is taken to be, with notes on how it is modelled."""
        return [REAL] * self.n_targets

    def moments(self, draws: Draws, noise: bool) -> tuple[Floats, Floats]:
        """The means and the variances, each (row, target)."""
        if noise:
            mean, variance = self._noisy_moments(draws)
        else:
            means = self.functions(draws.outputs, draws.parameters)
            mean, variance = (each.T for each in spread(means, draws.shares))
        return self.targets.restore(mean), variance * self.targets.scale**2

    def covariance(self, draws: Draws, noise: bool) -> Floats:
        """(row, target, target)."""
        if noise:
            cov = self._noisy_covariance(draws)
        else:
            cov = self._between(self.functions(draws.outputs, draws.parameters), draws.shares)
        return cov * np.outer(self.targets.scale, self.targets.scale)

    def quantiles(self, draws: Draws, levels: Floats, noise: bool) -> Floats:
        """(row, level, target)."""
        if noise:
            return self._noisy_quantiles(draws, levels)
        return self._quantiles_of(self._means(draws), levels)

    def cdf(self, draws: Draws, y: Floats, noise: bool) -> Floats:
        """(row, target), like `y`."""
        return self._noisy_cdf(draws, y) if noise else self._cdf_of(self._means(draws), y)

    def probability(self, draws: Draws, lower: Floats, upper: Floats, noise: bool) -> Floats:
        """(row,): that lower < y <= upper for every target. The bounds are (row, target)."""
        if noise:
            return self._noisy_probability(draws, lower, upper)
        start, end = self._from_means(draws, lower, upper)
        return np.einsum("d,dr->r", draws.shares, ((start < 0) & (end >= 0)).all(axis=1))

    def _from_means(self, draws: Draws, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        """The bounds less each draw's means, standardised: (draw, target, row)."""
        means = self.functions(draws.outputs, draws.parameters)
        start, end = (self.targets.standardize_bounds(each).T - means for each in (lower, upper))
        return start, end

    @staticmethod
    def _between(means: Floats, shares: Floats) -> Floats:
        """The covariance (row, target, target), over the draws, of (draw, target, row)."""
        gaps = (means - np.einsum("d,dir->ir", shares, means)).T * np.sqrt(shares)
        gaps = np.ascontiguousarray(gaps)
        return gaps @ gaps.mT

    def _means(self, draws: Draws) -> list[Marginal]:
        means = self.functions(draws.outputs, draws.parameters).transpose(1, 2, 0)
        return [PointMixture(np.ascontiguousarray(each), draws.shares) for each in means]

    def _quantiles_of(self, marginals: list[Marginal], levels: Floats) -> Floats:
        found = [each.quantiles(levels) for each in marginals]
        return self.targets.restore(np.array(found).T)

    def _cdf_of(self, marginals: list[Marginal], y: Floats) -> Floats:
        pairs = zip(marginals, self.targets.standardize(y).T, strict=True)
        return np.array([marginal.cdf(values) for marginal, values in pairs]).T

    def _named_noise(self, covariances: Floats, factors: Floats | float = 1) -> dict[str, Floats]:
        """The entries of `draws` that every regression has, from (draw, target, target)."""
        cov = covariances * np.outer(self.targets.scale, self.targets.scale) * factors
        return {"noise_cov": cov, "noise_sd": np.sqrt(np.diagonal(cov, axis1=1, axis2=2))}
