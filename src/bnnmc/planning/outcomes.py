"""Reads a target's outcome from its training values: steps, bounds and point masses."""

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.scaling import Scaling
from bnnmc.families.outcome import REAL, STEP_TOLERANCE, Outcome
from bnnmc.planning.defaults import Outcomes
from bnnmc.planning.values import Values

# Two different exact values may be only a floor and a cap.
FEWEST_EXACT = 3


def read_outcome(given: Values, defaults: Outcomes) -> tuple[Outcome, Outcome]:
    """The outcome that the values show for certain, and the one with the bounds they suggest."""
    observed = given.observed
    # An interval's upper end stands for it: that is on any step, and a lower end of 0 is no zero.
    ends = np.where(observed.is_bracketed, observed.trimmed.upper, observed.y)
    values, index = np.unique(ends, return_inverse=True)
    counts = np.bincount(index, given.weights * ~observed.is_interval).astype(float)
    if given.weights.sum() < defaults.fewest_rows or len(values) < 2:
        return REAL, REAL
    least, greatest = float(values[0]), float(values[-1])
    # An interval that reaches outwards shows that the truth may go on beyond the end.
    open_below = (observed.lower[index == 0] < least).any()
    open_above = (observed.upper[index == len(values) - 1] > greatest).any()
    zero = 0.0 if least > 0 or (least == 0 and not open_below) else None
    zero = None if (observed.y < 0).any() else zero

    # The edges of bins are evenly spaced whatever lies in them.
    shows_steps = not observed.is_bracketed.any() or np.count_nonzero(counts) >= FEWEST_EXACT
    if shows_steps and (step := _step(values, counts, defaults)):
        is_rating = (
            least == 1
            and greatest in defaults.rating_tops
            and counts[-1] >= defaults.rows_for_each_step
        )
        is_rating |= len(values) == 2 and counts.min() >= defaults.fewest_in_mass
        lower = (
            least if (is_rating or _ends_abruptly(counts, defaults)) and not open_below else zero
        )
        upper = (
            greatest
            if (is_rating or _ends_abruptly(counts[::-1], defaults)) and not open_above
            else None
        )
        if Outcome(lower if lower is not None else upper, step=step)._is_on_step(values).all():
            return (Outcome(lower, upper, step),) * 2

    rows = np.bincount(index).astype(float)
    whole = next((w for w in defaults.wholes if 1 - defaults.near_whole < greatest / w <= 1), None)
    whole = None if zero is None or (open_above and whole == greatest) else whole
    lower = least if _is_point_mass(counts, rows, least == 0, defaults) and not open_below else None
    upper = (
        greatest
        if _is_point_mass(counts[::-1], rows[::-1], greatest in (0, whole), defaults)
        and not open_above
        else None
    )
    if (
        lower is None
        and zero is not None
        and 0 < least < defaults.far_from_zero * _spread(given)
        and given.weights.sum() >= defaults.fewest_positive
    ):
        lower = 0.0
    likely = zero if lower is None else lower, whole if upper is None else upper
    return _between(lower, upper, values), _between(*likely, values)


def _spread(given: Values) -> float:
    return float(Scaling.of(given.y[:, None], given.weights).scale[0])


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


def _ends_abruptly(counts: Floats, defaults: Outcomes) -> bool:
    """Whether the frequencies, extrapolated past the first value, would put several rows there."""
    return (
        counts[0] >= defaults.fewest_in_mass
        and counts[0] ** 2 >= defaults.fewest_in_mass * counts[: 1 + defaults.neighbours].max()
    )


def _is_point_mass(counts: Floats, rows: Floats, is_natural: bool, defaults: Outcomes) -> bool:
    """Whether the first value is one. At a natural bound such as 0, two rows are proof enough."""
    if is_natural and counts[0] >= 2 * counts[1 : 1 + defaults.neighbours].min() and rows[0] >= 2:
        return True
    is_large = counts[0] >= max(
        defaults.fewest_in_mass, defaults.mass_ratio * counts[1 : 1 + defaults.neighbours].max()
    )
    return bool(is_large and rows[0] >= defaults.mass_ratio)
