"""Negative binomial counts, whose log means are the network's outputs.

The latent value is the count itself, so its transformation only rounds.
"""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bnnmc._core.likelihoods import counts
from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Kind
from bnnmc.data.scaling import FURTHEST
from bnnmc.data.settings import check_positive
from bnnmc.data.stored import Saved, require
from bnnmc.families.components import Components
from bnnmc.families.distributions.distribution import Distribution
from bnnmc.families.family import Parameters
from bnnmc.families.latent_rows import latent_ends
from bnnmc.families.quantiles import ScaleMixture, spread
from bnnmc.families.transformation import Transformation

STARTING_DISPERSION = 0.5
# A variance's least excess over Poisson's, as a share of it. A smaller one is lost in rounding.
LEAST_EXCESS = 1e-9
LARGEST_COUNT = 2.0**52


@dataclass(frozen=True)
class NegativeBinomial(Distribution, Parameters):
    """Each target has one parameter, the log of its dispersion s: the variance is m + (s m)^2."""

    kind = "negative_binomial"

    n_targets: int
    prior_scale: float  # of the half-normal on s, which favours Poisson counts

    def __str__(self) -> str:
        return "negative binomial noise"

    @property
    def parameters(self) -> Self:
        return self

    @property
    def is_centred(self) -> bool:
        return False

    def refusal(self, kind: Kind) -> str | None:
        return "cannot be used with negative binomial counts, as under exposure="

    def core(self, network: Network, latent: Dataset) -> Likelihood:
        # An impossible value gets some count here, and its log probability from the Jacobian.
        values = np.floor(np.clip(latent_ends(latent)[1], 0, LARGEST_COUNT))
        return counts.NegativeBinomial(network, values, latent.weights, self.prior_scale)

    @property
    def free(self) -> NDArray[np.bool_]:
        return np.ones(self.n_targets, bool)

    def start(self) -> Floats:
        return np.full(self.n_targets, np.log(STARTING_DISPERSION))

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        return np.log(self.prior_scale * np.abs(rng.standard_normal((n, self.n_targets))))

    def named_draws(self, values: Floats) -> dict[str, Floats]:
        return {"dispersion": np.exp(values)}

    def components(self, outputs: Floats, parameters: Floats, target: int) -> Components:
        means = np.exp(np.clip(outputs[:, target, None], -np.log(FURTHEST), np.log(FURTHEST)))
        excess = np.exp(2 * parameters[:, target, None, None]) * means
        return CountComponents(means, np.sqrt(means * (1 + excess)))

    def to_saved(self) -> Saved:
        return asdict(self)

    @classmethod
    def from_saved(cls, saved: Saved, n_targets: int) -> Self:
        require(saved["n_targets"] == n_targets, "noise")
        return cls(n_targets, check_positive("the dispersion's scale", saved["prior_scale"]))


class CountComponents(Components):
    """One negative binomial for each draw and row, given by its mean and sd."""

    def moments(
        self, transformation: Transformation, unit: float, with_variances: bool = True
    ) -> tuple[Floats, Floats]:
        means, variances = self.latent_moments(with_variances)
        return means / unit, variances / unit**2

    def mixture(self, of_draws: Floats) -> ScaleMixture:
        return CountMixture(self.means[:, 0].T, self.scales[:, 0].T, of_draws)

    def masses(self, start: Floats, end: Floats) -> Floats:
        below, up_to = (_cdf(each, self.means, self.scales)[:, 0] for each in (start, end))
        return np.maximum(up_to - below, 0)

    def sample(self, standard_draws: Floats, rng: np.random.Generator) -> Floats:
        sizes, chances = _sizes_and_chances(self.means[:, 0], self.scales[:, 0])
        return rng.poisson(rng.gamma(sizes, 1 / chances - 1)).astype(float)


class CountMixture(ScaleMixture):
    def cdf(self, y: Floats) -> Floats:
        return self._cdf_at(y, np.arange(len(y)))

    def quantiles(self, levels: Floats) -> Floats:
        """A galloping search from the quantile of a gamma with the same mean and variance."""
        mean, variance = spread(self.means.T, self.weights)
        variance += self.scales**2 @ self.weights
        with np.errstate(invalid="ignore"):  # no trials give no successes
            guesses = special.gammaincinv(mean**2 / variance, levels[:, None]) * variance / mean
        tried = np.minimum(np.round(np.nan_to_num(guesses)), LARGEST_COUNT)
        low, high, step = np.full(tried.shape, -1.0), np.full(tried.shape, LARGEST_COUNT), 1.0
        while (is_open := high - low > 1).any():
            level, row = is_open.nonzero()
            is_reached = np.zeros(tried.shape, bool)
            is_reached[is_open] = self._cdf_at(tried[is_open], row) >= levels[level]
            high = np.where(is_reached, tried, high)
            low = np.where(is_open & ~is_reached, tried, low)
            middle = (low + high) // 2
            tried = np.where(is_reached, np.fmax(high - step, middle), np.fmin(low + step, middle))
            step *= 2
        return high

    def _cdf_at(self, y: Floats, rows: NDArray[np.intp]) -> Floats:
        """Many levels fall on one count of one row, so each such pair is worked out once."""
        pairs, which = np.unique(np.column_stack([y, rows]), axis=0, return_inverse=True)
        found, n = np.empty(len(pairs)), len(self.means)
        for start in range(0, len(pairs), n):  # so that memory does not grow with the levels
            values, own = pairs[start : start + n].T
            found[start : start + n] = self._cdfs(values, own.astype(np.intp)) @ self.weights
        return found[which.ravel()]

    def _cdfs(self, y: Floats, rows: NDArray[np.intp]) -> Floats:
        """(row, draw)."""
        return _cdf(y[:, None], self.means[rows], self.scales[rows])


def _sizes_and_chances(means: Floats, sds: Floats) -> tuple[Floats, Floats]:
    """The textbook's r and p."""
    chances = np.minimum(means / sds**2, 1 - LEAST_EXCESS)
    return means * chances / (1 - chances), chances


def _cdf(y: Floats, means: Floats, sds: Floats) -> Floats:
    sizes, chances = _sizes_and_chances(means, sds)
    found = special.betainc(sizes, np.floor(np.clip(y, 0, LARGEST_COUNT)) + 1, chances)
    return np.where(y < 0, 0, found)
