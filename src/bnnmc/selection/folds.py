"""Fitting a model to some of the rows, and predicting others."""

from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import has_fit_parameter

from bnnmc.data.checks import Floats
from bnnmc.data.notices import muted
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.inference.model import Model
from bnnmc.results.predictive import Predictive
from bnnmc.selection.arguments import Data, Estimator, configured
from bnnmc.selection.splitting import Positions


def for_folds(estimator: NetworkEstimator, whole: Model) -> NetworkEstimator:
    """A copy that keeps the network of the `whole` table's model on any part of the rows."""
    # `resume` may have added draws, which the folds should have too.
    n_draws = estimator._fitted.run.n_draws if estimator.__sklearn_is_fitted__() else None
    return configured(estimator, hidden=whole.layout.hidden, n_draws=n_draws, progress=False)


def fit_quietly(estimator: Estimator, data: Data) -> Estimator:
    """A fitted copy. Any problems stay in its diagnostics, for the caller to report once."""
    for name in data.extras:
        if not has_fit_parameter(estimator, name):
            raise ValueError(f"{type(estimator).__name__} takes no {name}")
    model = configured(estimator)
    with muted():
        model.fit(data.X, data.y, data.sample_weight, **data.extras)
    return model


def fit_fold(estimator: Estimator, data: Data, train: Positions) -> Estimator:
    # A weight of zero drops a row, but every fold then has the same columns and classes.
    weights = data.weights * np.bincount(train, minlength=len(data.weights))
    return fit_quietly(estimator, replace(data, sample_weight=weights))


def predict_held(model: BaseEstimator, held: Data) -> tuple[Predictive | Floats, Floats]:
    """The rows' predictive or class probabilities, and the log density of their targets."""
    with muted():  # new levels and far rows are what a fold is there to test
        if is_classifier(model):
            probabilities = model.predict_proba(held.X)
            of_observed = (probabilities * held.is_class(model.classes_)).sum(axis=1)
            return probabilities, np.log(np.maximum(of_observed, np.finfo(float).tiny))
        errors = {} if held.y_err is None else {"y_err": held.errors}
        predictive = model.predictive(held.X, **errors)
    return predictive, predictive.logpdf(held.targets)
