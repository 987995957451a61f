"""Checks that a plot was given the kind of model that it draws."""

from typing import Any

from numpy.typing import ArrayLike
from pandas import DataFrame
from sklearn.base import BaseEstimator

from bnnmc.selection.comparison import Comparison
from bnnmc.selection.networks import Networks

# An estimator, or a result that predicts like one: a comparison, a grid, a point estimate.
Model = Any


def estimator_of(model: Model) -> BaseEstimator:
    """The estimator that knows the columns of a result, such as a comparison or a grid."""
    if isinstance(model, Comparison):
        return model.models[model.best]
    return model._estimator if isinstance(model, Networks) else model


def is_classifier(model: object) -> bool:
    return hasattr(model, "classes_")


def check_regressor(model: object, instead: str) -> None:
    if is_classifier(model):
        raise TypeError(f"this plot is for regression: for a classifier, use plot.{instead}")
    if not hasattr(model, "predictive"):
        raise TypeError(f"model must be a fitted Bayesian regressor, not a {type(model).__name__}")


def as_fitted(model: BaseEstimator, table: ArrayLike) -> ArrayLike:
    """Give a table the column names that the model expects, if any."""
    if not hasattr(model, "feature_names_in_"):
        return table
    return DataFrame(table, columns=model.feature_names_in_)
