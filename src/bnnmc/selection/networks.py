"""Predictions from networks that were found by some other means than an estimator's chains."""

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from bnnmc.data.checks import Floats
from bnnmc.data.frames import TableLike
from bnnmc.data.settings import check_flag
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.migrations.pickles import restore_result
from bnnmc.model.model import Model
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
        """The predictive mean, or the most probable class.

        Parameters
        ----------
        X : table of shape (row, column)

        Returns
        -------
        array shaped as `y` was

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
        >>> networks = bnnmc.prior_predictive(bnnmc.BNNRegressor(hidden=2), X, y, n_draws=50)
        >>> networks.predict([[1.5]]).shape
        (1,)
        """
        if self._has_classes:
            return self._estimator.classes_[np.argmax(self.predict_proba(X), axis=1)]
        return self.predictive(X, noise=False).mean

    def predictive(self, X: TableLike, noise: bool = True) -> Predictive:
        """The distribution of a new observation at each row.

        Parameters
        ----------
        X : table of shape (row, column)
        noise : bool
            False gives the distribution of the function instead.

        Returns
        -------
        Predictive

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
        >>> networks = bnnmc.prior_predictive(bnnmc.BNNRegressor(hidden=2), X, y, n_draws=50)
        >>> lower, upper = networks.predictive([[1.5]]).interval(0.9)
        """
        require_kind(self._has_classes, False)
        predictive = NetworkPredictive.at(
            self._ensemble, self._cells(X), check_flag("noise", noise)
        )
        return predictive._indexed_as(X)

    def predict_proba(self, X: TableLike) -> Floats:
        """The probability of each class.

        Parameters
        ----------
        X : table of shape (row, column)

        Returns
        -------
        array of shape (row, class)
            With the classes in sorted order.

        Examples
        --------
        >>> networks = bnnmc.prior_predictive(bnnmc.BNNClassifier(2), [[0], [1]], ["a", "b"])
        >>> networks.predict_proba([[0.5]]).shape
        (1, 2)
        """
        require_kind(self._has_classes, True)
        return self._ensemble.function_moments(self._cells(X))[0]

    def function_draws(self, X: TableLike) -> Floats:
        """Each network's noise-free predictions.

        Parameters
        ----------
        X : table of shape (row, column)

        Returns
        -------
        array of shape (draw, row), then any outputs or classes

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
        >>> networks = bnnmc.prior_predictive(bnnmc.BNNRegressor(hidden=2), X, y, n_draws=50)
        >>> networks.function_draws([[1.5]]).shape
        (50, 1)
        """
        values = self._ensemble.function_draws(self._cells(X))
        return values[..., 0] if self._model.flat else values

    def _cells(self, X: TableLike) -> Floats:
        cells = self._model.columns.read(self._estimator, X)
        self._model.check_cells(self._model.columns, cells)
        return cells
