"""A common measure for scores, where a value has a density in one model and a mass in another."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.families.outcome import REAL
from bnnmc.results.pit import Pit, value_ranges
from bnnmc.results.predictive import Predictive
from bnnmc.selection.arguments import Comparable, outcomes_of
from bnnmc.selection.splitting import Positions

# A difference of two cdfs is only rounding error below this.
LEAST_MASS = 1e-15


class CommonMeasure(NamedTuple):
    """(row, target): the widest interval that any model assigns to each observed value."""

    start: Floats
    end: Floats

    def take(self, rows: Positions) -> "CommonMeasure":
        return CommonMeasure(self.start[rows], self.end[rows])

    def log_scores(self, predictive: Predictive) -> Floats:
        """The log probability of each range, or the log density where a range is one point."""
        is_range, pit = self.start < self.end, Pit.between(predictive, self.start, self.end)
        masses = np.where(is_range, np.maximum(pit.upper - pit.lower, LEAST_MASS), 1)
        points = np.where(is_range, np.nan, self.start)
        densities = np.where(np.isnan(points).all(axis=1), 0, predictive.logpdf(points))
        return np.log(masses).sum(axis=1) + densities


def common_measure(models: Iterable[Comparable], data: Dataset) -> CommonMeasure | None:
    """None if the fitted regressors already assign the same interval to every value."""
    targets = np.where(data.is_informative[:, None], data.targets, np.nan)
    observed = data.with_targets(targets).observed
    outcomes = [
        outcomes_of(model._fitted.model) if isinstance(model, NetworkEstimator) else None
        for model in models
    ]
    real = [REAL] * targets.shape[1]
    ranges = np.array([value_ranges(each or real, observed) for each in outcomes])
    if all(np.array_equal(each, ranges[0], equal_nan=True) for each in ranges):
        return None
    return CommonMeasure(ranges[:, 0].min(axis=0), ranges[:, 1].max(axis=0))
