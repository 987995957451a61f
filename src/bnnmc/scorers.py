"""Scores of whole predictive distributions, for scikit-learn's `scoring=`. Greater is better."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import roots_legendre
from sklearn.base import BaseEstimator, is_classifier

from bnnmc.data.checks import Floats, check_sample_weight, check_targets
from bnnmc.data.frames import TableLike
from bnnmc.data.labels import check_labels
from bnnmc.estimators.pipelines import predictive

__all__ = ["log_likelihood", "neg_crps"]

# The CRPS is an integral over the levels of quantiles. This many nodes give it to about 0.1%, or
# to 1% for a single row of counts, whose quantiles jump.
N_LEVELS = 64


def log_likelihood(
    estimator: BaseEstimator, X: TableLike, y: TableLike, sample_weight: ArrayLike | None = None
) -> float:
    """The mean over the rows of the log predictive density, or of the log probability.

    Parameters
    ----------
    estimator : fitted regressor or classifier, alone or inside a pipeline or a search
    X : table of shape (row, column)
    y : array of shape (row,) or (row, output)
        Several outputs are scored jointly. Targets that are NaN are left out.
    sample_weight : array of shape (row,), optional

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
        return _mean(_class_log_probabilities(estimator, X, y)[:, None], sample_weight)
    found = predictive(estimator, X)
    targets = check_targets(y, found._n_rows, allow_nan=True)
    is_unknown = np.isnan(found._table(targets)).all(axis=1)
    return _mean(np.where(is_unknown, np.nan, found.logpdf(targets))[:, None], sample_weight)


def neg_crps(
    estimator: BaseEstimator, X: TableLike, y: TableLike, sample_weight: ArrayLike | None = None
) -> float:
    """Minus the mean continuous ranked probability score, which is in the target's units.

    Parameters
    ----------
    estimator : fitted regressor, alone or inside a pipeline or a search
    X : table of shape (row, column)
    y : array of shape (row,) or (row, output)
        Several outputs' scores are averaged. Targets that are NaN are left out.
    sample_weight : array of shape (row,), optional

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
    found = predictive(estimator, X)
    targets = found._table(check_targets(y, found._n_rows, allow_nan=True))
    nodes, weights = roots_legendre(N_LEVELS)
    levels = (nodes + 1) / 2
    errors = targets - found._quantiles(levels)
    pinball = errors * (levels[:, None, None] - (errors < 0))
    return -_mean(np.einsum("l,lro->ro", weights, pinball), sample_weight)


def _class_log_probabilities(estimator: BaseEstimator, X: TableLike, y: TableLike) -> Floats:
    """A class that the model never saw has a probability of 0."""
    probabilities = estimator.predict_proba(X)
    known = pd.Index(estimator.classes_, dtype=object)
    which = known.get_indexer(pd.Index(check_labels(y, len(probabilities)), dtype=object))
    with np.errstate(divide="ignore"):
        return np.log(np.where(which < 0, 0, probabilities[np.arange(len(which)), which]))


def _mean(scores: Floats, sample_weight: ArrayLike | None) -> float:
    """Over each column's rows that are not NaN, and then over the columns that have any."""
    weights = check_sample_weight(sample_weight, len(scores))[:, None] * ~np.isnan(scores)
    totals = weights.sum(axis=0)
    if not totals.any():
        raise ValueError("y has no value to score: every target is missing or has no weight")
    sums = (np.where(weights > 0, scores, 0) * weights).sum(axis=0)
    return float(np.mean(sums[totals > 0] / totals[totals > 0]))


# A search with several scorers and weights asks this of each, and fails at a plain function.
for _scorer in log_likelihood, neg_crps:
    vars(_scorer)["_accept_sample_weight"] = lambda: True
