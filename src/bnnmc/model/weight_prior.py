"""A prior laid over one network: groups of weights under scales, in the form the core takes."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.network.prior import DISTANT_BOUND
from bnnmc._core.network.prior import Prior as CorePrior
from bnnmc.data.checks import Floats
from bnnmc.data.stored import Saved, require
from bnnmc.families.scale_priors import draw_log_scale, jeffreys_quantile


def are_near(lower: float, upper: float) -> bool:
    """Whether weights may press on these bounds. Distant ones switch off no move."""
    return lower > -DISTANT_BOUND or upper < DISTANT_BOUND


class Group(NamedTuple):
    """Evenly spaced weights with one prior, whose sd or cut-off is `factor` times a scale."""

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

    @property
    def last(self) -> int:
        return self.first + (self.size - 1) * self.step

    @property
    def has_bounds(self) -> bool:
        return math.isfinite(self.lower) or math.isfinite(self.upper)

    @property
    def has_near_bounds(self) -> bool:
        return are_near(self.lower, self.upper)

    def is_continued_by(self, other: "Group") -> bool:
        return self.step == 1 and self[2:] == other[2:] and self.first + self.size == other.first


class Scale(NamedTuple):
    """Its parent (or 1) times exp(log_median) times |Cauchy|^width: fixed if the width is 0."""

    name: str
    parent: int
    log_median: float
    width: float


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
            else:
                values = _truncated_normal(rng, scale, shape, group)
            weights[:, group.weights] = np.clip(values, group.lower, group.upper)
        return weights


def _truncated_normal(
    rng: np.random.Generator, sds: Floats, shape: tuple[int, int], group: Group
) -> Floats:
    """Only values out of bounds are drawn again, so a distant bound changes no other."""
    values, sds = sds * rng.standard_normal(shape), np.broadcast_to(sds, shape)
    if (is_out := (values < group.lower) | (values > group.upper)).any():
        from scipy.stats import truncnorm

        levels, sds = rng.random(is_out.sum()), sds[is_out]
        values[is_out] = sds * truncnorm.ppf(levels, group.lower / sds, group.upper / sds)
    return values
