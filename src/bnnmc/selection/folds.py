"""Fitting a model to some of the rows, and predicting others."""

from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import has_fit_parameter

from bnnmc.data.checks import Floats
from bnnmc.data.columns import MAX_CATEGORIES
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Kind, of_kind
from bnnmc.data.notices import muted
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.families.outcome import Outcome
from bnnmc.model.effects.process import Process
from bnnmc.model.model import Model
from bnnmc.results.predictive import Predictive
from bnnmc.selection.arguments import Estimator, configured, is_class, outcomes_of
from bnnmc.selection.splitting import Positions


def for_folds(estimator: NetworkEstimator, whole: Model) -> NetworkEstimator:
    """A copy that keeps the network, outcome and time of the `whole` table's model on any rows.

    Left to itself, a fold could take the only zero to be impossible, or counts to have a density.
    The transformation and the noise are still chosen from each fold's own rows.
    """
    # `resume` may have added draws, which the folds should have too.
    fit = estimator._fitted if estimator.__sklearn_is_fitted__() else None
    # With an adaptive run length, each fold decides for itself when to stop.
    n_draws = fit.run.n_draws if fit and not fit.plan.length.stopping else None
    alike = {"hidden": whole.layout.hidden, "outcome": _stated(whole), "n_draws": n_draws}
    copy = configured(estimator, **alike, progress=False)
    return copy if whole.terms_of(Process) or copy.time != "auto" else copy.set_params(time=None)


def _stated(whole: Model) -> list[Outcome | str] | None:
    """A target with a slip outside its outcome is read again, or the slip would be refused."""
    if (outcomes := outcomes_of(whole)) is None:
        return None
    rows = whole.given.take(whole.given.is_informative)
    return [
        each if (each._allows(rows.observed[:, k]) | np.isnan(rows.y[:, k])).all() else "auto"
        for k, each in enumerate(outcomes)
    ]


def fit_quietly(estimator: Estimator, data: Dataset) -> Estimator:
    """A fitted copy. Any problems stay in its diagnostics, for the caller to report once."""
    for name in data.fields:
        if not has_fit_parameter(estimator, name):
            raise ValueError(f"{type(estimator).__name__} takes no {name}")
    model = configured(estimator)
    with muted():
        model.fit(data.X, data.y, **data.arguments)
    return model


def fit_fold(estimator: Estimator, data: Dataset, train: Positions) -> Estimator:
    # A weight of zero drops a row, but every fold then has the same columns and classes.
    weights = data.weights * np.bincount(train, minlength=len(data))
    return fit_quietly(estimator, replace(data, weights=weights))


def held_rows(model: BaseEstimator, data: Dataset, test: Positions) -> Dataset:
    """The tested rows. A level that none of the fold's fitted rows has is rewritten as unseen."""
    held = data.take(test)
    if not isinstance(model, NetworkEstimator):
        return held
    fitted = model._fitted.model
    with muted():
        cells = model._cells(held.X)
    is_new = np.zeros(cells.shape, dtype=bool)
    for j, column in enumerate(fitted.columns):
        if column.kind == "category":  # an ordered level has its place even without rows
            is_known = cells[:, j] < len(column.categories or ())
            is_new[:, j] = is_known & ~np.isin(cells[:, j], fitted.distinct.X[:, j])
    if not is_new.any():
        return held
    return replace(held, X=fitted.columns.frame(cells + MAX_CATEGORIES * is_new))


def predict_held(model: BaseEstimator, held: Dataset) -> tuple[Predictive | Floats, Floats]:
    """The rows' predictive or class probabilities, and the log density of their targets."""
    with muted():  # new levels and far rows are what a fold is there to test
        if is_classifier(model):
            probabilities = model.predict_proba(held.X)
            of_observed = (probabilities * is_class(held, model.classes_)).sum(axis=1)
            return probabilities, np.log(np.maximum(of_observed, np.finfo(float).tiny))
        predictive = model.predictive(held.X, **of_kind(held.fields, Kind.ERROR))
    return predictive, predictive._log_scores(held)
