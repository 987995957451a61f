"""The ways in which a column's cells become inputs. Each feature's weights share a scale."""

import math
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field
from typing import ClassVar

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.stored import Saved, require

LARGEST = float(np.finfo(float).max)
RAMP_SD = 0.4
DAY = 86_400.0
PERIODS = {"yearly": 365.2425 * DAY, "weekly": 7 * DAY, "daily": DAY}
FEATURES: dict[str, type["Feature"]] = {}


@dataclass(frozen=True)
class Feature(ABC):
    """A transformation of one column into `width` inputs. A model file stores its fields."""

    column: int
    sign: int = field(default=0, kw_only=True)  # of its effect, if that is monotone

    kind: ClassVar[str]
    # Whether its inputs are functions of one number, and so share one unknown when that is missing.
    is_numeric: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        FEATURES[cls.kind] = cls

    @property
    def width(self) -> int:
        return 1

    @property
    def fixed_scale(self) -> float | None:
        """Its inputs' scale under inputs="auto", or None for their sd."""
        return None

    @property
    def n_effects(self) -> int:
        """The number of its embedding weights."""
        return 0

    @abstractmethod
    def inputs(self, cells: Floats) -> Floats:
        """(row, width) from (row, 1), before scaling. NaN where they are not known."""

    def slopes(self, cells: Floats) -> Floats:
        """The derivatives of `inputs`. The default of zero is for discrete features."""
        return np.zeros((len(cells), self.width))

    @abstractmethod
    def __str__(self) -> str:
        """A few words for `inputs_`."""

    def to_saved(self) -> Saved:
        return {"kind": self.kind} | asdict(self)

    @staticmethod
    def from_saved(saved: Saved, n_columns: int) -> "Feature":
        feature = FEATURES[saved["kind"]](**{k: v for k, v in saved.items() if k != "kind"})
        require(type(feature.column) is int and 0 <= feature.column < n_columns, "encoding")
        require(feature.sign in (-1, 0, 1) and 0 < feature.width < 2**24, "encoding")
        with np.errstate(all="ignore"):
            probe = feature.inputs(np.zeros((1, 1)))
        require(probe.shape == (1, feature.width) and not np.isnan(probe).any(), "encoding")
        return feature


@dataclass(frozen=True)
class Value(Feature):
    """The number itself. Beyond `low` and `high` it grows as a logarithm, in steps of `reach`."""

    low: float = -math.inf
    high: float = math.inf
    reach: float = 1.0

    kind = "value"

    def inputs(self, cells: Floats) -> Floats:
        if (self.low, self.high) == (-math.inf, math.inf):
            return cells
        inside = np.clip(cells, self.low, self.high)
        beyond = cells - inside
        steps = np.minimum(np.abs(beyond) / self.reach, LARGEST)
        return inside + np.copysign(self.reach * np.log1p(steps), beyond)

    def slopes(self, cells: Floats) -> Floats:
        return 1 / (1 + np.abs(cells - np.clip(cells, self.low, self.high)) / self.reach)

    def __str__(self) -> str:
        return "scaled" + ", wild values drawn in" * (self.low > -math.inf or self.high < math.inf)


@dataclass(frozen=True)
class Logarithm(Feature):
    """Of the distance from `center`, by asinh, which is linear within `knee` of it."""

    center: float
    knee: float

    kind = "logarithm"

    def inputs(self, cells: Floats) -> Floats:
        return np.arcsinh(np.clip((cells - self.center) / self.knee, -LARGEST, LARGEST))

    def slopes(self, cells: Floats) -> Floats:
        return 1 / np.hypot(cells - self.center, self.knee)

    def __str__(self) -> str:
        return "logarithm"


@dataclass(frozen=True)
class Steps(Feature):
    """Smooth steps, each of which rises by 2 over a few of its `widths`."""

    thresholds: list[float]
    widths: list[float]

    kind = "steps"
    fixed_scale = 2.0

    @property
    def width(self) -> int:
        return len(self.thresholds)

    def inputs(self, cells: Floats) -> Floats:
        return np.tanh((cells - self.thresholds) / self.widths)

    def slopes(self, cells: Floats) -> Floats:
        return (1 - self.inputs(cells) ** 2) / self.widths

    def __str__(self) -> str:
        return f"{self.width} step{'s' * (self.width > 1)}"


