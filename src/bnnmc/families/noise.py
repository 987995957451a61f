"""The kinds of noise that a user chooses from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnnmc.data.settings import check_positive


@dataclass(frozen=True)
class GaussianNoise:
    """Gaussian noise, with a full covariance between outputs that is inferred.

    sd: the known noise level instead, in the targets' units: one for all, or one for each output.
    """

    sd: float | Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.sd is None:
            return
        levels = tuple(check_positive("sd", sd) for sd in np.ravel(self.sd).tolist())
        object.__setattr__(self, "sd", levels if np.ndim(self.sd) else levels[0])


@dataclass(frozen=True)
class StudentNoise:
    """Student's t noise with `df` degrees of freedom, whose heavy tails discount outliers."""

    df: float = 4.0

    def __post_init__(self) -> None:
        if check_positive("df", self.df) <= 2:
            raise ValueError(f"df must be above 2, or the noise has no variance, not {self.df!r}")


@dataclass(frozen=True)
class HeteroscedasticNoise:
    """Gaussian noise whose size depends on the inputs, through further outputs of the network."""


Noise = GaussianNoise | StudentNoise | HeteroscedasticNoise
NOISES = {
    "gaussian": GaussianNoise,
    "student": StudentNoise,
    "heteroscedastic": HeteroscedasticNoise,
}
