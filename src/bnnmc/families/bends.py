"""The warps that a target may be given: logarithms of the distance from its bounds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.families.outcome import Outcome
from bnnmc.families.warp import Warp

# A warp is log(distance from the bound + offset), with offsets in typical distances. Or it is the
# plain logarithm up to one of these quantiles of the distance, and straight from there on.
OFFSETS, KNEES = (0, 0.03, 0.1, 0.3, 1, 3), (0.1, 0.3, 0.6)
# The curve goes on to this many times the furthest distance, or more if values are censored.
REACH, CENSORED_REACH = 2, 10
# Next to an inclusive bound that no row is on, the slope falls to this share instead of to zero.
UNREACHED_SLOPE = 0.01
# A straight warp stays so for this share of the way from the nearest value to a bound.
STRAIGHT_SHARE = 0.5
# Knots that differ by less than this share of their size are one.
SAME_KNOT = 1e-12


class Bend(NamedTuple):
    """A warp within the range of the data. The default is straight."""

    sides: tuple[bool, bool] = (False, False)  # towards the lower bound, and towards the upper
    knots: tuple[float, ...] = (0.0,)
    slopes: tuple[float, ...] = (1.0,)
    has_knee: bool = False


@dataclass(frozen=True)
class Values:
    """One target's, without those that are missing."""

    y: Floats
    censored: Floats | None
    weights: Floats

    @classmethod
    def of(cls, y: Floats, censored: Floats | None, weights: Floats) -> "Values":
        known = ~np.isnan(y)
        return cls(y[known], None if censored is None else censored[known], weights[known])

    def take(self, index: NDArray[np.intp]) -> "Values":
        censored = None if self.censored is None else self.censored[index]
        return Values(self.y[index], censored, self.weights[index])

    @property
    def is_censored(self) -> bool:
        return self.censored is not None and bool(self.censored.any())


def possible_bends(outcome: Outcome, values: Values) -> Iterator[Bend]:
    yield Bend()
    least, greatest = outcome._bounds
    for sides in (True, False), (False, True), (True, True):
        bounds, signs = np.array([[least, greatest], [1, -1]])[:, list(sides)]
        distances = np.abs(values.y[:, None] - bounds).min(axis=1)
        if np.isinf(bounds).any() or not (inside := distances > 0).any():
            continue
        typical, *knees = np.quantile(
            distances[inside], [0.5, *KNEES], weights=values.weights[inside], method="inverted_cdf"
        )
        reach = CENSORED_REACH if values.is_censored else REACH
        furthest = min(reach * distances.max(), (greatest - least) / len(bounds))
        nearest = max(distances.min(), (outcome.step or 0) / 2)
        for offset, end in [(o * typical, furthest) for o in OFFSETS] + [(0, k) for k in knees]:
            # Only a bound that no exact value lies on can have the plain logarithm.
            if nearest + offset > 0 and nearest < end:
                knots = (bounds[:, None] + signs[:, None] * [nearest, end]).ravel()
                slopes = np.tile([nearest + offset, end + offset], len(bounds)) / (typical + offset)
                order = np.argsort(knots)
                yield Bend(sides, tuple(knots[order]), tuple(slopes[order]), end < furthest)


def whole_warp(bend: Bend, outcome: Outcome, values: Values) -> Warp:
    """With a piece before each bound that no value lies on, which keeps predictions off it."""
    knots, slopes = np.array(bend.knots), np.array(bend.slopes)
    for bound, nearest in zip(outcome._bounds, (values.y.min(), values.y.max()), strict=True):
        if outcome.step is None and np.isfinite(bound) and bound != nearest:
            nearest += (bound - nearest) * (not any(bend.sides)) * STRAIGHT_SHARE
            slope = np.interp(nearest, bend.knots, bend.slopes)
            inner = (knots < nearest) == (nearest < bound)
            knots = np.append(knots[inner], [nearest, bound])
            slopes = np.append(slopes[inner], [slope, slope * UNREACHED_SLOPE * outcome.inclusive])
    order = np.argsort(knots)
    knots, slopes = knots[order], slopes[order]
    is_apart = (np.diff(knots, prepend=-np.inf) > SAME_KNOT * np.abs(knots)) | (slopes == 0)
    is_apart[1:] |= slopes[:-1] == 0
    knots, slopes = knots[is_apart], slopes[is_apart]
    changes = np.diff(slopes, prepend=slopes[0], append=slopes[-1]) != 0
    if not (kept := changes[:-1] | changes[1:]).any():
        return Warp.straight(0.0, 1.0)
    return Warp(knots[kept], slopes[kept], float(knots[kept & (slopes > 0)][0]))
