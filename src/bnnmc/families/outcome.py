"""The values that a target can take: its bounds, and the step between them."""

import math
from dataclasses import dataclass, replace
from html import escape
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.observed import Observed
from bnnmc.data.settings import check_flag, check_positive

# A value this close to a step, as a share of one, is on it: 0.1 + 0.2 is three steps of 0.1.
STEP_TOLERANCE = 1e-4
# Dilutions are written with few digits: 0.06 and 0.12 stand for 1/16 and 1/8.
RATIO_TOLERANCE = 0.1
LEAST_READING = 1e-150


@dataclass(frozen=True)
class Outcome:
    """The values that a target can take. Intervals, quantiles and samples keep to them.

    Parameters
    ----------
    lower, upper : float, optional
        The least and the greatest value. Many rows may lie on them, as exact zeros do.
    step : float, optional
        The distance between values, counted from `lower`, or else from `upper` or from 0.
        `logpdf` is then a log probability.
    inclusive : bool
        Whether a bound itself can occur.
    ratio : float, optional
        Makes the steps geometric, as in a dilution series: the values are `step`, or else 1, times
        any whole power of `ratio`. They are positive, and take no other bound.

    See Also
    --------
    BNNRegressor : Takes it as `outcome`, and gives the one that it used as `outcome_`.

    Examples
    --------
    >>> print(bnnmc.Outcome(lower=1, upper=5, step=1))
    whole numbers from 1 to 5
    >>> print(bnnmc.Outcome(step=10, ratio=2))
    10 times the powers of 2
    >>> model = bnnmc.BNNRegressor(outcome=bnnmc.Outcome(lower=0, upper=100))
    """

    lower: float | None = None
    upper: float | None = None
    step: float | None = None
    inclusive: bool = True
    ratio: float | None = None
    # On a fitted model's `outcome_`: what else was chosen, in words. It is no part of the value.
    _notes = ""

    def __post_init__(self) -> None:
        for name, none in ("lower", -math.inf), ("upper", math.inf):
            bound = getattr(self, name)
            is_number = isinstance(bound, Real) and not isinstance(bound, bool)
            if not (bound is None or (is_number and (math.isfinite(bound) or bound == none))):
                raise ValueError(f"{name} must be a finite number or None, not {bound!r}")
            object.__setattr__(self, name, None if bound in (None, none) else float(bound))
        least, greatest = self._bounds
        if least >= greatest:
            raise ValueError(f"lower must be below upper, not {least:g} and {greatest:g}")
        object.__setattr__(self, "inclusive", check_flag("inclusive", self.inclusive))
        if self.ratio is not None:
            self._make_geometric()
            return
        if self.step is None:
            return
        object.__setattr__(self, "step", float(check_positive("step", self.step)))
        if not self.inclusive:
            raise ValueError("with a step, give the first and last values as inclusive bounds")
        if self.upper is not None and not self._is_on_step(np.array(self.upper)):
            raise ValueError(f"steps of {self.step:g} do not lead from {least:g} to {greatest:g}")

    def _make_geometric(self) -> None:
        if (ratio := float(check_positive("ratio", self.ratio))) <= 1:
            raise ValueError(f"ratio must be above 1, not {self.ratio!r}")
        if self.lower or self.upper is not None:
            raise ValueError("with a ratio, give no bounds: mark readings at an end as censored")
        step = 1.0 if self.step is None else float(check_positive("step", self.step))
        for name, value in ("lower", 0.0), ("inclusive", False), ("step", step), ("ratio", ratio):
            object.__setattr__(self, name, value)

    def __str__(self) -> str:
        if self.ratio is not None:
            factor = f"{self.step:g} times the " * (self.step != 1)
            return f"{factor}powers of {self.ratio:g}{self._notes}"
        kind = "real numbers"
        if self.step is not None:
            is_whole = self.step == 1 and self._origin % 1 == 0
            kind = "whole numbers" if is_whole else f"steps of {self.step:g}"
        words = {
            (False, False): [kind, kind],
            (True, False): ["numbers above {0:g}", kind + " from {0:g} up"],
            (False, True): ["numbers below {1:g}", kind + " up to {1:g}"],
            (True, True): ["numbers between {0:g} and {1:g}", kind + " from {0:g} to {1:g}"],
        }[self.lower is not None, self.upper is not None][self.inclusive].format(*self._bounds)
        named = {outcome: name for name, outcome in NAMED.items()}.get(self)
        words = {"positive": "positive numbers", "count": f"counts ({words})"}.get(
            named or "", words
        )
        return words + self._notes

    def _repr_html_(self) -> str:
        return f"<p>{escape(str(self))}</p>"

    def _noted(self, notes: str) -> "Outcome":
        noted = replace(self)
        object.__setattr__(noted, "_notes", notes)
        return noted

    @property
    def _bounds(self) -> tuple[float, float]:
        return (
            -math.inf if self.lower is None else self.lower,
            math.inf if self.upper is None else self.upper,
        )

    @property
    def _has_point_masses(self) -> bool:
        """Whether any single value can have a probability of its own."""
        return bool(self.step) or (self.inclusive and (self.lower, self.upper) != (None, None))

    @property
    def _origin(self) -> float:
        return next(value for value in (self.lower, self.upper, 0.0) if value is not None)

    @property
    def _tolerance(self) -> float:
        return STEP_TOLERANCE if self.ratio is None else RATIO_TOLERANCE

    def _steps_to(self, y: Floats) -> Floats:
        """Whole numbers for the values that can occur."""
        steps = (y - self._origin) / (self.step or 1)
        if self.ratio is None:
            return steps
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(steps, 0)) / math.log(self.ratio)

    def _after(self, steps: Floats) -> Floats:
        """The inverse of `_steps_to`."""
        step = self.step or 1
        if self.ratio is not None:
            with np.errstate(over="ignore"):
                return step * self.ratio**steps
        # Dividing makes three steps of 0.1 the 0.3 that a user would type.
        return self._origin + (steps * step if step >= 1 else steps / (1 / step))

    def _is_on_step(self, y: Floats) -> NDArray[np.bool_]:
        steps = self._steps_to(y)
        with np.errstate(invalid="ignore"):
            return np.abs(steps - np.round(steps)) <= self._tolerance

    def _holds(self, y: Floats) -> NDArray[np.bool_]:
        least, greatest = self._bounds
        if self.step is not None:
            return (
                self._is_on_step(y) & (least - self.step / 2 < y) & (y < greatest + self.step / 2)
            )
        return (least <= y) & (y <= greatest) if self.inclusive else (least < y) & (y < greatest)

    def _allows(self, observed: Observed) -> NDArray[np.bool_]:
        is_possible = np.less(*self._ranges(observed))
        return np.where(observed.is_interval, is_possible, self._holds(observed.y))

    def _nearest(self, values: Floats) -> Floats:
        """Real values, rounded to the step and clipped to the bounds."""
        least, greatest = self._bounds
        if self.ratio is not None:  # a far tail would underflow to a value that is no step
            values = np.clip(values, LEAST_READING, 1 / LEAST_READING)
        if self.step is not None:
            values = self._after(np.round(self._steps_to(values)))
        if not self.inclusive:
            least, greatest = np.nextafter(least, greatest), np.nextafter(greatest, least)
        return np.clip(values, least, greatest)

    def _limit(self, y: Floats, including: bool) -> Floats:
        """Real values under this limit round to less than y, or if `including`, to at most y."""
        least, greatest = self._bounds
        if self.step is None:
            none, every = (y < least, y >= greatest) if including else (y <= least, y > greatest)
        else:
            slack = self._tolerance if including else -self._tolerance
            y = self._after(np.floor(self._steps_to(y) + slack) + 0.5)
            none, every = y < least, y > greatest
        return np.where(none, -np.inf, np.where(every, np.inf, y))

    def _ranges(self, observed: Observed) -> tuple[Floats, Floats]:
        """The ends of the real values that agree with each observation; NaN where it is missing."""
        lower, upper = observed.lower, observed.upper
        # Beside exact zeros, "0 to 10" means some but at most 10: a bin leaves out a point mass.
        is_strict = observed.is_strict | observed.is_bracketed & (self.step is None)
        start, end = self._limit(lower, including=False), self._limit(upper, including=True)
        if is_strict.any():
            start = np.where(is_strict, self._limit(lower, including=True), start)
            end = np.where(is_strict, self._limit(upper, including=False), end)
        return start, end


class Outcomes(tuple[Outcome, ...]):
    """One for each output."""

    names: list[str]

    @classmethod
    def named(cls, outcomes: list[Outcome], names: list[str] | None) -> "Outcomes":
        found = cls(outcomes)
        found.names = names or [f"output {k}" for k in range(len(outcomes))]
        return found

    def __str__(self) -> str:
        return "\n".join(f"{name}: {each}" for name, each in zip(self.names, self, strict=True))

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(line)}</p>" for line in str(self).splitlines())


REAL = Outcome()
NAMED = {"real": REAL, "positive": Outcome(0, inclusive=False), "count": Outcome(0, step=1)}
