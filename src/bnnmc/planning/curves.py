"""The candidate curves for a target: straight, or logarithms of the distance from its bounds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bnnmc.families.curve import Curve
from bnnmc.families.outcome import Outcome
from bnnmc.planning.defaults import Transformations
from bnnmc.planning.values import Values

# Knots that differ by less than this share of their size are one.
SAME_KNOT = 1e-12


class Candidate(NamedTuple):
    """A curve within the range of the data. The default is straight."""

    sides: tuple[bool, bool] = (False, False)  # logarithmic from the lower, and the upper, bound
    knots: tuple[float, ...] = (0.0,)
    slopes: tuple[float, ...] = (1.0,)
    has_knee: bool = False


def candidates(outcome: Outcome, values: Values, defaults: Transformations) -> Iterator[Candidate]:
    yield Candidate()
    least, greatest = outcome._bounds
    for sides in (True, False), (False, True), (True, True):
        bounds, signs = np.array([[least, greatest], [1, -1]])[:, list(sides)]
        distances = np.abs(values.y[:, None] - bounds).min(axis=1)
        if np.isinf(bounds).any() or not (inside := distances > 0).any():
            continue
        typical, *knees = np.quantile(
            distances[inside],
            [0.5, *defaults.knees],
            weights=values.weights[inside],
            method="inverted_cdf",
        )
        reach = defaults.censored_reach if values.observed.is_interval.any() else defaults.reach
        furthest = min(reach * distances.max(), (greatest - least) / len(bounds))
        nearest = max(distances.min(), (outcome.step or 0) / 2)
        for offset, end in [(o * typical, furthest) for o in defaults.offsets] + [
            (0, k) for k in knees
        ]:
            # Only a bound that no exact value lies on can have the plain logarithm.
            if nearest + offset > 0 and nearest < end:
                knots = (bounds[:, None] + signs[:, None] * [nearest, end]).ravel()
                slopes = np.tile([nearest + offset, end + offset], len(bounds)) / (typical + offset)
                order = np.argsort(knots)
                yield Candidate(sides, tuple(knots[order]), tuple(slopes[order]), end < furthest)


def whole_curve(
    candidate: Candidate, outcome: Outcome, values: Values, defaults: Transformations
) -> Curve:
    """Extended to each bound that no value lies on, by a piece that keeps predictions off it."""
    knots, slopes = np.array(candidate.knots), np.array(candidate.slopes)
    for bound, nearest in zip(outcome._bounds, (values.y.min(), values.y.max()), strict=True):
        if outcome.step is None and np.isfinite(bound) and bound != nearest:
            nearest += (bound - nearest) * (not any(candidate.sides)) * defaults.straight_share
            slope = np.interp(nearest, candidate.knots, candidate.slopes)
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
