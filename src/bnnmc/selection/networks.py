"""Predictions from networks that were found by some other means than an estimator's chains."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_flag
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.network_predictive import NetworkPredictive
from bnnmc.results.predictive import Predictive
from bnnmc.results.tables import PrintsAsTable
from bnnmc.selection.task import Task

# Weighted points are thinned to this many networks of equal weight.
N_NETWORKS = 4000


def require_kind(has_classes: bool, wanted: bool) -> None:
    if has_classes and not wanted:
        raise TypeError("predictive is for regression: classes have predict_proba")
    if wanted and not has_classes:
        raise TypeError("predict_proba is for classes: regression has predictive")


class Networks(PrintsAsTable):
    """Predicts as the estimator would, from states of equal weight."""

    def __init__(self, task: Task, states: Floats) -> None:
        self._task = task
        self._ensemble = Ensemble.of_draws(task.problem, states, task.estimator.n_jobs)
        self._has_classes = task.posed.targets.n_classes > 0

    def predict(self, X: Any) -> NDArray[Any]:
        """The predictive mean, or the most probable class."""
        if self._has_classes:
            return self._task.estimator.classes_[np.argmax(self.predict_proba(X), axis=1)]
        return self.predictive(X, noise=False).mean

    def predictive(self, X: Any, noise: bool = True) -> Predictive:
        """The distribution of a new observation at each row; without `noise`, of the function."""
        require_kind(self._has_classes, False)
        table, flat = self._task.encode(X), self._task.posed.targets.flat
        return NetworkPredictive(self._ensemble, table, flat, check_flag("noise", noise))

    def predict_proba(self, X: Any) -> Floats:
        """(row, class), with the classes in sorted order."""
        require_kind(self._has_classes, True)
        return self._ensemble.function_moments(self._task.encode(X))[0]

    def function_draws(self, X: Any) -> Floats:
        """Each network's noise-free predictions: (draw, row), then any outputs or classes."""
        values = self._ensemble.function_draws(self._task.encode(X))
        return values[..., 0] if self._task.posed.targets.flat else values

    def _subject(self) -> str:
        shape = self._task.problem.architecture
        return f"a {'-'.join(map(str, shape.widths))} {shape.activation} network"
