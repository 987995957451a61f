"""A prior laid over one network: groups of weights under scales, in the form the core takes."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.network.prior import Prior as CorePrior
from bnnmc.data.checks import Floats
from bnnmc.data.stored import Saved, require

# A log scale is all but sure to lie within this many widths of its median.
SCALE_REACH = 12.0


class Group(NamedTuple):
    first: int
    size: int
    step: int
    scale: int
    jeffreys: bool
    factor: float
    lower: float
    upper: float

    @property
    def weights(self) -> slice:
        return slice(self.first, self.first + self.size * self.step, self.step)

    def is_continued_by(self, other: "Group") -> bool:
        return self.step == 1 and self[2:] == other[2:] and self.first + self.size == other.first


class Scale(NamedTuple):
    """Its parent (or 1) times exp(log_median) times |Cauchy|^width: fixed if the width is 0."""

    name: str
    parent: int
    log_median: float
    width: float


def draw_log_scale(rng: np.random.Generator, log_median: float, width: float, n: int) -> Floats:
    return log_median + width * np.log(np.abs(rng.standard_cauchy(n)))


def jeffreys_quantile(level: Floats, cutoff: Floats, lower: float, upper: float) -> Floats:
    """Of the density |x| / (x^2 + c^2), under which sign(x) log(1 + x^2 / c^2) is uniform."""
    low, high = (np.copysign(np.log1p((end / cutoff) ** 2), end) for end in (lower, upper))
    flat = low + level * (high - low)
    return np.copysign(cutoff * np.sqrt(np.expm1(np.abs(flat))), flat)


@dataclass(frozen=True)
class WeightPrior:
    n_weights: int
    groups: list[Group]
    scales: list[Scale]

    def core(self) -> CorePrior:
        return CorePrior(self.n_weights, self.groups, [scale[1:] for scale in self.scales])

    def to_saved(self) -> Saved:
        return {"groups": list(map(list, self.groups)), "scales": list(map(list, self.scales))}

    @classmethod
    def from_saved(cls, saved: Saved, n_weights: int) -> "WeightPrior":
        groups, scales = [Group(*g) for g in saved["groups"]], [Scale(*s) for s in saved["scales"]]
        prior, covered = cls(n_weights, groups, scales), np.zeros(n_weights)
        prior.core()  # which checks every index
        for group in groups:
            covered[group.weights] += 1
            require(0 < group.factor < math.inf and group.lower < group.upper, "prior")
        sound = (s.name.split() and abs(s.log_median) < 99 and 0 <= s.width < 99 for s in scales)
        require(all(sound) and (covered == 1).all(), "prior")
        return prior

    @property
    def free_scales(self) -> NDArray[np.bool_]:
        return np.array([scale.width > 0 for scale in self.scales])

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        """(n, weights + log scales) from the prior."""
        log_scales = self._log_scales(rng, n, spread=1)
        return np.hstack([self._weights(rng, np.exp(log_scales)), log_scales])

    def start(self, rng: np.random.Generator, largest: Floats, boosts: Floats) -> Floats:
        """Median scales, and weights from the prior but shrunk to sds of about `largest`.

        Each scale and its weights are then multiplied by its entry in `boosts`.
        """
        log_scales = self._log_scales(rng, 1, spread=0) + np.log(boosts)
        weights = self._weights(rng, np.exp(log_scales))[0]
        for group in self.groups:
            sd = group.factor * math.exp(log_scales[0, group.scale]) / boosts[group.scale]
            values = weights[group.weights]
            if group.jeffreys:
                sd = min(group.upper - group.lower, 100) / 4
                values[:] = np.clip(values, group.lower, group.upper)
            # Shrinking towards the allowed point nearest zero keeps within the bounds.
            anchor = min(max(0, group.lower), group.upper)
            values[:] = anchor + (values - anchor) * np.minimum(1, largest[group.weights] / sd)
        return np.concatenate([weights, log_scales[0]])

    def _log_scales(self, rng: np.random.Generator, n: int, spread: float) -> Floats:
        log_scales = np.empty((n, len(self.scales)))
        for index, scale in enumerate(self.scales):
            log_scales[:, index] = draw_log_scale(rng, scale.log_median, spread * scale.width, n)
            if scale.parent >= 0:
                log_scales[:, index] += log_scales[:, scale.parent]
        return log_scales

    def _weights(self, rng: np.random.Generator, scales: Floats) -> Floats:
        weights = np.empty((len(scales), self.n_weights))
        for group in self.groups:
            scale, shape = group.factor * scales[:, [group.scale]], (len(scales), group.size)
            if group.jeffreys:
                values = jeffreys_quantile(rng.random(shape), scale, group.lower, group.upper)
            elif math.isinf(group.lower) and math.isinf(group.upper):
                values = scale * rng.standard_normal(shape)
            else:
                from scipy.stats import truncnorm

                ends = group.lower / scale, group.upper / scale
                values = scale * truncnorm.ppf(rng.random(shape), *ends)
            weights[:, group.weights] = np.clip(values, group.lower, group.upper)
        return weights
