"""The prediction of one target, given that it exceeds each row's entry."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.families.draws import Draws
from bnnmc.families.prediction import Prediction
from bnnmc.families.quantiles import solve_quantile
from bnnmc.families.standard import NORMAL
from bnnmc.families.transformation import Transformation

N_NODES = 12  # of Gauss-Hermite quadrature, for the moments


@dataclass(frozen=True)
class TruncatedNormals:
    """Each is (draw, component, row), on the latent scale."""

    means: Floats
    sds: Floats
    log_tails: Floats  # of each component's probability above the entry
    weights: Floats  # given that; a draw's sum to 1

    def exceeded_with(self, log_chances: Floats | float) -> Floats:
        """Where each component, once truncated, has that chance of a greater value."""
        return self.means - self.sds * special.ndtri_exp(self.log_tails + log_chances)


@dataclass(frozen=True)
class TruncatedPrediction:
    """Its methods are those of `Prediction`, which serves the rows that entered at the start."""

    draws: Draws
    entry: Floats  # (row,), in the user's units

    @cached_property
    def _plain(self) -> Prediction:
        return Prediction(self.draws)

    @property
    def _transformation(self) -> Transformation:
        return self.draws.marginals[0][0]

    @cached_property
    def _late(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.isfinite(self._transformation.limit(self.entry)))

    @cached_property
    def _normals(self) -> TruncatedNormals:
        own = self.draws.marginals[0][1].at(self._late)
        factors, shares = (each[:, None] for each in own.standard.as_normals)
        means, sds, weights = (
            each.reshape(len(each), -1, len(self._late))
            for each in np.broadcast_arrays(
                own.means[:, :, None],
                own.scales[:, :, None] * factors,
                own.weights[:, :, None] * shares,
            )
        )
        log_tails = special.log_ndtr(
            (means - self._transformation.limit(self.entry[self._late])) / sds
        )
        with np.errstate(divide="ignore"):
            weights = special.softmax(np.log(weights) + log_tails, axis=1)
        return TruncatedNormals(means, sds, log_tails, weights)

    def _averaged(self, values: Floats, rows: NDArray[np.intp] | slice = slice(None)) -> Floats:
        by_draw = np.einsum("dcr,dcr->dr", self._normals.weights[..., rows], values)
        return np.einsum("d,dr->r", self.draws.weights, by_draw)

    def moments(self) -> tuple[Floats, Floats]:
        mean, variance = self._plain.moments()
        if len(self._late):
            nodes, weights = special.roots_hermitenorm(N_NODES)
            start, sums = self.entry[self._late], np.zeros((2, len(self._late)))
            for level, weight in zip(special.log_ndtr(nodes), weights / weights.sum(), strict=True):
                excess = self._transformation.values(self._normals.exceeded_with(level)) - start
                sums += weight * np.array([self._averaged(excess), self._averaged(excess**2)])
            mean[self._late, 0] = start + sums[0]
            variance[self._late, 0] = np.maximum(sums[1] - sums[0] ** 2, 0)
        return mean, variance

    def covariance(self) -> Floats:
        return self.moments()[1][..., None]

    def _cdf_and_pdf(self, latent: Floats, rows: NDArray[np.intp]) -> tuple[Floats, Floats]:
        own = self._normals
        sds, log_tails = own.sds[..., rows], own.log_tails[..., rows]
        z = (own.means[..., rows] - latent) / sds
        left = np.minimum(special.log_ndtr(z) - log_tails, 0)
        with np.errstate(over="ignore"):
            densities = np.exp(NORMAL.log_pdf(z) - log_tails) / sds
        return self._averaged(-np.expm1(left), rows), self._averaged(densities, rows)

    def quantiles(self, levels: Floats) -> Floats:
        found = self._plain.quantiles(levels)
        for k, level in enumerate(levels if len(self._late) else ()):
            each = self._normals.exceeded_with(np.log1p(-level))
            bracket = self._averaged(each), each.min(axis=(0, 1)), each.max(axis=(0, 1))
            latent = solve_quantile(level, self._cdf_and_pdf, *bracket)
            found[self._late, k, 0] = self._transformation.values(latent)
        return found

    def cdf(self, y: Floats) -> Floats:
        found = self._plain.cdf(y)
        if len(self._late):
            latent = self._transformation.limit(y[self._late, 0])
            found[self._late, 0] = self._cdf_and_pdf(latent, np.arange(len(latent)))[0].clip(0, 1)
        return found

    def probability(self, lower: Floats, upper: Floats) -> Floats:
        return (self.cdf(upper) - self.cdf(lower))[:, 0]

    def logpdf(self, rows: Dataset, from_core: Callable[[], Floats]) -> Floats:
        return self._plain.logpdf(rows, from_core)

    def resampled(self, values: Floats, rng: np.random.Generator) -> Floats:
        """(draw, row, 1) observations, with those of the late rows drawn again."""
        if len(self._late):
            own, shape = self._normals, (len(values), 1, len(self._late))
            picks = (own.weights.cumsum(axis=1)[:, :-1] < rng.random(shape)).sum(1, keepdims=True)
            latent = np.take_along_axis(own.exceeded_with(-rng.exponential(size=shape)), picks, 1)
            values[:, self._late, 0] = self._transformation.values(latent[:, 0])
        return values
