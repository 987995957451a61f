"""What every function of an estimator starts from: its data, and a private copy of it."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from bnnmc.classical.linear.regression import BayesianLinearRegression
from bnnmc.data.frames import TableLike
from bnnmc.data.settings import seed_sequence
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.inference.model import Model
from bnnmc.inference.progress import check_progress
from bnnmc.inference.threads import thread_count

Estimator = TypeVar("Estimator", bound=BaseEstimator)
Comparable = NetworkEstimator | BayesianLinearRegression  # what has an evidence


@dataclass(frozen=True)
class Data:
    """As the user gave it."""

    X: TableLike
    y: TableLike
    sample_weight: ArrayLike | None = None
    y_err: ArrayLike | None = None


def configured(estimator: Estimator, **settings: object) -> Estimator:
    """An unfitted copy that writes no checkpoint, with those settings it has that are not None."""
    known = estimator.get_params()
    chosen: dict[str, object] = {name: v for name, v in settings.items() if v is not None}
    chosen["checkpoint"] = None
    return clone(estimator).set_params(**{k: v for k, v in chosen.items() if k in known})


def model_of(
    estimator: NetworkEstimator, data: Data, **settings: object
) -> tuple[NetworkEstimator, Model]:
    """A copy of the estimator, which has noted the data's columns and classes, and its model."""
    if not isinstance(estimator, NetworkEstimator):
        raise TypeError(f"estimator must be a BNNRegressor or BNNClassifier, not {estimator!r}")
    copy = configured(estimator, **settings)
    thread_count(copy.n_jobs)
    check_progress(copy.progress)
    model = copy._model(data.X, data.y, data.sample_weight, data.y_err)
    return copy, copy._chosen(model, automatic=False)


def own_seed(estimator: NetworkEstimator) -> np.random.SeedSequence:
    """Apart from the streams of the estimator's own chains."""
    return np.random.SeedSequence(seed_sequence(estimator.random_state).generate_state(4))
