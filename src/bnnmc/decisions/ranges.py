"""A range of values with its step and scale stated."""

import math
from dataclasses import dataclass
from numbers import Real

from bnnmc.data.settings import check_flag

MOST_STEPS = 10**12


@dataclass(frozen=True)
class Range:
    """An entry of `bounds` that states its step or its scale.

    Parameters
    ----------
    low, high : float
    step : float, optional
        Only the values `low`, `low + step` and so on. By default, any value.
    log : bool, optional
        Whether to space and search it on a log scale. By default, if it spans decades.

    See Also
    --------
    design, suggest, sensitivity : Take it in `bounds`.

    Notes
    -----
    Unless `log` says otherwise, a fitted model's input is on a log scale if, of its training values
    other than 0, over half are 9 times smaller in size than the largest, or over a quarter 20
    times, or over a twentieth 1,000 times, and those are not all equal. With a control at 0 or
    negative values, the scale is linear near 0.

    Stated ends keep that log scale unless they are under a decade apart. They give one to a linear
    input if they are two decades apart, without touching 0, and the median training value is under
    a tenth of the larger.

    Examples
    --------
    >>> sorted(bnnmc.design({"pH": bnnmc.Range(6, 7, step=0.5)}, 3)["pH"])
    [6.0, 6.5, 7.0]
    """

    low: float
    high: float
    step: float | None = None
    log: bool | None = None

    def __post_init__(self) -> None:
        numbers = self.low, self.high, 1 if self.step is None else self.step
        if not all(isinstance(each, Real) and math.isfinite(each) for each in numbers):
            raise ValueError(f"a range needs finite numbers, not {numbers[: 2 + bool(self.step)]}")
        if not 0 <= (width := self.high - self.low) < math.inf:
            raise ValueError(f"a range's lower end comes first, not {self.low:g}")
        if self.step is not None and not width / MOST_STEPS < self.step <= (width or math.inf):
            raise ValueError(
                f"a step of {self.step:g} does not fit from {self.low:g} to {self.high:g}"
            )
        if self.log is not None and check_flag("log", self.log) and self.low <= 0:
            raise ValueError(f"a log scale needs a lower end above 0, not {self.low:g}")
