"""Reads a target's outcome from its training values: steps, bounds and point masses."""

import math

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.data.scaling import Scaling
from bnnmc.families.outcome import REAL, STEP_TOLERANCE, Outcome
from bnnmc.planning.defaults import Outcomes
from bnnmc.planning.values import Values

# Two different exact values may be only a floor and a cap.
FEWEST_EXACT = 3
# Fewer values, such as 1, 2 and 4, are in a constant ratio by chance.
FEWEST_DILUTIONS = 4
# The usual ends of ratings that start at 1, and of proportions and percentages.
RATING_TOPS, WHOLES = (5, 7, 10), (1, 100)


def read_outcome(given: Values, defaults: Outcomes) -> tuple[Outcome, Outcome]:
    """The outcome that the values show for certain, and the one with the bounds they suggest."""
    observed = given.observed
    # An interval's upper end stands for it: that is on any step, and a lower end of 0 is no zero.
    ends = np.where(observed.is_bracketed, observed.trimmed.upper, observed.y)
    values, index = np.unique(ends, return_inverse=True)
    counts = np.bincount(index, given.weights * ~observed.is_interval).astype(float)
    if len(values) < 2:
        return REAL, REAL
    least, greatest = float(values[0]), float(values[-1])
    # An interval that reaches outwards shows that the truth may go on beyond the end.
    open_below = (observed.lower[index == 0] < least).any()
    open_above = (observed.upper[index == len(values) - 1] > greatest).any()
    zero = 0.0 if least > 0 or (least == 0 and not open_below) else None
    zero = None if (observed.y < 0).any() else zero

    # The edges of bins are evenly spaced whatever lies in them.
    shows_steps = not observed.is_bracketed.any() or np.count_nonzero(counts) >= FEWEST_EXACT
    spread = Scaling.of(given.y[:, None], given.weights)

    def stops_rows(edge: float) -> bool:
        """Whether a normal with the values' mean and sd would have put several rows beyond it."""
        beyond = special.ndtr(-abs(spread.standardize(np.array(edge)).item()))
        return bool(beyond * given.weights.sum() >= defaults.rows_beyond)

    if shows_steps and (dilutions := _geometric_steps(values, given.weights.sum(), defaults)):
        return dilutions, dilutions
    if shows_steps and (step := _step(values, counts, defaults)):
        is_rating = least == 1 and greatest in RATING_TOPS
        is_rating &= counts[-1] >= defaults.rows_for_each_step
        is_rating |= len(values) == 2 and counts.min() >= defaults.fewest_in_mass
        has_floor, has_cap = (
            (is_rating or (stops_rows(edge) and count >= defaults.fewest_in_mass)) and not is_open
            for edge, count, is_open in [
                (least - step / 2, counts[0], open_below),
                (greatest + step / 2, counts[-1], open_above),
            ]
        )
        lower, upper = least if has_floor else zero, greatest if has_cap else None
        if Outcome(lower if lower is not None else upper, step=step)._is_on_step(values).all():
            return (Outcome(lower, upper, step),) * 2

    rows = np.bincount(index).astype(float)
    whole = next((w for w in WHOLES if 1 - defaults.near_whole < greatest / w <= 1), None)
    whole = None if zero is None or (open_above and whole == greatest) else whole
    lower = upper = None
    if _is_point_mass(counts, rows, least == 0, defaults) and not open_below:
        lower = least
    elif zero is not None and least < defaults.far_from_zero * spread.scale[0]:
        lower = zero if least > 0 or stops_rows(zero) else None
    is_natural = greatest in (0, whole)
    if _is_point_mass(counts[::-1], rows[::-1], is_natural, defaults) and not open_above:
        upper = greatest
    elif whole is not None and stops_rows(whole):
        upper = whole
    likely = zero if lower is None else lower, whole if upper is None else upper
    return _between(lower, upper, values), _between(*likely, values)


def _between(lower: float | None, upper: float | None, values: Floats) -> Outcome:
    """Bounds are inclusive if a value is on either."""
    is_reached = lower == values[0] or upper == values[-1]
    return Outcome(lower, upper, inclusive=bool(is_reached) or lower is upper is None)


def _step(values: Floats, counts: Floats, defaults: Outcomes) -> float | None:
    gap, span = np.diff(values).min(), values[-1] - values[0]
    if span <= (
        defaults.most_steps + 0.5
    ) * gap and counts.sum() >= defaults.rows_for_each_step * len(values):
        step = float(f"{span / round(span / gap):.12g}")
        steps = (values - values[0]) / step
        if np.abs(steps - np.round(steps)).max() < STEP_TOLERANCE / 2:
            return step
    typical = values[np.searchsorted(counts.cumsum(), counts.sum() / 2)]
    repeats = 0 < np.count_nonzero(counts) <= defaults.distinct_share * counts.sum()
    is_count = (
        repeats and values[0] >= 0 and typical < defaults.largest_count and values[-1] < 2**40
    )
    return 1.0 if is_count and not (values % 1).any() else None


def _geometric_steps(values: Floats, n_rows: float, defaults: Outcomes) -> Outcome | None:
    """A series of dilutions by a whole ratio, most of whose steps have been read."""
    is_repeated = FEWEST_DILUTIONS <= len(values) <= n_rows / defaults.rows_for_each_step
    if values[0] <= 0 or not is_repeated:
        return None
    ratio = round(float(np.median(values[1:] / values[:-1])))
    if ratio < 2:
        return None
    # The greatest value is the one that is written most exactly.
    steps = math.log(values[-1], ratio)
    is_power = abs(steps - round(steps)) < STEP_TOLERANCE
    found = Outcome(step=1 if is_power else float(values[-1]), ratio=ratio)
    is_regular = np.diff(np.round(found._steps_to(values))).min() == 1
    return found if is_regular and found._is_on_step(values).all() else None


def _is_point_mass(counts: Floats, rows: Floats, is_natural: bool, defaults: Outcomes) -> bool:
    """Whether the first value is one. At a natural bound such as 0, two rows are proof enough."""
    if is_natural and counts[0] >= 2 * counts[1 : 1 + defaults.neighbours].min() and rows[0] >= 2:
        return True
    is_large = counts[0] >= max(
        defaults.fewest_in_mass, defaults.mass_ratio * counts[1 : 1 + defaults.neighbours].max()
    )
    return bool(is_large and rows[0] >= defaults.mass_ratio)
