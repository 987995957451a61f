"""Reads a target's outcome from its training values: steps, and bounds that rows pile up on."""

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.scaling import Scaling
from bnnmc.families.bends import Values
from bnnmc.families.outcome import REAL, STEP_TOLERANCE, Outcome

# Fewer rows than this say nothing of what cannot happen.
FEWEST_ROWS = 15
# Evenly spaced values are steps if they span at most this many, with this many rows for each.
MOST_STEPS, ROWS_FOR_EACH_STEP = 20, 3
# Whole numbers are counts if some repeat, and the typical one is small enough for 1 to matter.
DISTINCT_SHARE, LARGEST_COUNT = 0.9, 1000
# An end is a bound if, but for one, this many rows would be expected beyond it.
PILE = 5
# A pile on a continuous target is this many times the rows at each of the values next to it.
PILE_RATIO, NEIGHBOURS = 3, 3
# The usual ends of ratings that start at 1, and of proportions and percentages.
RATING_TOPS, WHOLES = (5, 7, 10), (1, 100)
# A whole is a likely bound only if the values come within this share of it.
NEAR_WHOLE = 0.2
# This many values are not all positive by chance. But zero is of no concern this many sds away.
FEWEST_POSITIVE, FAR_FROM_ZERO = 50, 5


def read_outcome(given: Values) -> tuple[Outcome, Outcome]:
    """What the values show for certain; and that, with the bounds that they only suggest."""
    side = np.zeros(len(given.y)) if given.censored is None else given.censored
    values, index = np.unique(given.y, return_inverse=True)
    counts = np.bincount(index, given.weights * (side == 0)).astype(float)
    if given.weights.sum() < FEWEST_ROWS or len(values) < 2:
        return REAL, REAL
    least, greatest = float(values[0]), float(values[-1])
    # A value that is censored outwards shows that the truth goes on beyond the end.
    open_below, open_above = (
        (side[index == 0] < 0).any(),
        (side[index == len(values) - 1] > 0).any(),
    )
    zero = 0.0 if least > 0 or (least == 0 and not open_below) else None

    if step := _step(values, counts):
        is_rating = least == 1 and greatest in RATING_TOPS and counts[-1] >= ROWS_FOR_EACH_STEP
        is_rating |= len(values) == 2 and counts.min() >= PILE
        lower = least if (is_rating or _ends_abruptly(counts)) and not open_below else zero
        upper = greatest if (is_rating or _ends_abruptly(counts[::-1])) and not open_above else None
        if Outcome(lower if lower is not None else upper, step=step)._is_on_step(values).all():
            return (Outcome(lower, upper, step),) * 2

    rows = np.bincount(index).astype(float)
    whole = next((w for w in WHOLES if 1 - NEAR_WHOLE < greatest / w <= 1), None)
    whole = None if zero is None or (open_above and whole == greatest) else whole
    lower = least if _is_pile(counts, rows, least == 0) and not open_below else None
    upper = (
        greatest
        if _is_pile(counts[::-1], rows[::-1], greatest in (0, whole)) and not open_above
        else None
    )
    if (
        lower is None
        and 0 < least < FAR_FROM_ZERO * _spread(given)
        and given.weights.sum() >= FEWEST_POSITIVE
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


def _step(values: Floats, counts: Floats) -> float | None:
    gap, span = np.diff(values).min(), values[-1] - values[0]
    if span <= (MOST_STEPS + 0.5) * gap and counts.sum() >= ROWS_FOR_EACH_STEP * len(values):
        step = float(f"{span / round(span / gap):.12g}")
        steps = (values - values[0]) / step
        if np.abs(steps - np.round(steps)).max() < STEP_TOLERANCE / 2:
            return step
    typical = values[np.searchsorted(counts.cumsum(), counts.sum() / 2)]
    repeats = np.count_nonzero(counts) <= DISTINCT_SHARE * counts.sum()
    is_count = repeats and values[0] >= 0 and typical < LARGEST_COUNT and values[-1] < 2**40
    return 1.0 if is_count and not (values % 1).any() else None


def _ends_abruptly(counts: Floats) -> bool:
    """Whether the first counts, if they went on falling as they do, would put a pile beyond."""
    return counts[0] >= PILE and counts[0] ** 2 >= PILE * counts[: 1 + NEIGHBOURS].max()


def _is_pile(counts: Floats, rows: Floats, is_natural: bool) -> bool:
    """Of the first value. At a natural bound such as 0, a second row is proof enough."""
    if is_natural and counts[0] >= 2 * counts[1 : 1 + NEIGHBOURS].min() and rows[0] >= 2:
        return True
    is_large = counts[0] >= max(PILE, PILE_RATIO * counts[1 : 1 + NEIGHBOURS].max())
    return bool(is_large and rows[0] >= PILE_RATIO)
