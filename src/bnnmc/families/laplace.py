"""Laplace noise, under which a fit follows the median."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.likelihoods import laplace
from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows
from bnnmc.data.scaling import Scaling
from bnnmc.data.stored import Saved
from bnnmc.families.additive import Additive
from bnnmc.families.boxes import mirrored
from bnnmc.families.covariance import CovariancePrior
from bnnmc.families.mixtures import solve_quantile
from bnnmc.families.regression import Draws, Noise
from bnnmc.network.priors import Prior


@dataclass(frozen=True)
class LaplaceNoise(Noise):
    """Laplace noise, independent between outputs. The fit follows the median, not the mean.

    Examples
    --------
    >>> model = bnnmc.BNNRegressor(noise=bnnmc.LaplaceNoise())
    """

    def _regression(self, rows: Rows, targets: Scaling, prior: Prior) -> "Laplace":
        _refuse_errors(rows.errors)
        return Laplace(targets, CovariancePrior.under(prior, 1))


@dataclass
class Laplace(Additive):
    """Each target has the parameters of `noise` to itself."""

    kind = "laplace"
    targets: Scaling
    noise: CovariancePrior

    def core(self, network: Network, rows: Rows) -> laplace.Laplace:
        _refuse_errors(rows.errors)
        return laplace.Laplace(network, self.noise.core(), rows.y, rows.weights)

    @property
    def free(self) -> NDArray[np.bool_]:
        return np.tile(self.noise.free, self.n_targets)

    def start(self) -> Floats:
        return np.tile(self.noise.start(), self.n_targets)

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        return self.noise.draw(rng, n * self.n_targets).reshape(n, -1)

    def ranges(self, rows: Rows) -> Floats:
        return np.tile(self.noise.ranges(rows.y), (self.n_targets, 1))

    def unpack(self, parameters: Floats) -> Floats:
        """(draw, target): the variances."""
        variances = self.noise.core().matrices(np.ascontiguousarray(parameters).reshape(-1, 2))
        return variances.reshape(-1, self.n_targets)

    def named_draws(self, values: Floats, outputs: Floats, shares: Floats) -> dict[str, Floats]:
        cutoffs = {"noise_cutoff": np.exp(values[:, 1::2])} if self.free[-1] else {}
        return cutoffs | self._named_noise(self.unpack(values)[:, None] * np.eye(self.n_targets))

    def to_saved(self) -> Saved:
        return {"targets": self.targets.to_saved(), "noise": self.noise.to_saved()}

    @classmethod
    def from_saved(cls, saved: Saved, rows: Rows) -> Self:
        targets = Scaling.from_saved(saved["targets"], rows.y.shape[1])
        return cls(targets, CovariancePrior.from_saved(saved["noise"], 1))

    def _noise_covariance(self, draws: Draws) -> Floats:
        _refuse_errors(draws.errors)
        return np.diag(np.einsum("d,dk->k", draws.shares, draws.parameters))[None]

    def _marginal(self, draws: Draws, target: int) -> "LaplaceMixture":
        return LaplaceMixture(draws.outputs[:, target].T, _scales(draws)[:, target], draws.shares)

    def _noisy_probability(self, draws: Draws, lower: Floats, upper: Floats) -> Floats:
        far, near = mirrored(*self._from_means(draws, lower, upper))
        scales = _scales(draws)[..., None]
        masses = _standard_cdf(near / scales) - _standard_cdf(far / scales)
        return np.einsum("d,dr->r", draws.shares, masses.prod(axis=1))

    def _draw_noise(self, draws: Draws, rng: np.random.Generator) -> Floats:
        scales = _scales(draws)
        return rng.laplace(0, scales, (draws.outputs.shape[2], *scales.shape))


@dataclass(frozen=True)
class LaplaceMixture:
    """For each row, a mixture with a component for each draw."""

    means: Floats  # (row, draw)
    scales: Floats  # (draw,)
    shares: Floats

    def cdf(self, y: Floats) -> Floats:
        return np.clip(self._cdf_and_pdf(y, np.arange(len(y)))[0], 0, 1)

    def quantiles(self, levels: Floats) -> Floats:
        return np.array([self._quantile(level) for level in levels])

    def _quantile(self, level: float) -> Floats:
        standard = np.copysign(np.log(2 * min(level, 1 - level)), level - 0.5)
        ends = self.means + standard * self.scales
        guess = np.einsum("rd,d->r", ends, self.shares)
        return solve_quantile(level, self._cdf_and_pdf, guess, ends.min(axis=1), ends.max(axis=1))

    def _cdf_and_pdf(self, y: Floats, rows: NDArray[np.intp]) -> tuple[Floats, Floats]:
        z = (y[:, None] - self.means[rows]) / self.scales
        cdf, pdf = _standard_cdf(z), np.exp(-np.abs(z)) / 2 / self.scales
        return np.einsum("rd,d->r", cdf, self.shares), np.einsum("rd,d->r", pdf, self.shares)


def _standard_cdf(z: Floats) -> Floats:
    tail = np.exp(-np.abs(z)) / 2
    return np.where(z < 0, tail, 1 - tail)


def _scales(draws: Draws) -> Floats:
    _refuse_errors(draws.errors)
    return np.sqrt(draws.parameters / 2)


def _refuse_errors(errors: Floats | None) -> None:
    if errors is not None:
        raise ValueError("y_err cannot be added to Laplace noise exactly: use noise='student'")
