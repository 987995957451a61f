"""The rows with a target and a weight, in the forms that the searches for leaks work on."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special, stats

from bnnmc.data.checks import Floats
from bnnmc.data.columns import Columns
from bnnmc.data.dataset import Dataset, numbered
from bnnmc.selection.splitting import Positions

ID_NAME = re.compile(
    r"(?i:(?<![a-z])(id|subject|patient|participant|batch|lot|site|specimen)(?![a-z]))|[a-z]I[Dd]$"
)
MOST_CLASSES = 20
# A counter may skip or repeat a few numbers.
DISTINCT_SHARE, REGULAR_SHARE, SPARSEST = 0.9, 0.6, 4


def tie_chance(numbers: Positions) -> float:
    """The probability that two different rows have the same code."""
    sizes, n = np.bincount(numbers), len(numbers)
    return float((sizes * (sizes - 1.0)).sum() / max(n * (n - 1), 1))


def normal_scores(values: Floats) -> Floats:
    """Each column's rank-based normal scores, so that no outlier or skew matters. NaN stays."""
    ranks = stats.rankdata(values, axis=0, nan_policy="omit")
    return special.ndtri(ranks / (np.isfinite(ranks).sum(axis=0) + 1))


@dataclass(frozen=True)
class Table:
    columns: Columns
    X: Floats  # cells
    y: Floats  # (row, target), or a column of class numbers
    has_classes: bool

    @classmethod
    def of(cls, columns: Columns, rows: Dataset, has_classes: bool) -> "Table":
        return cls(columns, rows.X[rows.is_informative], rows.y[rows.is_informative], has_classes)

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: Positions) -> "Table":
        return Table(self.columns, self.X[rows], self.y[rows], self.has_classes)

    @cached_property
    def codes(self) -> Positions:
        """(row, column): each cell's number among its column's values."""
        return np.array([pd.factorize(own, use_na_sentinel=False)[0] for own in self.X.T]).T

    @cached_property
    def n_values(self) -> Positions:
        return self.codes.max(axis=0) + 1

    @cached_property
    def tie_chances(self) -> Floats:
        """For each column, the chance that two rows have the same value."""
        return np.array([tie_chance(own) for own in self.codes.T])

    @cached_property
    def factors(self) -> list[int]:
        """The columns that vary, other than counters."""
        return [j for j, n in enumerate(self.n_values) if n > 1 and not self.is_counter(j)]

    @cached_property
    def designs(self) -> Positions:
        """A code for each row, equal for rows with the same inputs apart from counters."""
        return numbered(self.codes[:, self.factors] if self.factors else self.codes)

    @cached_property
    def observations(self) -> Positions:
        """The same for the inputs and the targets together."""
        return numbered(np.column_stack([self.designs, self.y]))

    @cached_property
    def scores(self) -> Floats:
        """The targets' normal scores, or the indicators of the commonest classes, centred."""
        if not self.has_classes:
            return np.nan_to_num(normal_scores(self.y))
        commonest = pd.Series(self.y[:, 0]).value_counts().index[:MOST_CLASSES]
        indicators = commonest.to_numpy() == self.y
        return indicators - indicators.mean(axis=0)

    def is_date(self, j: int) -> bool:
        return self.columns[j].kind == "date" and not self.columns[j].time_of_day

    def is_whole(self, j: int) -> bool:
        return self.columns[j].kind == "number" and not np.nan_to_num(self.X[:, j] % 1).any()

    def is_named_id(self, j: int) -> bool:
        is_named = bool(ID_NAME.search(str(self.columns[j].name)))
        return is_named and (self.columns[j].kind == "category" or self.is_whole(j))

    def is_counter(self, j: int) -> bool:
        """Whole numbers that differ from row to row: close together, evenly spaced or in order."""
        if self.n_values[j] < max(3, DISTINCT_SHARE * len(self)) or not self.is_whole(j):
            return False
        values = self.X[~np.isnan(self.X[:, j]), j]
        steps = np.unique(np.diff(np.sort(values)), return_counts=True)[1]
        is_in_order = abs(np.sign(np.diff(values)).mean()) > DISTINCT_SHARE
        # Measurements in so narrow a range would have ties.
        is_dense = self.n_values[j] == len(self) and np.ptp(values) < SPARSEST * len(values)
        return bool(is_in_order or is_dense or steps.max() > REGULAR_SHARE * len(values))
