"""Line searches that find each coordinate's scale, a starting point and modes for `bnnmc.sample`.

Warm-up estimates scales from draws, and so can correct one by only about a factor of ten in each
window. A line search has no such limit.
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
# A start is moved only if a step of one scale gains FAR nats, plus FAR_FOR_EACH a coordinate.
# The second term keeps it out of a funnel's tip, whose density is high but holds little mass.
FAR, FAR_FOR_EACH = 1000, 20
MOST_SWEEPS, MOST_DOUBLINGS = 100, 200
# Steps towards a peak are at most one scale long, so that they do not jump to another mode.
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
    """`scales`, with any that a line search at this position contradicts replaced."""
    return np.array([_Axis(target, position, i).scale(scale) for i, scale in enumerate(scales)])


def climb(target: FunctionTarget, start: Floats) -> tuple[Floats, float]:
    """The local maximum near `start`, and the log of its height times its widths: a rough mass."""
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
    """The energy as a function of one coordinate, relative to its value at a position."""

    def __init__(self, target: FunctionTarget, position: Floats, index: int) -> None:
        self._target, self._position, self._index = target, position.copy(), index
        self._origin, self._energy = position[index], target.energy_at(position)

    def scale(self, guess: float) -> float:
        """Roughly the distance at which the second difference is one nat: a Gaussian's sd."""
        difference = self._difference(guess)
        if TOLERANCE**-2 <= difference <= TOLERANCE**2:
            return guess
        shrinks, distance = difference > 1, guess
        for _ in range(MOST_TRIES):
            distance *= 1 / FACTOR if shrinks else FACTOR
            difference = self._difference(distance)
            if (difference < FACTOR) if shrinks else (difference > 1 / FACTOR):
                return distance if difference < TOLERANCE**2 else distance / FACTOR
        return guess

    def width(self, guess: float) -> float:
        """The scale, more finely: exact for a Gaussian."""
        scale = self.scale(guess)
        return scale / math.sqrt(min(max(self._difference(scale), TOLERANCE**-2), TOLERANCE**2))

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

    def _difference(self, distance: float) -> float:
        """The second difference; at an edge of the support, the first."""
        low, high = sorted((self.rise(distance), self.rise(-distance)))
        difference = abs(low if high == math.inf else low + high)
        return difference if difference > ROUNDING * abs(self._energy) else 0
