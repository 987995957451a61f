"""Feeling along each axis of a user's own density for its scale, a far start's way in, and modes.

Warm-up measures spreads from draws, which gains about a decade a window. This gains any number.
"""

import math

import numpy as np

from bnnmc._core.targets.function import FunctionTarget
from bnnmc.data.checks import Floats

# A scale within this factor of the present one is left for warm-up to refine.
TOLERANCE = 10
# The search goes in factors of this, as far as 1e-24 and 1e24 times the present scale.
FACTOR, MOST_TRIES = 4, 40
# Smaller changes, as a share of the energy, are rounding.
ROUNDING = 1e-12
# A start is far out if one scale's step gains this many nats, and as many more for each coordinate:
# at the tip of a funnel the density does rise with the dimension, and leads away from its mass.
FAR, FAR_FOR_EACH = 1000, 20
MOST_SWEEPS, MOST_DOUBLINGS = 100, 200
# A climb's steps are at most one scale long, so that it stays by its own mode.
CLIMBING_STEPS, LEAST_GAIN = (1, -1, 0.25, -0.25), 0.01
# Chains cross a valley of fewer nats than this unaided.
VALLEY_DEPTH, VALLEY_POINTS = 3, 100


def approach(target: FunctionTarget, start: Floats) -> tuple[Floats, Floats]:
    """A position that warm-up can start from, and the scales there. Most starts are kept."""
    position, scales = start.copy(), np.ones(len(start))
    for _ in range(MOST_SWEEPS):
        before = position.copy()
        for i in range(len(position)):
            axis = _Axis(target, position, i)
            scales[i] = axis.scale(scales[i])
            position[i] += axis.descent(scales[i], FAR + FAR_FOR_EACH * len(position))
        if np.array_equal(position, before):
            break
    return position, scales


def probed_scales(target: FunctionTarget, position: Floats, scales: Floats) -> Floats:
    """`scales`, but for those that are far from the scale along their axis at this position."""
    return np.array([_Axis(target, position, i).scale(scale) for i, scale in enumerate(scales)])


def climb(target: FunctionTarget, start: Floats) -> tuple[Floats, float]:
    """The peak by a position, and a rough log of its mass: its height times its axes' widths."""
    position, scales = start.copy(), np.ones(len(start))
    for _ in range(MOST_SWEEPS):
        before = position.copy()
        for i in range(len(position)):
            axis = _Axis(target, position, i)
            scales[i] = axis.width(scales[i])
            rise, shift = min((axis.rise(k * scales[i]), k * scales[i]) for k in CLIMBING_STEPS)
            position[i] += shift if rise < -LEAST_GAIN else 0
        if np.array_equal(position, before):
            break
    return position, float(np.log(scales).sum() - target.energy_at(position))


def are_apart(target: FunctionTarget, first: Floats, second: Floats) -> bool:
    """Whether a valley lies on the line between two peaks."""
    energies = [target.energy_at(each) for each in np.linspace(first, second, VALLEY_POINTS)]
    return not np.max(energies) < max(energies[0], energies[-1]) + VALLEY_DEPTH


class _Axis:
    """The energy along one coordinate, above that at a position."""

    def __init__(self, target: FunctionTarget, position: Floats, index: int) -> None:
        self._target, self._position, self._index = target, position.copy(), index
        self._origin, self._energy = position[index], target.energy_at(position)

    def scale(self, guess: float) -> float:
        """About the distance over which the energy bends by a nat: a Gaussian's sd."""
        bend = self._bend(guess)
        if TOLERANCE**-2 <= bend <= TOLERANCE**2:
            return guess
        shrinks, distance = bend > 1, guess
        for _ in range(MOST_TRIES):
            distance *= 1 / FACTOR if shrinks else FACTOR
            bend = self._bend(distance)
            if (bend < FACTOR) if shrinks else (bend > 1 / FACTOR):
                return distance if bend < TOLERANCE**2 else distance / FACTOR
        return guess

    def width(self, guess: float) -> float:
        """The scale, more finely: exact for a Gaussian."""
        scale = self.scale(guess)
        return scale / math.sqrt(min(max(self._bend(scale), TOLERANCE**-2), TOLERANCE**2))

    def descent(self, scale: float, least_gain: float) -> float:
        """A shift downhill, doubled while that helps; or 0 if the slope is not that steep."""
        rise, shift = min((self.rise(shift), shift) for shift in (scale, -scale))
        if rise > -least_gain:
            return 0
        for _ in range(MOST_DOUBLINGS):
            further = self.rise(2 * shift)
            if further >= rise:
                break
            rise, shift = further, 2 * shift
        return shift

    def rise(self, shift: float) -> float:
        self._position[self._index] = self._origin + shift
        rise = self._target.energy_at(self._position) - self._energy
        return rise if math.isfinite(rise) else math.inf

    def _bend(self, distance: float) -> float:
        """The second difference; at an edge of the support, the first."""
        low, high = sorted((self.rise(distance), self.rise(-distance)))
        bend = abs(low if high == math.inf else low + high)
        return bend if bend > ROUNDING * abs(self._energy) else 0
