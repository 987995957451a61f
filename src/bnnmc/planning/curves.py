"""Box-Cox curves for a target: the slope dy/dz is a power of its distance from each bound.

A power of 0 is a straight line, 1/2 suits Poisson counts, 2/3 a gamma, and 1 is the logarithm.
"""

import math
from typing import NamedTuple

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.families.curve import Curve
from bnnmc.families.outcome import Outcome
from bnnmc.planning.defaults import Transformations
from bnnmc.planning.values import Values

# Knots that differ by less than this share of their size are one.
SAME_KNOT = 1e-12
# A power is followed by chords, whose ends are this ratio apart if no more than these are needed.
CHORD_RATIO, MOST_CHORDS = 5, 5
# Across one measurement error the slope changes by at most a tenth, in all but a tenth of the
# rows. The error is then nearly normal on the latent scale too.
ERRORS_IN_OFFSET, ERRORS_QUANTILE = 10, 0.9
CURVED_SHARE = 0.995  # of the values, at least, lie where the curve is not yet straight


class Shape(NamedTuple):
    """The default is straight."""

    powers: tuple[float, float] = (0.0, 0.0)  # from the lower, and from the upper, bound
    offset: float = 0.0  # added to the distance, as a share of its median
    reach: float = 1.0  # it is straight from this many times the furthest distance

    @property
    def is_curved(self) -> bool:
        return any(self.powers)


def whole_curve(shape: Shape, outcome: Outcome, values: Values, defaults: Transformations) -> Curve:
    """Extended to each bound that no value lies on, by a piece that keeps predictions off it."""
    knots, slopes = _within_data(shape, outcome, values)
    has_steps = outcome.step is not None and outcome.inclusive
    for bound, nearest in zip(outcome._bounds, (values.y.min(), values.y.max()), strict=True):
        if not has_steps and np.isfinite(bound) and bound != nearest:
            if not shape.is_curved and (halfway := nearest / 2 + bound / 2) != bound:
                nearest = halfway
            slope = np.interp(nearest, knots, slopes)
            inner = (knots < nearest) == (nearest < bound)
            knots = np.append(knots[inner], [nearest, bound])
            slopes = np.append(
                slopes[inner], [slope, slope * defaults.unreached_slope * outcome.inclusive]
            )
            order = np.argsort(knots)
            knots, slopes = knots[order], slopes[order]
    is_apart = (np.diff(knots, prepend=-np.inf) > SAME_KNOT * np.abs(knots)) | (slopes == 0)
    is_apart[1:] |= slopes[:-1] == 0
    knots, slopes = knots[is_apart], slopes[is_apart]
    changes = np.diff(slopes, prepend=slopes[0], append=slopes[-1]) != 0
    if not (kept := changes[:-1] | changes[1:]).any():
        return Curve.straight(0.0, 1.0)
    return Curve(knots[kept], slopes[kept], float(knots[kept & (slopes > 0)][0]))


def _within_data(shape: Shape, outcome: Outcome, values: Values) -> tuple[Floats, Floats]:
    """Knots in order, and the slopes there."""
    if not shape.is_curved:
        return np.zeros(1), np.ones(1)
    is_used = np.array(shape.powers) > 0
    bounds, signs, powers = np.array([outcome._bounds, [1, -1], shape.powers])[:, is_used]
    room = np.ptp(outcome._bounds) / len(bounds)
    knots, sides = [], []
    for bound, sign, power in zip(bounds, signs, powers, strict=True):
        distances = np.abs(values.y - bound)
        inside = distances > 0
        typical = np.quantile(
            distances[inside], 0.5, weights=values.weights[inside], method="inverted_cdf"
        )
        nearest = max(distances.min(), (outcome.step or 0) / 2 * outcome.inclusive)
        blur = np.quantile(ERRORS_IN_OFFSET * values.errors - distances, ERRORS_QUANTILE)
        # A value on the bound itself needs a slope there.
        offset = max(shape.offset * typical, blur, 0 if nearest else distances[inside].min())
        furthest = max(shape.reach * distances.max(), np.quantile(distances, CURVED_SHARE))
        furthest = max(min(furthest, room), nearest)
        ratio = (furthest + offset) / (nearest + offset)
        n_chords = min(math.ceil(math.log(ratio, CHORD_RATIO)), MOST_CHORDS)
        places = np.geomspace(nearest + offset, furthest + offset, 1 + max(1, n_chords)) - offset
        is_exact = power == len(bounds) == 1  # the slope of a logarithm is one chord
        places = np.array([nearest, *([] if is_exact else places[1:-1]), furthest])
        knots.append(bound + sign * places)
        sides.append((bound, power, offset, typical))
    found = np.unique(np.concatenate(knots))
    slopes = [((np.abs(found - b) + o) / (typical + o)) ** p for b, p, o, typical in sides]
    return found, np.prod(slopes, axis=0)
