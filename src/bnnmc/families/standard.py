"""Symmetric distributions with location 0 and scale 1. Each is a scale mixture of normals."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats

# The mixing distribution is summed at this many points, between these of its quantiles.
N_NODES, NODE_LEVELS = 20, np.array([1e-6, 1 - 1e-6])


def mirrored(lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """An interval or its mirror image: the one nearer the lower tail, which keeps its digits."""
    return np.minimum(lower, -upper), np.minimum(upper, -lower)


class Standard(ABC):
    name: ClassVar[str]  # as the core and a model file have it
    df: float = 0

    @property
    def variance(self) -> float:
        return 1.0

    @abstractmethod
    def log_pdf(self, z: Floats) -> Floats: ...

    @abstractmethod
    def cdf(self, z: Floats) -> Floats: ...

    @abstractmethod
    def quantile(self, level: float) -> float: ...

    @abstractmethod
    def draw_sds(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """Factors that turn standard normal draws into draws of this distribution."""

    @property
    @abstractmethod
    def as_normals(self) -> tuple[Floats, Floats]:
        """The sds and weights of normals whose mixture is nearly this distribution."""

    def log_cdf(self, z: Floats) -> Floats:
        return np.log(self.cdf(z))

    def mass(self, lower: Floats, upper: Floats) -> Floats:
        far, near = mirrored(lower, upper)
        return self.cdf(near) - self.cdf(far)

    def _gamma_nodes(self, shape: float, rate: float, power: int) -> tuple[Floats, Floats]:
        """`as_normals`, where the variance is a gamma variable to this power.

        The trapezoid rule on its logarithm converges geometrically. The widest node makes up the
        variance that lies beyond it.
        """
        low, high = special.gammaincinv(shape, NODE_LEVELS)
        gammas = np.geomspace(low, high, N_NODES)[::power]
        weights = special.softmax(shape * np.log(gammas) - gammas)
        variances = (gammas / rate) ** power
        variances[-1] += max(0, self.variance - weights @ variances) / weights[-1]
        return np.sqrt(variances), weights


@dataclass(frozen=True)
class Normal(Standard):
    name = "normal"

    def __str__(self) -> str:
        return "Gaussian"

    def log_pdf(self, z: Floats) -> Floats:
        return -(z * z + np.log(2 * np.pi)) / 2

    def cdf(self, z: Floats) -> Floats:
        return special.ndtr(z)

    def log_cdf(self, z: Floats) -> Floats:
        return special.log_ndtr(z)

    def quantile(self, level: float) -> float:
        return float(special.ndtri(level))

    def draw_sds(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        return np.ones(shape)

    @property
    def as_normals(self) -> tuple[Floats, Floats]:
        return np.ones(1), np.ones(1)


@dataclass(frozen=True)
class Student(Standard):
    name = "student"
    df: float

    def __str__(self) -> str:
        return "Student"

    @property
    def variance(self) -> float:
        return self.df / (self.df - 2)

    def log_pdf(self, z: Floats) -> Floats:
        log_peak = -np.log(self.df) / 2 - special.betaln(0.5, self.df / 2)
        return log_peak - (self.df + 1) / 2 * np.log1p(z * z / self.df)

    def cdf(self, z: Floats) -> Floats:
        return special.stdtr(self.df, z)

    def quantile(self, level: float) -> float:
        return float(special.stdtrit(self.df, level))

    def draw_sds(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        return np.sqrt(self.df / rng.chisquare(self.df, shape))

    @cached_property
    def as_normals(self) -> tuple[Floats, Floats]:
        return self._gamma_nodes(self.df / 2, self.df / 2, power=-1)


@dataclass(frozen=True)
class Laplace(Standard):
    """Its scale is its sd."""

    name = "laplace"

    def __str__(self) -> str:
        return "Laplace"

    def log_pdf(self, z: Floats) -> Floats:
        return -np.sqrt(2) * np.abs(z) - np.log(2) / 2

    def cdf(self, z: Floats) -> Floats:
        tail = np.exp(-np.sqrt(2) * np.abs(z)) / 2
        return np.where(z < 0, tail, 1 - tail)

    def log_cdf(self, z: Floats) -> Floats:
        return np.where(z < 0, np.sqrt(2) * z - np.log(2), np.log(self.cdf(np.abs(z))))

    def quantile(self, level: float) -> float:
        return float(np.copysign(np.log(2 * min(level, 1 - level)), level - 0.5) / np.sqrt(2))

    def draw_sds(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        return np.sqrt(rng.standard_exponential(shape))

    @cached_property
    def as_normals(self) -> tuple[Floats, Floats]:
        return self._gamma_nodes(1, 1, power=1)


NORMAL, LAPLACE = Normal(), Laplace()


def elliptical(df: float) -> Standard:
    """Student's t, or the normal if `df` is 0."""
    return Student(df) if df else NORMAL
