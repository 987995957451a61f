"""What is known of true target values: each is a point, or lies in an interval."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats


@dataclass(frozen=True)
class Observed:
    """All four arrays have one shape. The first three are NaN where a value is missing."""

    y: Floats  # the value itself, or a finite end of its interval
    lower: Floats
    upper: Floats
    is_strict: NDArray[np.bool_]  # the interval leaves out its ends, as censoring does

    @classmethod
    def exactly(cls, y: Floats) -> "Observed":
        return cls(y, y, y, np.zeros(y.shape, bool))

    def __getitem__(self, index: Any) -> "Observed":
        return Observed(self.y[index], self.lower[index], self.upper[index], self.is_strict[index])

    @property
    def is_interval(self) -> NDArray[np.bool_]:
        return self.lower < self.upper

    @property
    def is_bracketed(self) -> NDArray[np.bool_]:
        """Whether it is an interval with two finite ends."""
        return self.is_interval & np.isfinite(self.lower) & np.isfinite(self.upper)

    @property
    def trimmed(self) -> "Observed":
        """With finite intervals cut to the range that each target is known to reach.

        A generous last bin, such as 10 to 99999, then does not set the target's scale.
        """
        if not self.is_bracketed.any():
            return self
        low, high = np.fmin.reduce(self.upper), np.fmax.reduce(self.lower)
        is_cut = self.is_bracketed & (low < high)
        y, lower, upper = (
            np.where(is_cut, np.minimum(np.maximum(each, low), high), each)
            for each in (self.y, self.lower, self.upper)
        )
        return Observed(y, lower, upper, self.is_strict)

    @property
    def middle(self) -> Floats:
        """`y`, with the middle of each `trimmed` interval."""
        own = self.trimmed
        return np.where(self.is_bracketed, own.lower / 2 + own.upper / 2, self.y)

    @property
    def sides(self) -> Floats:
        """1 where the truth may be above `y`, -1 where it may be below, and 0 elsewhere."""
        return 1.0 * (self.upper > self.y) - (self.lower < self.y)

    @property
    def exact(self) -> Floats:
        """`y`, with NaN for every interval."""
        return np.where(self.is_interval, np.nan, self.y)
