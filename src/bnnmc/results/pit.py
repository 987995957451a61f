"""The probability integral transform: where observed values fall in their predictions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.observed import Observed
from bnnmc.families.outcome import Outcome
from bnnmc.results.predictive import Predictive


def value_ranges(outcomes: Sequence[Outcome], observed: Observed) -> Floats:
    """(2, row, target): the interval of real values that each observation represents."""
    ranges = [outcome._ranges(observed[:, k]) for k, outcome in enumerate(outcomes)]
    return np.array(ranges).transpose(1, 2, 0)


class Pit(NamedTuple):
    """The predictive cdf at each end of an observation's interval. Uniform if calibrated.

    For a count, a value at a bound or a censored value the ends differ, and the randomised
    transform is uniform between them. Averaging over that needs no seed (Czado, Gneiting and Held,
    2009).
    """

    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, predictive: Predictive, observed: Observed) -> "Pit":
        """The transform of (row, target) observations."""
        return cls.between(predictive, *value_ranges(predictive._outcomes, observed))

    @classmethod
    def between(cls, predictive: Predictive, start: Floats, end: Floats) -> "Pit":
        """The transform of intervals from `value_ranges`. Missing values give arbitrary results."""
        cdf = predictive._cdf_at_ends
        upper = cdf(end)
        if not (start < end).any():
            return cls(upper, upper)
        # The range of a value on an upper bound starts at that bound, and includes it.
        lower = cdf(np.where(np.isposinf(end), np.nextafter(start, -np.inf), start))
        return cls(np.minimum(lower, upper), upper)

    def below(self, level: float) -> Floats:
        """Each value's chance of lying under its predictive quantile at `level`."""
        width, whole = self.upper - self.lower, (self.upper <= level).astype(float)
        share = np.clip(level - self.lower, 0, width)
        return np.divide(share, width, out=whole, where=width > 0)

    def inside(self, level: float) -> Floats:
        """Each value's chance of lying in its central predictive interval at `level`."""
        return self.below((1 + level) / 2) - self.below((1 - level) / 2)
