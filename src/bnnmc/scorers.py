"""Scores of whole predictive distributions, for scikit-learn's `scoring=`. Greater is better."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import roots_legendre
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.validation import column_or_1d

from bnnmc.data.checks import (
    Floats,
    check_aligned,
    check_censored,
    check_errors,
    check_length,
    check_sample_weight,
    check_targets,
)
from bnnmc.data.frames import TableLike
from bnnmc.estimators.pipelines import innermost, predictive
from bnnmc.estimators.scored_targets import targets_as_read
from bnnmc.estimators.stopped_runs import has_rows
from bnnmc.results.predictive import Predictive

__all__ = ["log_likelihood", "neg_crps"]

# The CRPS is an integral over the levels of quantiles. This many nodes give it to about 0.1%, or
# to 1% for a single row of counts, whose quantiles jump.
N_LEVELS = 64


def log_likelihood(
    estimator: BaseEstimator,
    X: TableLike,
    y: TableLike,
    sample_weight: ArrayLike | None = None,
    *,
    y_err: ArrayLike | None = None,
    censored: ArrayLike | None = None,
) -> float:
    """The mean over the rows of the log predictive density, or of the log probability.

    Parameters
    ----------
    estimator : fitted regressor or classifier, alone or inside a pipeline or a search
    X : table of shape (row, column)
    y : array of shape (row,) or (row, output)
        Several outputs are scored jointly. Missing targets are left out.
    sample_weight : array of shape (row,), optional
    y_err, censored : arrays, optional
        As in `fit`. A model that was fitted with one needs it here too: 0 says that `y` is exact.
        A censored value is scored by the probability of lying beyond it.

    Returns
    -------
    float

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> X = np.linspace(0, 1, 20)[:, None]
    >>> line, scoring = bnnmc.BayesianLinearRegression(), bnnmc.scorers.log_likelihood
    >>> cross_val_score(line, X, np.exp(X[:, 0]), scoring=scoring).shape
    (5,)
    """
    if is_classifier(estimator):
        if y_err is not None or censored is not None:
            raise ValueError("y_err and censored are for regression, and not for classes")
        return _mean(_class_log_probabilities(estimator, X, y)[:, None], sample_weight)
    found, targets, sides = _predicted(estimator, X, y, y_err, censored)
    is_unknown = np.isnan(targets).all(axis=1)
    return _mean(np.where(is_unknown, np.nan, found.logpdf(targets, sides))[:, None], sample_weight)


def neg_crps(
    estimator: BaseEstimator,
    X: TableLike,
    y: TableLike,
    sample_weight: ArrayLike | None = None,
    *,
    y_err: ArrayLike | None = None,
    censored: ArrayLike | None = None,
) -> float:
    """Minus the mean continuous ranked probability score, which is in the target's units.

    Parameters
    ----------
    estimator : fitted regressor, alone or inside a pipeline or a search
    X : table of shape (row, column)
    y : array of shape (row,) or (row, output)
        Several outputs' scores are averaged. Missing targets are left out.
    sample_weight : array of shape (row,), optional
    y_err, censored : arrays, optional
        As for `log_likelihood`, but a censored value has no such score, and is refused.

    Returns
    -------
    float

    Examples
    --------
    >>> X = np.linspace(0, 1, 20)[:, None]
    >>> line = bnnmc.BayesianLinearRegression().fit(X, np.exp(X[:, 0]))
    >>> round(bnnmc.scorers.neg_crps(line, [[0.5]], [2.7]), 1)
    -0.9
    """
    found, targets, sides = _predicted(estimator, X, y, y_err, censored)
    if sides is not None and sides[check_sample_weight(sample_weight, len(sides)) > 0].any():
        raise ValueError("neg_crps cannot score censored values: use bnnmc.scorers.log_likelihood")
    nodes, weights = roots_legendre(N_LEVELS)
    levels = (nodes + 1) / 2
    errors = targets - found._quantiles(levels)
    pinball = errors * (levels[:, None, None] - (errors < 0))
    return -_mean(np.einsum("l,lro->ro", weights, pinball), sample_weight)


def _predicted(
    estimator: BaseEstimator,
    X: TableLike,
    y: TableLike,
    y_err: ArrayLike | None,
    censored: ArrayLike | None,
) -> tuple[Predictive, Floats, Floats | None]:
    """The predictive, and the targets and their censoring as (row, target)."""
    check_aligned(X, y=y, y_err=y_err, censored=censored)
    model, inputs = innermost(estimator, X)
    y = targets_as_read(model, y, censored)
    # A slim model has no rows, and so cannot tell how it was fitted.
    if has_rows(model):
        given = model._fit.model.given
        _require("censored", censored, given.censored)
        _require("y_err", y_err, given.errors)
    if y_err is not None:  # a missing target needs no error
        values = check_targets(y, len(np.asarray(y)), allow_nan=True)
        y_err = check_errors(y_err, values.reshape(len(values), -1))
    found = predictive(model, inputs, y_err=y_err)
    targets = found._table(check_targets(y, found._n_rows, allow_nan=True))
    return found, targets, check_censored(censored, targets)


def _require(name: str, scored: ArrayLike | None, fitted: Floats | None) -> None:
    """Without routing, scikit-learn gives a fold's metadata to `fit` and not to the scorer."""
    if scored is None and fitted is not None and fitted.any():
        raise ValueError(
            f"the model was fitted with {name}, so the scorer needs it too ({name}=0 if y is "
            "exact). In a search or a cross-validation, call sklearn.set_config("
            f"enable_metadata_routing=True) and the model's set_fit_request({name}=True)"
        )


def _class_log_probabilities(estimator: BaseEstimator, X: TableLike, y: TableLike) -> Floats:
    """NaN for a missing label. A class that the model never saw has a probability of 0."""
    check_aligned(X, y=y)
    probabilities, y = estimator.predict_proba(X), targets_as_read(innermost(estimator, X)[0], y)
    labels = column_or_1d(np.asarray(y, dtype=object))
    check_length("y", labels, len(probabilities))
    which = pd.Index(estimator.classes_, dtype=object).get_indexer(pd.Index(labels, dtype=object))
    of_labels = np.where(which < 0, 0, probabilities[np.arange(len(which)), which])
    with np.errstate(divide="ignore"):
        return np.where(pd.isna(labels), np.nan, np.log(of_labels))


def _mean(scores: Floats, sample_weight: ArrayLike | None) -> float:
    """Over each column's rows that are not NaN, and then over the columns that have any."""
    weights = check_sample_weight(sample_weight, len(scores))[:, None] * ~np.isnan(scores)
    totals = weights.sum(axis=0)
    if not totals.any():
        raise ValueError("y has no value to score: every target is missing or has no weight")
    sums = (np.where(weights > 0, scores, 0) * weights).sum(axis=0)
    return float(np.mean(sums[totals > 0] / totals[totals > 0]))


def _metadata_request(name: str) -> MetadataRequest:
    """All of it, unasked: a score without the metadata of its rows would be wrong."""
    request = MetadataRequest(owner=name)
    for metadata in "sample_weight", "y_err", "censored":
        request.score.add_request(param=metadata, alias=True)
    return request


# What scikit-learn asks of a scorer, with routing and without it.
for _scorer in log_likelihood, neg_crps:
    vars(_scorer)["get_metadata_routing"] = partial(_metadata_request, _scorer.__name__)
    vars(_scorer)["_accept_sample_weight"] = lambda: True