@dataclass(frozen=True)
class Ramps(Feature):
    """Piecewise-linear bins (Gorishniy et al. 2022): each rises by 1 from one edge to the next."""

    edges: list[float]

    kind = "ramps"

    @property
    def width(self) -> int:
        return len(self.edges) - 1

    @property
    def fixed_scale(self) -> float:
        """So that together they vary as much as one standardised input."""
        return RAMP_SD * math.sqrt(self.width)

    def inputs(self, cells: Floats) -> Floats:
        return np.clip((cells - self.edges[:-1]) / np.diff(self.edges), 0, 1)

    def slopes(self, cells: Floats) -> Floats:
        return ((self.edges[:-1] <= cells) & (cells < self.edges[1:])) / np.diff(self.edges)

    def __str__(self) -> str:
        return f"{self.width} bins"


@dataclass(frozen=True)
class Cycle(Feature):
    """Sines and cosines of a time in seconds. Higher harmonics are smaller, and so less likely."""

    name: str
    n_harmonics: int

    kind = "cycle"
    fixed_scale = 1.0

    @property
    def width(self) -> int:
        return 2 * self.n_harmonics

    def inputs(self, cells: Floats) -> Floats:
        harmonics, period = np.arange(1, self.n_harmonics + 1), PERIODS[self.name]
        angles = 2 * np.pi * (cells % period / period) * harmonics
        return np.hstack([np.sin(angles), np.cos(angles)]) / np.sqrt(np.tile(harmonics, 2))

    def slopes(self, cells: Floats) -> Floats:
        sines, cosines = np.hsplit(self.inputs(cells), 2)
        rates = 2 * np.pi * np.arange(1, self.n_harmonics + 1) / PERIODS[self.name]
        return np.hstack([cosines * rates, -sines * rates])

    def __str__(self) -> str:
        return f"{self.name} cycle"


@dataclass(frozen=True)
class Dummies(Feature):
    """A 0/1 input for each level. Up to a few dozen, this is quicker than looking them up."""

    n_levels: int

    kind = "dummies"
    fixed_scale = math.sqrt(0.5)  # any two levels are then as far apart as -1 and 1
    is_numeric = False

    @property
    def width(self) -> int:
        return self.n_levels

    def inputs(self, cells: Floats) -> Floats:
        return np.where(cells < self.n_levels, cells == np.arange(self.n_levels), np.nan)

    def __str__(self) -> str:
        return f"effects of {self.n_levels:,} levels"


@dataclass(frozen=True)
class Embedding(Feature):
    """Each level has `rank` standard normal weights, which the network takes as inputs.

    With `has_missing`, a further level stands for a missing cell.
    """

    n_levels: int
    rank: int
    has_missing: bool

    kind = "embedding"
    fixed_scale = 1.0
    is_numeric = False

    @property
    def width(self) -> int:
        return self.rank

    @property
    def n_effects(self) -> int:
        return (self.n_levels + self.has_missing) * self.rank

    def inputs(self, cells: Floats) -> Floats:
        return np.zeros((len(cells), self.rank))

    def levels(self, cells: Floats) -> Floats:
        """Each cell's row of effects, or NaN if it has none."""
        if_missing = self.n_levels if self.has_missing else np.nan
        return np.where(cells < self.n_levels, cells, np.where(np.isnan(cells), if_missing, np.nan))

    def __str__(self) -> str:
        return f"effects of {self.n_levels:,} levels"


@dataclass(frozen=True)
class Constant(Feature):
    """An input of 0, for a network whose table has no other: all its columns have roles."""

    kind = "constant"
    fixed_scale = 1.0

    def inputs(self, cells: Floats) -> Floats:
        return np.zeros(cells.shape)

    def __str__(self) -> str:
        return ""


@dataclass(frozen=True)
class Flag(Feature):
    """Whether the cell is missing, which may itself say something."""

    kind = "flag"
    fixed_scale = 1.0

    def inputs(self, cells: Floats) -> Floats:
        return np.isnan(cells).astype(float)

    def __str__(self) -> str:
        return "missing flag"
