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
    check_length,
    check_sample_weight,
    check_targets,
)
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import FIELDS, GivenFields, Kind, check_repeated, is_neutral, of_kind
from bnnmc.data.frames import TableLike
from bnnmc.data.targets import is_text
from bnnmc.estimators.arguments import scored_targets
from bnnmc.estimators.pipelines import innermost, predictive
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
    **fields: ArrayLike | None,
) -> float:
    """The mean over the rows of the log predictive density, or of the log probability.

    Parameters
    ----------
    estimator : fitted regressor or classifier, alone or inside a pipeline or a search
    X : table of shape (row, column)
    y : array of shape (row,) or (row, output)
        Several outputs are scored jointly. Missing targets are left out.
    sample_weight : array of shape (row,), optional
    **fields : arrays, optional
        The other arguments of `fit`, such as `y_err` and `censored`. A model that was fitted with
        one needs it here too. An interval is scored by its probability.

    Returns
    -------
    float

    See Also
    --------
    neg_crps : A score that can compare models with different outcomes.

    Notes
    -----
    A density cannot be compared with a probability, so give every model in a search the same
    `outcome`. A field of 0, or `y_upper=y`, says that `y` is exact.

    References
    ----------
    - Gneiting and Raftery (2007). Strictly proper scoring rules, prediction, and estimation.
      Journal of the American Statistical Association 102.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> X = np.linspace(0, 1, 20)[:, None]
    >>> line, scoring = bnnmc.BayesianLinearRegression(), bnnmc.scorers.log_likelihood
    >>> cross_val_score(line, X, np.exp(X[:, 0]), scoring=scoring).shape
    (5,)
    """
    if is_classifier(estimator):
        return _mean(_class_log_probabilities(estimator, X, y, fields)[:, None], sample_weight)
    found, rows = _predicted(estimator, X, y, fields)
    scores = np.where(rows.is_informative, found._log_scores(rows), np.nan)
    return _mean(scores[:, None], sample_weight)


def neg_crps(
    estimator: BaseEstimator,
    X: TableLike,
    y: TableLike,
    sample_weight: ArrayLike | None = None,
    **fields: ArrayLike | None,
) -> float:
    """Minus the mean continuous ranked probability score, which is in the target's units.

    Parameters
    ----------
    estimator : fitted regressor, alone or inside a pipeline or a search
    X : table of shape (row, column)
    y : array of shape (row,) or (row, output)
        Several outputs' scores are averaged. Missing targets are left out.
    sample_weight : array of shape (row,), optional
    **fields : arrays, optional
        As for `log_likelihood`, but a censored value has no such score, and is refused.

    Returns
    -------
    float

    See Also
    --------
    log_likelihood : Also scores classes and censored values.

    Notes
    -----
    It is computed from 64 quantiles.

    References
    ----------
    - Gneiting and Raftery (2007). Strictly proper scoring rules, prediction, and estimation.
      Journal of the American Statistical Association 102.

    Examples
    --------
    >>> X = np.linspace(0, 1, 20)[:, None]
    >>> line = bnnmc.BayesianLinearRegression().fit(X, np.exp(X[:, 0]))
    >>> round(bnnmc.scorers.neg_crps(line, [[0.5]], [2.7]), 1)
    -0.9
    """
    found, rows = _predicted(estimator, X, y, fields)
    if rows.observed.is_interval[check_sample_weight(sample_weight, len(rows)) > 0].any():
        raise ValueError("neg_crps cannot score censored values: use bnnmc.scorers.log_likelihood")
    nodes, weights = roots_legendre(N_LEVELS)
    levels = (nodes + 1) / 2
    errors = rows.targets - found._quantiles(levels)
    pinball = errors * (levels[:, None, None] - (errors < 0))
    return -_mean(np.einsum("l,lro->ro", weights, pinball), sample_weight)


def _predicted(
    estimator: BaseEstimator, X: TableLike, y: TableLike, fields: GivenFields
) -> tuple[Predictive, Dataset]:
    check_aligned(X, y=y, **fields)
    model, inputs = innermost(estimator, X)
    rows = scored_targets(model, y, fields)
    # A slim model has no rows, and so cannot tell how it was fitted. Text has its own bounds.
    if has_rows(model) and not is_text(y):
        _check_routed(model._fit.model.given, rows)
    found = predictive(model, inputs, **of_kind(rows.fields, Kind.ERROR))
    found._table(check_targets(rows.y, found._n_rows, allow_nan=True))
    return found, rows


def _check_routed(fitted: Dataset, scored: Dataset) -> None:
    """Without routing, scikit-learn gives a fold's metadata to `fit` and not to the scorer."""
    for name, values in fitted.fields.items():
        routing = (
            ". In a search or a cross-validation, call sklearn.set_config("
            f"enable_metadata_routing=True) and the model's set_fit_request({name}=True)"
        )
        if not is_neutral(name, values, fitted.y):
            check_repeated([name], scored.fields, "the scorer needs", routing)


def _class_log_probabilities(
    estimator: BaseEstimator, X: TableLike, y: TableLike, fields: GivenFields
) -> Floats:
    """NaN for a missing label. A class that the model never saw has a probability of 0."""
    check_aligned(X, y=y)
    probabilities = estimator.predict_proba(X)
    y = scored_targets(innermost(estimator, X)[0], y, fields).y
    labels = column_or_1d(np.asarray(y, dtype=object))
    check_length("y", labels, len(probabilities))
    which = pd.Index(estimator.classes_, dtype=object).get_indexer(pd.Index(labels, dtype=object))
    of_labels = np.where(which < 0, 0, probabilities[np.arange(len(which)), which])
    with np.errstate(divide="ignore"):
        return np.where(pd.isna(labels), np.nan, np.log(of_labels))


def _mean(scores: Floats, sample_weight: ArrayLike | None) -> float:
    """The weighted mean of each column, skipping NaN, and then the mean over non-empty columns."""
    weights = check_sample_weight(sample_weight, len(scores))[:, None] * ~np.isnan(scores)
    totals = weights.sum(axis=0)
    if not totals.any():
        raise ValueError("y has no value to score: every target is missing or has no weight")
    sums = (np.where(weights > 0, scores, 0) * weights).sum(axis=0)
    return float(np.mean(sums[totals > 0] / totals[totals > 0]))


def _metadata_request(name: str) -> MetadataRequest:
    """Requests every field by default: a score that ignored one would be wrong."""
    request = MetadataRequest(owner=name)
    for metadata in "sample_weight", *FIELDS:
        request.score.add_request(param=metadata, alias=True)
    return request


# What scikit-learn asks of a scorer, with routing and without it.
for _scorer in log_likelihood, neg_crps:
    vars(_scorer)["get_metadata_routing"] = partial(_metadata_request, _scorer.__name__)
    vars(_scorer)["_accept_sample_weight"] = lambda: True
