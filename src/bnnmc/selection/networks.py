"""Predictions from networks that were found by some other means than an estimator's chains."""

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from bnnmc.data.checks import Floats
from bnnmc.data.frames import TableLike
from bnnmc.data.settings import check_flag
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.inference.model import Model
from bnnmc.migrations.format1 import restore_result
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.network_predictive import NetworkPredictive
from bnnmc.results.predictive import Predictive
from bnnmc.results.tables import PrintsAsTable

# Weighted points are thinned to this many networks of equal weight.
N_NETWORKS = 4000


def require_kind(has_classes: bool, wanted: bool) -> None:
    if has_classes and not wanted:
        raise TypeError("predictive is for regression: classes have predict_proba")
    if wanted and not has_classes:
        raise TypeError("predict_proba is for classes: regression has predictive")


class Networks(PrintsAsTable):
    """Predicts as the estimator would, from states of equal weight."""

    __setstate__ = restore_result

    def __init__(self, estimator: NetworkEstimator, model: Model, states: Floats) -> None:
        self._estimator, self._model = estimator, model
        self._ensemble = Ensemble.of_draws(model, states, estimator.n_jobs)
        self._has_classes = is_classifier(estimator)

    def predict(self, X: TableLike) -> NDArray[np.generic]:
        """The predictive mean, or the most probable class."""
        if self._has_classes:
            return self._estimator.classes_[np.argmax(self.predict_proba(X), axis=1)]
        return self.predictive(X, noise=False).mean

    def predictive(self, X: TableLike, noise: bool = True) -> Predictive:
        """The distribution of a new observation at each row; without `noise`, of the function."""
        require_kind(self._has_classes, False)
        return NetworkPredictive(self._ensemble, self._cells(X), check_flag("noise", noise))

    def predict_proba(self, X: TableLike) -> Floats:
        """(row, class), with the classes in sorted order."""
        require_kind(self._has_classes, True)
        return self._ensemble.function_moments(self._cells(X))[0]

    def function_draws(self, X: TableLike) -> Floats:
        """Each network's noise-free predictions: (draw, row), then any outputs or classes."""
        values = self._ensemble.function_draws(self._cells(X))
        return values[..., 0] if self._model.flat else values

    def _cells(self, X: TableLike) -> Floats:
        return self._model.columns.read(self._estimator, X)
