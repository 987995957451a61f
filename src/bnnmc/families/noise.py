"""The settings that `noise=` takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnnmc._core.likelihoods.latent import MAX_COMPONENTS
from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_count, check_positive
from bnnmc.families.distributions.covariance import CovariancePrior
from bnnmc.families.distributions.location_scale import LocationScale
from bnnmc.families.standard import LAPLACE, NORMAL, Student


class Noise:
    def _distribution(self, covariance: CovariancePrior, units: Floats) -> LocationScale:
        """For targets with these sds. A mixture starts as Gaussian, until a pilot run sizes it."""
        return LocationScale(NORMAL, covariance)


@dataclass(frozen=True)
class GaussianNoise(Noise):
    """Gaussian noise, with a full covariance between outputs that is inferred.

    Parameters
    ----------
    sd : float or sequence of float, optional
        The known noise level instead, in the targets' units: one for all, or one for each output.

    See Also
    --------
    MixtureNoise : The kind that is chosen by default.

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

    def _distribution(self, covariance: CovariancePrior, units: Floats) -> LocationScale:
        if self.sd is None:
            return LocationScale(NORMAL, covariance)
        if np.size(self.sd) not in (1, len(units)):
            raise ValueError(f"sd gives {np.size(self.sd)} noise levels for {len(units)} outputs")
        known = np.asarray(self.sd) / units
        if not np.all((known > 1e-8) & (known < 1e8)):
            raise ValueError(f"sd={self.sd} is not within 1e-8 to 1e8 times the targets' spread")
        known = known.astype(np.float32).astype(np.float64)  # rounded, as the data are
        return LocationScale(NORMAL, replace(covariance, known_sd=known))


@dataclass(frozen=True)
class StudentNoise(Noise):
    """Student's t noise, whose heavy tails discount outliers.

    Parameters
    ----------
    df : float
        The degrees of freedom, above 2.

    See Also
    --------
    LaplaceNoise, MixtureNoise : Other noises with heavy tails.

    Notes
    -----
    A known `y_err` adds to its scale.

    Examples
    --------
    >>> model = bnnmc.BNNRegressor(noise=bnnmc.StudentNoise(df=3))
    """

    df: float = 4.0

    def __post_init__(self) -> None:
        if check_positive("df", self.df) <= 2:
            raise ValueError(f"df must be above 2, or the noise has no variance, not {self.df!r}")

    def _distribution(self, covariance: CovariancePrior, units: Floats) -> LocationScale:
        return LocationScale(Student(self.df), covariance)


@dataclass(frozen=True)
class LaplaceNoise(Noise):
    """Laplace noise, independent between outputs. The fit follows the median, not the mean.

    See Also
    --------
    StudentNoise : Also takes `y_err`.

    Examples
    --------
    >>> model = bnnmc.BNNRegressor(noise=bnnmc.LaplaceNoise())
    """

    def _distribution(self, covariance: CovariancePrior, units: Floats) -> LocationScale:
        return LocationScale(LAPLACE, replace(covariance, is_correlated=False))


@dataclass(frozen=True)
class HeteroscedasticNoise(Noise):
    """Gaussian noise whose size depends on the inputs, through further outputs of the network.

    See Also
    --------
    MixtureNoise : Lets the shape change too.

    Examples
    --------
    >>> model = bnnmc.BNNRegressor(noise=bnnmc.HeteroscedasticNoise())
    """

    def _distribution(self, covariance: CovariancePrior, units: Floats) -> LocationScale:
        return LocationScale(NORMAL, covariance, is_heteroscedastic=True)


@dataclass(frozen=True)
class MixtureNoise(Noise):
    """A mixture of normals whose means, sizes and weights depend on the inputs.

    It covers noise that is skewed, heavy-tailed or has several modes. With several outputs, each
    has its own, independent of the others'.

    Parameters
    ----------
    n_components : {2, 3}

    See Also
    --------
    GaussianNoise : Keeps the correlation between outputs.

    Examples
    --------
    >>> model = bnnmc.BNNRegressor(noise=bnnmc.MixtureNoise(n_components=2))
    """

    n_components: int = 3

    def __post_init__(self) -> None:
        check_count("n_components", self.n_components, 2, MAX_COMPONENTS)


@dataclass(frozen=True)
class NoNoise(Noise):
    """Exact results. A small Gaussian error is left, for what the network cannot follow."""


NOISES: dict[str, type[Noise]] = {
    "gaussian": GaussianNoise,
    "student": StudentNoise,
    "heteroscedastic": HeteroscedasticNoise,
    "laplace": LaplaceNoise,
    "mixture": MixtureNoise,
    "none": NoNoise,
}
