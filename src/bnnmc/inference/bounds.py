"""The bounds on the coordinates of a user's own density."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from bnnmc.data.checks import Floats

Pairs = Sequence[Sequence[float | None] | None] | Floats


@dataclass(frozen=True)
class Bounds:
    """An open box. A missing bound is infinite."""

    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, pairs: Pairs | None, size: int) -> "Bounds":
        listed = np.atleast_1d(np.array([None] * size if pairs is None else pairs, dtype=object))
        if len(listed) != size or any(isinstance(pair, Real | str) for pair in listed):
            raise ValueError(
                f"bounds must hold a pair (lower, upper) for each of the {size} coordinates, such "
                f"as [(0, None)] * {size}, not {pairs!r}"
            )
        lower, upper = np.array([_checked(pair, i) for i, pair in enumerate(listed)]).T
        return cls(lower, upper)

    def check_holds(self, point: Floats) -> None:
        for i in np.flatnonzero((point < self.lower) | (point > self.upper)):
            raise ValueError(
                f"start has x[{i}] = {point[i]:g}, outside its bounds of {self.lower[i]:g} to "
                f"{self.upper[i]:g}"
            )

    def inward(self, point: Floats, share: float) -> Floats:
        """The point, with any coordinate that is on a bound moved in by a share of its room."""
        room = np.minimum(np.maximum(1, np.abs(point)), self.upper - self.lower)
        return point + share * room * (1.0 * (point == self.lower) - (point == self.upper))

    def freed(self, point: Floats) -> Floats:
        """The log or logit of each bounded coordinate: the inverse of `FunctionTarget.points`."""
        has_lower, has_upper = np.isfinite(self.lower), np.isfinite(self.upper)
        with np.errstate(divide="ignore"):
            above = np.log(np.where(has_lower, point - self.lower, 1))
            below = np.log(np.where(has_upper, self.upper - point, 1))
        return np.where(has_lower | has_upper, above - below, point)


def _checked(pair: object, index: int) -> tuple[float, float]:
    ends = np.array((None, None) if pair is None else pair, dtype=object)
    if ends.shape != (2,) or not all(isinstance(end, Real | None) for end in ends):
        raise ValueError(f"bounds[{index}] must be a pair of numbers or None, not {pair!r}")
    lower = -np.inf if ends[0] is None else float(ends[0])
    upper = np.inf if ends[1] is None else float(ends[1])
    if not lower < upper:
        raise ValueError(f"bounds[{index}] must have lower below upper, not {lower} and {upper}")
    if np.isfinite([lower, upper]).all() and np.isinf(upper - lower):
        raise ValueError(f"bounds[{index}] are too far apart: give None for no bound")
    return lower, upper
