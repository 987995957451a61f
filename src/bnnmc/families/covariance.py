"""The prior of the noise's covariance, in standardised units."""

import math
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.likelihoods.covariance import Covariance
from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_positive
from bnnmc.data.stored import Saved, require, stored_floats
from bnnmc.network.priors import HYPERPRIOR, Prior
from bnnmc.network.weight_prior import SCALE_REACH, draw_log_scale, jeffreys_quantile

# Inferred noise never falls below this share of a target's spread, which keeps it factorable.
NOISE_FLOOR = 1e-4
# Each variance is Gamma(shape, rate): a half-normal sd. Unlike a log-uniform prior, it gives
# little mass to the tiny noise at which a wide network interpolates a few rows.
VARIANCE_PRIOR = (0.5, 0.5)
STARTING_SD = 0.5
CORRELATION_REACH = 8.0  # of its atanh, which leaves 2e-7 to either end


@dataclass(frozen=True)
class CovariancePrior:
    """The parameters are each log sd, the atanh of each partial correlation, and a log cut-off."""

    size: int
    floor: float
    gamma: tuple[float, float]
    jeffreys: tuple[float, float, float] | None  # in place of gamma: log cut-off, width, maximum
    known_sd: Floats | None = None  # in place of both

    @classmethod
    def under(cls, prior: Prior, size: int, known_sd: Floats | None = None) -> "CovariancePrior":
        return cls(size, NOISE_FLOOR, VARIANCE_PRIOR, prior._noise_terms(HYPERPRIOR), known_sd)

    @property
    def free(self) -> NDArray[np.bool_]:
        free = np.full(self.size * (self.size + 1) // 2 + 1, self.known_sd is None)
        free[-1] &= self.jeffreys is not None and self.jeffreys[1] > 0
        return free

    def core(self) -> Covariance:
        if self.known_sd is not None:
            return Covariance(self.size, 0)
        return Covariance(
            self.size, self.floor, None if self.jeffreys else self.gamma, self.jeffreys
        )

    def start(self) -> Floats:
        parameters, sd = np.zeros(len(self.free)), STARTING_SD
        if self.jeffreys:
            parameters[-1], _, maximum = self.jeffreys
            sd = min(sd, math.sqrt(maximum / 2))
        parameters[: self.size] = np.log(sd if self.known_sd is None else self.known_sd)
        return parameters

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        parameters, size = np.tile(self.start(), (n, 1)), self.size
        if self.known_sd is not None:
            return parameters
        if self.jeffreys:
            log_cutoff, width, maximum = self.jeffreys
            parameters[:, -1] = draw_log_scale(rng, log_cutoff, width, n)
            cutoff = np.exp(parameters[:, -1:])
            variances = jeffreys_quantile(rng.random((n, size)), cutoff, 0, maximum)
        else:
            variances = rng.gamma(self.gamma[0], 1 / self.gamma[1], (n, size))
        parameters[:, :size] = np.log(variances) / 2
        shapes = (size - np.tril_indices(size, -1)[1]) / 2
        parameters[:, size:-1] = np.arctanh(2 * rng.beta(shapes, shapes, (n, len(shapes))) - 1)
        return parameters

    def ranges(self, targets: Floats) -> Floats:
        """(parameter, 2): ends between which the posterior is all but sure to lie."""
        largest_sd = 10 * max(1.0, float(np.nanmax(np.abs(targets))))
        if self.jeffreys:
            largest_sd = math.sqrt(self.jeffreys[2])
        ends = np.tile([-CORRELATION_REACH, CORRELATION_REACH], (len(self.free), 1))
        ends[: self.size] = math.log(min(self.floor, largest_sd)) - 6, np.log(largest_sd)
        ends[-1] = self.start()[-1] + np.array([-SCALE_REACH, SCALE_REACH])
        return ends

    def to_saved(self) -> Saved:
        return asdict(self)

    @classmethod
    def from_saved(cls, saved: Saved, size: int) -> "CovariancePrior":
        noise = cls(**saved)
        require(type(noise.size) is int and noise.size == size, "noise")
        log_cutoff, width, maximum = noise.jeffreys or (0, 0, 1)
        for value in (
            noise.floor,
            noise.gamma[0],
            noise.gamma[1],
            maximum,
            math.exp(log_cutoff - width),
        ):
            check_positive("a constant of the noise's prior", value)
        if noise.known_sd is not None:
            stored_floats(noise.known_sd, (size,), "noise", 0)
        return noise
