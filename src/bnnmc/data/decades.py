"""The scale on which a column's values are evenly spread: linear, or logarithmic over decades."""

import math
from dataclasses import dataclass

import numpy as np

from bnnmc.data.checks import Floats

# (fraction, factor): values span decades if, for any pair, over that fraction of them is that many
# times smaller than the largest. Uniform values have a fifth of that fraction or less. The last
# pair catches an optimisation whose early runs spanned decades but whose later ones cluster at the
# top.
CROWDING = (0.5, 9), (0.25, 20), (0.05, 1000)
STRAGGLERS = 0.05  # the fraction of the magnitudes that may fall in the linear part
DECADE = 10


@dataclass(frozen=True)
class Scale:
    """Linear within `knee` of 0 and logarithmic beyond, so 0 and negative values have a place."""

    knee: float = math.inf

    @classmethod
    def of(cls, cells: Floats) -> "Scale":
        """Choose by the nonzero magnitudes. One small value, however common, is not enough."""
        sizes = _sizes(cells)
        for share, factor in CROWDING if len(sizes) else ():
            small = sizes[sizes <= sizes[-1] / factor]
            if len(small) > share * len(sizes) and small[0] < small[-1]:
                return cls(_knee(sizes))
        return cls()

    @classmethod
    def of_range(cls, low: float, high: float, cells: Floats) -> "Scale":
        """The scale for a range that the user gave, in a column with these training cells."""
        least, most = (0 if low <= 0 <= high else min(abs(low), abs(high))), max(-low, high)
        if (usual := cls.of(cells)).is_log:
            knee = least or usual.knee
            return cls(knee) if most / DECADE >= knee else cls()
        # A tiny lower end may only mean "above 0", unless the cells too are far below the top.
        sizes = _sizes(cells)
        is_log = 0 < least <= most / DECADE**2 and len(sizes) and np.median(sizes) <= most / DECADE
        return cls(least) if is_log else cls()

    @property
    def is_log(self) -> bool:
        return self.knee < math.inf

    def positions(self, cells: Floats) -> Floats:
        if not self.is_log:
            return cells
        inside = np.clip(cells, -self.knee, self.knee)
        beyond = np.log(self.slopes(cells)) - math.log(self.knee)
        return inside / self.knee + np.copysign(beyond, cells)

    def cells(self, positions: Floats) -> Floats:
        if not self.is_log:
            return positions
        with np.errstate(over="ignore"):
            beyond = np.exp(np.abs(positions) - 1 + math.log(self.knee))
        return np.where(np.abs(positions) <= 1, positions * self.knee, np.sign(positions) * beyond)

    def slopes(self, cells: Floats) -> Floats:
        """The derivative of a cell's value with respect to its position on the scale."""
        return np.maximum(np.abs(cells), self.knee) if self.is_log else np.ones(np.shape(cells))

    def spaced(self, low: float, high: float, n: int) -> Floats:
        """`n` evenly spaced cells, with exactly these ends."""
        start, end = self.positions(np.array([low, high]))
        cells = self.cells(np.linspace(start, end, n))
        cells[[0, -1]] = low, high
        return cells


def _sizes(cells: Floats) -> Floats:
    """The sorted magnitudes, without zeros and missing values."""
    return np.sort(np.abs(cells[np.abs(cells) > 0]))


def _knee(sizes: Floats) -> float:
    """The smallest of the sorted magnitudes, unless a few are far below the rest."""
    lower, upper = np.quantile(np.log(sizes), [0.25, 0.75])
    highest = sizes[max(1, int(STRAGGLERS * len(sizes)))]
    return float(np.clip(math.exp(lower - (upper - lower)), sizes[0], highest))
