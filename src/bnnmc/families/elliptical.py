"""Gaussian or Student noise with a full covariance, whose size may depend on the inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bnnmc._core.likelihoods import elliptical
from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows
from bnnmc.data.scaling import Scaling
from bnnmc.data.settings import check_flag, check_positive
from bnnmc.data.stored import Saved, require
from bnnmc.families.additive import Additive
from bnnmc.families.boxes import box_probability
from bnnmc.families.covariance import CovariancePrior
from bnnmc.families.mixtures import ScaleMixture
from bnnmc.families.regression import Draws, Noise, Shape
from bnnmc.network.priors import Prior

# The noise's local size is cut off here, for networks that grow without bound far from the data.
LARGEST_LOG_SD = 30


@dataclass(frozen=True)
class GaussianNoise(Noise):
    """Gaussian noise, with a full covariance between outputs that is inferred.

    Parameters
    ----------
    sd : float or sequence of float, optional
        The known noise level instead, in the targets' units: one for all, or one for each output.

    Examples
    --------
    >>> model = bnnmc.BNNRegressor(noise=bnnmc.GaussianNoise(sd=0.1))
    """

    sd: float | Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.sd is None:
            return
        levels = tuple(check_positive("sd", sd) for sd in np.ravel(self.sd).tolist())
        object.__setattr__(self, "sd", levels if np.ndim(self.sd) else levels[0])

    @property
    def _shape(self) -> Shape:
        return Shape()

    def _regression(self, rows: Rows, targets: Scaling, prior: Prior) -> "Elliptical":
        known, n = None, len(targets.scale)
        if self.sd is not None:
            if np.size(self.sd) not in (1, n):
                raise ValueError(f"sd gives {np.size(self.sd)} noise levels for {n} outputs")
            known = np.asarray(self.sd) / targets.scale
            if not np.all((known > 1e-8) & (known < 1e8)):
                raise ValueError(
                    f"sd={self.sd} is not within 1e-8 to 1e8 times the targets' spread"
                )
            known = known.astype(np.float32).astype(np.float64)  # rounded, as the data are
        return Elliptical(targets, CovariancePrior.under(prior, n, known))


@dataclass(frozen=True)
class StudentNoise(Noise):
    """Student's t noise, whose heavy tails discount outliers.

    Parameters
    ----------
    df : float
        The degrees of freedom, above 2.

    Examples
    --------
    >>> model = bnnmc.BNNRegressor(noise=bnnmc.StudentNoise(df=3))
    """

    df: float = 4.0

    def __post_init__(self) -> None:
        if check_positive("df", self.df) <= 2:
            raise ValueError(f"df must be above 2, or the noise has no variance, not {self.df!r}")

    def _regression(self, rows: Rows, targets: Scaling, prior: Prior) -> "Elliptical":
        return Elliptical(targets, CovariancePrior.under(prior, len(targets.scale)), self.df)


@dataclass(frozen=True)
class HeteroscedasticNoise(Noise):
    """Gaussian noise whose size depends on the inputs, through further outputs of the network.

    Examples
    --------
    >>> model = bnnmc.BNNRegressor(noise=bnnmc.HeteroscedasticNoise())
    """

    @property
    def _shape(self) -> Shape:
        return Shape(varying=True)

    def _regression(self, rows: Rows, targets: Scaling, prior: Prior) -> "Elliptical":
        return Elliptical(targets, CovariancePrior.under(prior, len(targets.scale)), 0, True)


@dataclass
class Elliptical(Additive):
    """If heteroscedastic, a second set of outputs gives the log of a factor on each sd."""

    kind = "elliptical"
    targets: Scaling
    noise: CovariancePrior
    df: float = 0  # 0 is Gaussian
    heteroscedastic: bool = False

    @property
    def n_outputs(self) -> int:
        return self.n_targets * (1 + self.heteroscedastic)

    def log_jacobian(self, rows: Rows) -> float:
        """By counts, which rounds less."""
        counts = (rows.weights[:, None] * ~np.isnan(rows.y)).sum(axis=0)
        return -float((counts * np.log(self.targets.scale)).sum())

    def is_conjugate(self, rows: Rows) -> bool:
        uneven = self.heteroscedastic or rows.errors is not None or np.isnan(rows.y).any()
        return not (uneven or self.df)

    def core(self, network: Network, rows: Rows) -> elliptical.Noise:
        if self.is_conjugate(rows):
            return elliptical.PlainNoise(network, self.noise.core(), rows.y, rows.weights)
        errors = None if rows.errors is None else self._error_scales(rows.errors) ** 2
        return elliptical.Noise(network, self.noise.core(), rows.y, rows.weights, errors, self.df)

    def unpack(self, parameters: Floats) -> Floats:
        """(draw, target, target): the scale matrices."""
        return self.noise.core().matrices(np.ascontiguousarray(parameters))

    def named_draws(self, values: Floats, outputs: Floats, shares: Floats) -> dict[str, Floats]:
        """Noise that depends on the inputs is averaged over the rows."""
        factors = self._factors(outputs)
        sizes = np.einsum("dir,djr->dij", factors * shares, factors)
        cutoff = {"noise_cutoff": np.exp(values[:, -1])} if self.free[-1] else {}
        return cutoff | self._named_noise(self.unpack(values) * self._variance_factor, sizes)

    def to_saved(self) -> Saved:
        parts = {"targets": self.targets.to_saved(), "noise": self.noise.to_saved()}
        return parts | {"df": self.df, "heteroscedastic": self.heteroscedastic}

    @classmethod
    def from_saved(cls, saved: Saved, rows: Rows) -> Self:
        n, df = rows.y.shape[1], saved["df"]
        require(df == 0 or 2 < df < np.inf, "noise")
        targets = Scaling.from_saved(saved["targets"], n)
        noise = CovariancePrior.from_saved(saved["noise"], n)
        return cls(targets, noise, df, check_flag("heteroscedastic", saved["heteroscedastic"]))

    @property
    def _variance_factor(self) -> float:
        """The noise's covariance over its scale matrix."""
        return self.df / (self.df - 2) if self.df else 1

    def _error_scales(self, errors: Floats) -> Floats:
        """Student's t takes known errors into its scale matrix, so that they add their variance."""
        return errors / np.sqrt(self._variance_factor)

    def _factors(self, outputs: Floats) -> Floats:
        """On the noise's sds: (draw, target, row or 1)."""
        if not self.heteroscedastic:
            return np.ones((len(outputs), self.n_targets, 1))
        return np.exp(np.clip(outputs[:, self.n_targets :], -LARGEST_LOG_SD, LARGEST_LOG_SD))

    def _noise_covariance(self, draws: Draws) -> Floats:
        factors = self._factors(draws.outputs)
        cov = np.einsum("d,dij,dir,djr->rij", draws.shares, draws.parameters, factors, factors)
        if draws.errors is not None:
            cov = cov + self._error_scales(draws.errors)[:, None] ** 2 * np.eye(self.n_targets)
        return self._variance_factor * cov

    def _noise_variances(self, draws: Draws) -> Floats:
        factors = self._factors(draws.outputs)
        found = np.einsum("d,dii,dir,dir->ri", draws.shares, draws.parameters, factors, factors)
        if draws.errors is not None:
            found = found + self._error_scales(draws.errors) ** 2
        return self._variance_factor * found

    def _marginal(self, draws: Draws, target: int) -> ScaleMixture:
        factors = self._factors(draws.outputs)[:, target].T
        variances = draws.parameters[:, target, target] * factors**2
        if draws.errors is not None:
            variances = variances + self._error_scales(draws.errors)[:, [target]] ** 2
        scales, means = np.sqrt(variances), draws.outputs[:, target].T
        return ScaleMixture(means, scales[0] if len(scales) == 1 else scales, draws.shares, self.df)

    def _noisy_probability(self, draws: Draws, lower: Floats, upper: Floats) -> Floats:
        factors = self._factors(draws.outputs)
        scales = draws.parameters[..., None] * factors[:, None] * factors[:, :, None]
        if draws.errors is not None:
            variances = self._error_scales(draws.errors).T ** 2
            scales = scales + np.eye(self.n_targets)[..., None] * variances
        start, end = self._from_means(draws, lower, upper)
        return box_probability(start, end, scales, draws.shares, self.df)

    def _draw_noise(self, draws: Draws, rng: np.random.Generator) -> Floats:
        shape = draws.outputs.shape[2], len(draws.outputs), self.n_targets
        roots = np.linalg.cholesky(draws.parameters)
        noise = np.einsum("dij,rdj->rdi", roots, rng.standard_normal(shape))
        noise *= self._factors(draws.outputs).transpose(2, 0, 1)
        if draws.errors is not None:
            noise += rng.standard_normal(shape) * self._error_scales(draws.errors)[:, None]
        if self.df:
            noise *= np.sqrt(self.df / rng.chisquare(self.df, shape[:2]))[..., None]
        return noise
