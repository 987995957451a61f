"""Shared setup for functions of an estimator: a private copy of it, its model and its rows."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils.validation import column_or_1d

from bnnmc.classical.linear.regression import BayesianLinearRegression
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import GivenFields
from bnnmc.data.frames import TableLike
from bnnmc.data.settings import seed_sequence
from bnnmc.estimators.arguments import given_rows
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.families.outcome import Outcome
from bnnmc.families.regression import Regression
from bnnmc.model.model import Model
from bnnmc.planning.plan import Plan
from bnnmc.planning.planner import Planner

Estimator = TypeVar("Estimator", bound=BaseEstimator)
Comparable = NetworkEstimator | BayesianLinearRegression  # estimators that have an evidence


def training_targets(estimator: NetworkEstimator) -> pd.DataFrame:
    """The targets of all the rows that a fitted estimator was given, with labels for classes."""
    model = estimator._fitted.model
    y = model.given.y
    values = estimator.classes_[y.astype(int)] if is_classifier(estimator) else y
    return pd.DataFrame(values, columns=model.target_names)


def training_rows(estimator: NetworkEstimator) -> Dataset:
    """All the rows that a fitted estimator was given, in a form that `fit` takes again."""
    model, y = estimator._fitted.model, training_targets(estimator)
    if is_classifier(estimator):  # so that a fit takes its labels as they are
        order = getattr(estimator, "_order_", None)
        y = y.astype(pd.CategoricalDtype(order or estimator.classes_, order is not None))
    y = y.iloc[:, 0] if model.flat or is_classifier(estimator) else y
    return replace(model.given, X=model.columns.typed_frame(model.given.X), y=y)


def is_class(rows: Dataset, classes: NDArray[np.generic]) -> NDArray[np.bool_]:
    """(row, class): one-hot labels. A missing or unknown label matches no class."""
    labels = column_or_1d(np.asarray(rows.y, dtype=object))
    known = np.where(pd.isna(labels), None, labels)
    return np.equal.outer(known, classes.astype(object)).astype(bool)


def configured(estimator: Estimator, **settings: object) -> Estimator:
    """An unfitted copy with no checkpoint. Settings that are unknown or None are ignored."""
    known = estimator.get_params()
    chosen: dict[str, object] = {name: v for name, v in settings.items() if v is not None}
    chosen["checkpoint"] = None
    return clone(estimator).set_params(**{k: v for k, v in chosen.items() if k in known})


def exact_plan(
    estimator: NetworkEstimator, rows: Dataset, **settings: object
) -> tuple[NetworkEstimator, Plan]:
    """A copy of the estimator, with its columns and classes set, and its plan for an exact method.

    Inputs are only standardised, as in the paper's model, unless `settings` say otherwise.
    """
    copy = configured(estimator, **{"inputs": "standard", **settings})
    return copy, copy._check(rows, for_exact_method=True).plan()


def model_of(
    estimator: NetworkEstimator,
    X: TableLike,
    y: TableLike,
    sample_weight: ArrayLike | None,
    fields: GivenFields,
    **settings: object,
) -> tuple[NetworkEstimator, Model]:
    """`exact_plan` from the arguments of `fit`. Returns the copy and the plan's model."""
    if not isinstance(estimator, NetworkEstimator):
        raise TypeError(f"estimator must be a BNNRegressor or BNNClassifier, not {estimator!r}")
    copy, plan = exact_plan(
        estimator, given_rows(estimator, X, y, sample_weight, fields), **settings
    )
    return copy, plan.model


def planner_of(estimator: NetworkEstimator, rows: Dataset) -> Planner:
    """A planner, after the errors and warnings that `fit` would give. `estimator` is unchanged."""
    return configured(estimator)._check(rows)


def outcomes_of(model: Model) -> list[Outcome] | None:
    """Each target's outcome, or None for a classifier."""
    return model.family.outcomes if isinstance(model.family, Regression) else None


def own_seed(estimator: NetworkEstimator) -> np.random.SeedSequence:
    """A seed whose streams are independent of those of the estimator's own chains."""
    return np.random.SeedSequence(seed_sequence(estimator.random_state).generate_state(4))
