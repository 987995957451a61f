"""What every function of an estimator starts from: its data, and a private copy of it."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils.validation import column_or_1d

from bnnmc.classical.linear.regression import BayesianLinearRegression
from bnnmc.data.checks import (
    Floats,
    check_censored,
    check_errors,
    check_sample_weight,
    check_targets,
)
from bnnmc.data.frames import TableLike, as_pandas
from bnnmc.data.settings import seed_sequence
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.estimators.output_prior import warn_of_output_prior
from bnnmc.families.outcome import Outcome
from bnnmc.families.regression import Regression
from bnnmc.inference.model import Model
from bnnmc.inference.progress import check_progress
from bnnmc.inference.threads import thread_count

Estimator = TypeVar("Estimator", bound=BaseEstimator)
Comparable = NetworkEstimator | BayesianLinearRegression  # what has an evidence


def training_targets(estimator: NetworkEstimator) -> pd.DataFrame:
    """Of all the rows that a fitted estimator was given, with labels for classes."""
    model = estimator._fitted.model
    y = model.given.y
    values = estimator.classes_[y.astype(int)] if is_classifier(estimator) else y
    return pd.DataFrame(values, columns=model.target_names)


@dataclass(frozen=True)
class Data:
    """As the user gave it."""

    X: TableLike
    y: TableLike
    sample_weight: ArrayLike | None = None
    y_err: ArrayLike | None = None
    censored: ArrayLike | None = None

    @classmethod
    def of_training(cls, estimator: NetworkEstimator) -> "Data":
        """All the rows that a fitted estimator was given."""
        model = estimator._fitted.model
        given, y = model.given, training_targets(estimator)
        X = model.columns.typed_frame(given.X)
        if is_classifier(estimator):  # so that a fit takes its labels as they are
            y = y.astype(pd.CategoricalDtype(estimator.classes_))
        is_flat = model.flat or is_classifier(estimator)
        return cls(X, y.iloc[:, 0] if is_flat else y, given.weights, given.errors, given.censored)

    @property
    def extras(self) -> dict[str, ArrayLike]:
        """The arguments of `fit` that were given, of those that only some estimators have."""
        given = {"y_err": self.y_err, "censored": self.censored}
        return {name: values for name, values in given.items() if values is not None}

    @property
    def weights(self) -> Floats:
        return check_sample_weight(self.sample_weight, len(np.asarray(self.y)))

    @property
    def targets(self) -> Floats:
        """(row, target), for regression."""
        n_rows = len(np.asarray(self.y))
        return check_targets(self.y, n_rows, allow_nan=True).reshape(n_rows, -1)

    @property
    def errors(self) -> Floats | None:
        return None if self.y_err is None else check_errors(self.y_err, self.targets)

    @property
    def sides(self) -> Floats | None:
        """`censored` as (row, target), or None if no value is."""
        return None if self.censored is None else check_censored(self.censored, self.targets)

    def is_class(self, classes: NDArray[np.generic]) -> NDArray[np.bool_]:
        """(row, class)."""
        labels = column_or_1d(np.asarray(self.y, dtype=object))
        return np.equal.outer(
            np.where(pd.isna(labels), None, labels), classes.astype(object)
        ).astype(bool)

    def used(self, has_classes: bool) -> NDArray[np.bool_]:
        """Which rows have a weight and a target."""
        values = np.asarray(self.y, dtype=object) if has_classes else self.targets
        return (self.weights > 0) & pd.notna(values).reshape(len(values), -1).any(axis=1)

    def take(self, rows: NDArray[np.intp]) -> "Data":
        """Some rows to predict. Their weights are left behind."""
        extras = (None if each is None else each[rows] for each in (self.errors, self.sides))
        return Data(_rows_of(self.X, rows), _rows_of(self.y, rows), None, *extras)


def _rows_of(table: TableLike, rows: NDArray[np.intp]) -> TableLike:
    if (frame := as_pandas(table)) is not None:
        return frame.iloc[rows]
    if sparse.issparse(table):
        return sparse.csr_array(table)[rows]
    # As one array, a list's numbers would become text beside any text.
    return (
        [table[row] for row in rows]
        if isinstance(table, list | tuple)
        else np.asanyarray(table)[rows]
    )


def configured(estimator: Estimator, **settings: object) -> Estimator:
    """An unfitted copy that writes no checkpoint, with those settings it has that are not None."""
    known = estimator.get_params()
    chosen: dict[str, object] = {name: v for name, v in settings.items() if v is not None}
    chosen["checkpoint"] = None
    return clone(estimator).set_params(**{k: v for k, v in chosen.items() if k in known})


def model_of(
    estimator: NetworkEstimator, data: Data, **settings: object
) -> tuple[NetworkEstimator, Model]:
    """A copy of the estimator, which has noted the data's columns and classes, and its model.

    Its inputs are standard unless `settings` say otherwise: the paper's methods are for its model.
    """
    if not isinstance(estimator, NetworkEstimator):
        raise TypeError(f"estimator must be a BNNRegressor or BNNClassifier, not {estimator!r}")
    copy = configured(estimator, **{"inputs": "standard", **settings})
    thread_count(copy.n_jobs)
    check_progress(copy.progress)
    model = copy._model(data.X, data.y, data.sample_weight, data.y_err, data.censored)
    return copy, copy._chosen(model, automatic=False)


def checked_model(estimator: NetworkEstimator, data: Data) -> Model:
    """Raises and warns of the data and settings as `fit` would, but chooses no outcome or noise."""
    copy = configured(estimator)
    copy._check_running_settings()
    model = copy._model(data.X, data.y, data.sample_weight, **data.extras)
    warn_of_output_prior(model, copy.sampler)
    return model


def planned_model(estimator: NetworkEstimator, data: Data) -> Model:
    """The model that `fit` would sample. That may take trial fits."""
    return estimator._chosen(checked_model(estimator, data))


def outcomes_of(model: Model) -> list[Outcome] | None:
    """None for classes."""
    return model.family.outcomes if isinstance(model.family, Regression) else None


def own_seed(estimator: NetworkEstimator) -> np.random.SeedSequence:
    """Apart from the streams of the estimator's own chains."""
    return np.random.SeedSequence(seed_sequence(estimator.random_state).generate_state(4))
