"""The prior of the noise's covariance, in standardised units."""

import math
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.likelihoods.covariance import Covariance
from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_flag, check_positive
from bnnmc.data.stored import Saved, require, stored_floats
from bnnmc.families.family import Parameters
from bnnmc.families.scale_priors import SCALE_REACH, draw_log_scale, jeffreys_quantile

STARTING_SD = 0.5
CORRELATION_REACH = 8.0  # of its atanh, which leaves 2e-7 to either end


@dataclass(frozen=True)
class CovariancePrior(Parameters):
    """The parameters are each log sd, the atanh of each partial correlation, and a log cut-off.

    Targets that are not correlated each have a log sd and a log cut-off of their own.
    """

    size: int
    floor: float
    gamma: tuple[float, float]  # each variance's shape and rate
    jeffreys: tuple[float, float, float] | None  # in place of gamma: log cut-off, width, maximum
    known_sd: Floats | None = None  # in place of both
    is_correlated: bool = True

    @property
    def _blocks(self) -> tuple[int, int]:
        """The number of independent blocks of targets, and the size of each."""
        return (1, self.size) if self.is_correlated else (self.size, 1)

    @property
    def free(self) -> NDArray[np.bool_]:
        n_blocks, size = self._blocks
        free = np.full(size * (size + 1) // 2 + 1, self.known_sd is None)
        free[-1] &= self.jeffreys is not None and self.jeffreys[1] > 0
        return np.tile(free, n_blocks)

    def core(self) -> Covariance:
        """That of one block."""
        size = self._blocks[1]
        if self.known_sd is not None:
            return Covariance(size, 0)
        return Covariance(size, self.floor, None if self.jeffreys else self.gamma, self.jeffreys)

    def start(self) -> Floats:
        (n_blocks, size), sd = self._blocks, STARTING_SD
        parameters = np.zeros(len(self.free)).reshape(n_blocks, -1)
        if self.jeffreys:
            parameters[:, -1], _, maximum = self.jeffreys
            sd = min(sd, math.sqrt(maximum / 2))
        sds = sd if self.known_sd is None else self.known_sd.reshape(n_blocks, size)
        parameters[:, :size] = np.log(sds)
        return parameters.ravel()

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        (n_blocks, size), drawn = self._blocks, np.tile(self.start(), (n, 1))
        if self.known_sd is not None:
            return drawn
        blocks = drawn.reshape(n * n_blocks, -1)
        if self.jeffreys:
            log_cutoff, width, maximum = self.jeffreys
            blocks[:, -1] = draw_log_scale(rng, log_cutoff, width, len(blocks))
            levels = rng.random((len(blocks), size))
            variances = jeffreys_quantile(levels, np.exp(blocks[:, -1:]), 0, maximum)
        else:
            variances = rng.gamma(self.gamma[0], 1 / self.gamma[1], (len(blocks), size))
        blocks[:, :size] = np.log(variances) / 2
        shapes = (size - np.tril_indices(size, -1)[1]) / 2
        partial_correlations = 2 * rng.beta(shapes, shapes, (len(blocks), len(shapes))) - 1
        blocks[:, size:-1] = np.arctanh(partial_correlations)
        return drawn

    def ranges(self, y: Floats) -> Floats:
        (n_blocks, size), largest_sd = self._blocks, 10 * max(1.0, float(np.nanmax(np.abs(y))))
        if self.jeffreys:
            largest_sd = math.sqrt(self.jeffreys[2])
        ends = np.tile([-CORRELATION_REACH, CORRELATION_REACH], (len(self.free) // n_blocks, 1))
        ends[:size] = math.log(min(self.floor, largest_sd)) - 6, np.log(largest_sd)
        ends[-1] = self.start()[-1] + np.array([-SCALE_REACH, SCALE_REACH])
        return np.tile(ends, (n_blocks, 1))

    def unpack(self, values: Floats) -> Floats:
        """(draw, target, target): the scale matrices."""
        blocks = np.ascontiguousarray(values).reshape(len(values) * self._blocks[0], -1)
        matrices = self.core().matrices(blocks)
        if self.is_correlated:
            return matrices
        return matrices.reshape(len(values), 1, self.size) * np.eye(self.size)

    def named_draws(self, values: Floats) -> dict[str, Floats]:
        cutoffs = values[:, -1] if self.is_correlated else values[:, 1::2]
        return {"noise_cutoff": np.exp(cutoffs)} if self.free[-1] else {}

    def to_saved(self) -> Saved:
        return asdict(self)

    @classmethod
    def from_saved(cls, saved: Saved, size: int) -> "CovariancePrior":
        noise = cls(**saved)
        require(type(noise.size) is int and noise.size == size, "noise")
        check_flag("is_correlated", noise.is_correlated)
        log_cutoff, width, maximum = (0, 0, 1) if noise.jeffreys is None else noise.jeffreys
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
