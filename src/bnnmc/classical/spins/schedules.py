"""The temperatures of simulated annealing, and their default range."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from bnnmc.data.checks import Floats, as_numbers, refuse_cells
from bnnmc.data.settings import check_choice, check_count, check_positive

Schedule = str | ArrayLike | Callable[[float], float]

COLDEST = 1e-300  # stands in for zero, since 0 * inf would make a free move a NaN
SMALL_CLIMB = 0.02  # a quantile of the uphill moves, since their minimum may be an outlier
FROZEN_RISE = 8  # small rise / cold temperature: a small climb then passes once in 3,000 tries


def _logarithmic(hot: float, cold: float, n_steps: int) -> Floats:
    """1 / T grows as the logarithm of the step, as in Geman and Geman's schedule."""
    growth = np.log1p(np.arange(n_steps)) / np.log(max(n_steps, 2))
    return 1 / (1 / hot + growth * (1 / cold - 1 / hot))


SHAPES: dict[str, Callable[[float, float, int], Floats]] = {
    "geometric": np.geomspace,
    "linear": np.linspace,
    "inverse": lambda hot, cold, n_steps: 1 / np.linspace(1 / hot, 1 / cold, n_steps),
    "logarithmic": _logarithmic,
}


def inverse(temperatures: ArrayLike) -> Floats:
    return 1 / np.maximum(temperatures, COLDEST)


def uphill(rises: Floats, rounding: Floats) -> Floats:
    """The positive changes of energy, without rounding errors and forbidden states."""
    return rises[np.isfinite(rises) & (rises > rounding)]


def cooling_range(hot: float, climbs: Floats) -> tuple[float, float]:
    """From `hot` down to where nearly all the `climbs` out of a local minimum are refused."""
    if not hot > 0:  # a flat landscape, on which any temperature will do
        hot = float(climbs.max()) if climbs.size else 1.0
    small_climb = np.quantile(climbs, SMALL_CLIMB) if climbs.size else hot / 10
    return hot, float(min(small_climb, hot * 2) / FROZEN_RISE)


def make_temperatures(
    schedule: Schedule,
    n_steps: int | None,
    temperature_range: tuple[float, float] | None,
    default_steps: int,
    default_range: Callable[[int], tuple[float, float]],
) -> Floats:
    """One temperature for each step."""
    count = default_steps if n_steps is None else check_count("n_steps", n_steps)
    if isinstance(schedule, str):
        shape = SHAPES[check_choice("schedule", schedule, SHAPES)]
        if temperature_range is None:
            return shape(*default_range(count), count)
        return shape(*_check_range(temperature_range), count)
    if temperature_range is not None:
        raise ValueError("temperature_range goes with a named schedule, not with one of your own")
    if callable(schedule):
        schedule = [schedule(fraction) for fraction in np.linspace(0, 1, count).tolist()]
    temperatures = np.array(as_numbers("schedule", schedule))
    if temperatures.ndim != 1 or temperatures.size == 0:
        raise ValueError(
            f"schedule must give a list of temperatures, not an array of shape {temperatures.shape}"
        )
    if n_steps is not None and count != temperatures.size:
        raise ValueError(f"n_steps is {count} but schedule has {temperatures.size} temperatures")
    refuse_cells("schedule", temperatures < 0, "a negative temperature is not allowed")
    return temperatures


def _check_range(temperature_range: tuple[float, float]) -> tuple[float, float]:
    try:
        hot, cold = temperature_range
    except (TypeError, ValueError):
        raise ValueError(
            f"temperature_range must be a pair (hot, cold), not {temperature_range!r}"
        ) from None
    hot, cold = (check_positive("each end of temperature_range", end) for end in (hot, cold))
    if hot < cold:
        raise ValueError(f"temperature_range must be (hot, cold), not ({hot:g}, {cold:g})")
    return hot, cold
