"""Predictive distributions through scikit-learn's wrappers, which pass on only `predict`."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RANSACRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from bnnmc.data.frames import TableLike, as_pandas
from bnnmc.results.predictive import Predictive


def predictive(
    estimator: BaseEstimator, X: TableLike, noise: bool = True, y_err: ArrayLike | None = None
) -> Predictive:
    """The predictive distribution of a regressor, alone or inside a pipeline or a search.

    Parameters
    ----------
    estimator : fitted regressor, Pipeline, or search such as GridSearchCV
        Or one in a FrozenEstimator, RFE or RANSACRegressor, or last in a StackingRegressor. They
        may be nested.
    X : table of shape (row, column)
        As the first step takes it.
    noise : bool
        False gives the distribution of the function instead.
    y_err : float or array, optional
        Known measurement sds of the new observations, for a network.

    Returns
    -------
    Predictive

    See Also
    --------
    Predictive : What it returns.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import PolynomialFeatures
    >>> X = np.linspace(0, 2, 20)[:, None]
    >>> pipeline = make_pipeline(PolynomialFeatures(), bnnmc.BayesianLinearRegression())
    >>> bnnmc.predictive(pipeline.fit(X, X[:, 0] ** 2), [[1.5]]).mean.round(2)
    array([2.25])
    """
    model, inputs = innermost(estimator, X)
    if not hasattr(model, "predictive"):
        raise TypeError(f"{type(model).__name__} has no predictive distribution: {_advice(model)}")
    if y_err is not None and not has_fit_parameter(model, "y_err"):
        raise ValueError(f"{type(model).__name__} takes no y_err")
    errors = {} if y_err is None else {"y_err": y_err}
    found: Predictive = model.predictive(inputs, noise=noise, **errors)
    return found._indexed_as(X)


def innermost(estimator: BaseEstimator, X: TableLike) -> tuple[BaseEstimator, TableLike]:
    """The model that makes the predictions, and the rows as they reach it."""
    if isinstance(estimator, FrozenEstimator):  # first, since it has the attributes of its content
        return innermost(estimator.estimator, X)
    if isinstance(estimator, Pipeline):
        check_is_fitted(estimator)
        for _, step in estimator.steps[:-1]:
            # "passthrough" has no transform, and nor has a step that only resamples.
            X = step.transform(X) if hasattr(step, "transform") else X
        return innermost(estimator[-1], X)
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):
        check_is_fitted(estimator)
        if not estimator.refit:
            raise ValueError("this search has refit=False, so it keeps no model to predict with")
        return innermost(estimator.best_estimator_, X)
    if isinstance(estimator, RFE):
        check_is_fitted(estimator)
        kept: TableLike = np.asarray(estimator.transform(X))
        # From scikit-learn 1.10, a frame stays one.
        if (
            hasattr(estimator.estimator_, "feature_names_in_")
            and (frame := as_pandas(X)) is not None
        ):
            kept = frame.iloc[:, estimator.support_]
        return innermost(estimator.estimator_, kept)
    if isinstance(estimator, RANSACRegressor):
        check_is_fitted(estimator)
        return innermost(estimator.estimator_, np.asarray(X))
    if isinstance(estimator, StackingRegressor):
        check_is_fitted(estimator)
        return innermost(estimator.final_estimator_, estimator.transform(X))
    return estimator, X


def _advice(model: object) -> str:
    if isinstance(model, TransformedTargetRegressor):
        return "fit a BNNRegressor to y itself, and it will choose a transformation"
    if isinstance(model, BaseEstimator) and is_classifier(model):
        return "classes have predict_proba"
    return "the last step must be a regressor of bnnmc's"
