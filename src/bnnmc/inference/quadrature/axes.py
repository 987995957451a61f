"""A network's posterior as a density on the unit cube, in as few dimensions as it allows."""

import math
from typing import NamedTuple

import numpy as np

from bnnmc._core.targets.weighing import average_prior
from bnnmc.data.checks import Floats
from bnnmc.families.scale_priors import SCALE_REACH
from bnnmc.inference.points import evaluate_states
from bnnmc.model.model import Model

SCALE_NODES = 256
# How far a weight's axis reaches, in prior sds, if those are fixed or inferred.
FIXED_REACH, INFERRED_REACH = 40.0, 300.0


class Axis(NamedTuple):
    """Even in a state's value; or, given a knee, in asinh(value / knee), like a signed log."""

    position: int
    lower: float
    upper: float
    knee: float = 0

    def values(self, places: Floats) -> Floats:
        start, length = self._span
        even = start + length * places
        return self.knee * np.sinh(even) if self.knee else even

    def log_stretch(self, values: Floats) -> Floats:
        slopes = np.hypot(self.knee, values) if self.knee else np.ones_like(values)
        return np.log(self._span[1] * slopes)

    @property
    def _span(self) -> tuple[float, float]:
        low, high = (math.asinh(e / self.knee) if self.knee else e for e in self[1:3])
        return low, high - low


def count_axes(model: Model) -> tuple[int, int]:
    """For the weights, and for the noise and the scales of weights that are integrated out."""
    n_others = len(_output_scales(model)) + int(model.family.parameters.free.sum())
    return model.n_moved_weights, n_others


class GridAxes:
    """The weights come first. Scales that bear on their prior alone are averaged out of it."""

    def __init__(self, model: Model, n_jobs: int | None) -> None:
        self._model, self._n_jobs = model, n_jobs
        prior, gridded = model.prior, _output_scales(model)
        self._medians = self._log_scales(np.full((1, len(prior.scales)), 0.5))
        self.axes = self._weight_axes()
        self.n_weights = len(self.axes)
        for index in gridded:
            median, reach = self._medians[0, index], SCALE_REACH * prior.scales[index].width
            self.axes.append(Axis(prior.n_weights + index, median - reach, median + reach))
        self.axes += self._noise_axes()
        self._averaged = [k for k in np.flatnonzero(prior.free_scales) if k not in gridded]
        self._nodes = self._scale_nodes()

    def states(self, places: Floats) -> Floats:
        """Whole states from (point, axis) places. Axes left off the end stay at a fixed value."""
        model = self._model
        blank = [np.zeros(model.prior.n_weights), self._medians[0], model.family.parameters.start()]
        states = np.tile(np.concatenate(blank), (len(places), 1))
        for axis, column in zip(self.axes, places.T, strict=False):
            states[:, axis.position] = axis.values(column)
        return states

    def log_density(self, places: Floats) -> Floats:
        """Its integral is the evidence, in standardised units."""
        states = self.states(places)
        logs = np.sum(evaluate_states(self._model, states, self._n_jobs), axis=0)
        logs += sum(axis.log_stretch(states[:, axis.position]) for axis in self.axes)
        if self._averaged:
            logs += self._averaging_correction(states[:, : self.n_weights])
        return np.where(np.isfinite(logs), logs, -np.inf)

    def _averaging_correction(self, weights: Floats) -> Floats:
        """From the joint prior with the scales at their medians to the weights' own."""
        # Cells come in order, so those that differ only in the last axes are adjacent.
        is_new = np.append(True, (weights[1:] != weights[:-1]).any(axis=1))
        distinct, prior = np.ascontiguousarray(weights[is_new]), self._model.prior
        own, given = (
            average_prior(prior.core(), distinct, s) for s in (self._nodes, self._medians)
        )
        at_medians = -sum(math.log(math.pi * prior.scales[k].width) for k in self._averaged)
        with np.errstate(invalid="ignore"):
            return (own - given - at_medians)[np.cumsum(is_new) - 1]

    def _log_scales(self, levels: Floats) -> Floats:
        logs = np.log(np.tan(np.pi / 2 * levels))
        for index, scale in enumerate(self._model.prior.scales):
            logs[:, index] = scale.log_median + scale.width * logs[:, index]
            if scale.parent >= 0:
                logs[:, index] += logs[:, scale.parent]
        return logs

    def _scale_nodes(self) -> Floats:
        from scipy.stats.qmc import Sobol

        levels = np.full((SCALE_NODES, self._medians.shape[1]), 0.5)
        if self._averaged:
            even = Sobol(len(self._averaged), scramble=False).random(SCALE_NODES)
            levels[:, self._averaged] = even + 0.5 / SCALE_NODES
        return self._log_scales(levels)

    def _weight_axes(self) -> list[Axis]:
        prior, axes = self._model.prior, []
        for group in prior.groups:
            knee = group.factor * math.exp(self._medians[0, group.scale])
            lower, upper = group.lower, group.upper
            if not group.jeffreys:
                is_inferred = prior.free_scales[group.scale]
                reach = knee * (INFERRED_REACH if is_inferred else FIXED_REACH)
                lower, upper = max(lower, min(upper, 0) - reach), min(upper, max(lower, 0) + reach)
                knee /= 10 if is_inferred else 1  # an inferred scale puts a spike at zero
            indices = range(prior.n_weights)[group.weights]
            axes += [Axis(index, lower, upper, knee) for index in indices]
        return sorted(axes)[: self._model.n_moved_weights]

    def _noise_axes(self) -> list[Axis]:
        model = self._model
        ends, free = (
            model.family.parameters.ranges(model.rows.y),
            np.flatnonzero(model.family.parameters.free).tolist(),
        )
        return [Axis(model.noise_start + k, *ends[k]) for k in free]


def _output_scales(model: Model) -> list[int]:
    """The inferred scales of weights that are integrated out."""
    prior = model.prior
    used = {group.scale for group in prior.groups if group.first >= model.n_moved_weights}
    return sorted(index for index in used if prior.scales[index].width)
