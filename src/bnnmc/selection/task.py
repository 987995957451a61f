"""An estimator with its data: what every function of an estimator starts from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from bnnmc.data.checks import Floats
from bnnmc.data.settings import seed_sequence
from bnnmc.estimators.base import NetworkEstimator, Posed
from bnnmc.inference.model import Problem
from bnnmc.inference.progress import check_progress
from bnnmc.inference.threads import thread_count


@dataclass(frozen=True)
class Data:
    """As the user gave it."""

    X: Any
    y: Any
    sample_weight: Any = None
    y_err: Any = None


def configured(estimator: Any, **settings: Any) -> Any:
    """An unfitted copy that writes no checkpoint, with those settings it has that are not None."""
    known = estimator.get_params()
    chosen = {name: value for name, value in settings.items() if value is not None}
    chosen["checkpoint"] = None
    return clone(estimator).set_params(**{k: v for k, v in chosen.items() if k in known})


@dataclass(frozen=True)
class Task:
    """A private copy of a network estimator, which has noted the data's columns and classes."""

    estimator: Any
    posed: Posed

    @classmethod
    def of(cls, estimator: Any, data: Data, **settings: Any) -> "Task":
        if not isinstance(estimator, NetworkEstimator):
            raise TypeError(f"estimator must be a BNNRegressor or BNNClassifier, not {estimator!r}")
        copy = configured(estimator, **settings)
        thread_count(copy.n_jobs)
        check_progress(copy.progress)
        return cls(copy, copy._pose(data.X, data.y, data.sample_weight, data.y_err))

    @property
    def problem(self) -> Problem:
        return self.posed.problem

    def with_problem(self, problem: Problem) -> "Task":
        return replace(self, posed=self.posed._replace(problem=problem))

    def seed(self) -> np.random.SeedSequence:
        """Apart from the streams of the estimator's own chains."""
        root = seed_sequence(self.estimator.random_state)
        return np.random.SeedSequence(root.generate_state(4))

    def encode(self, X: Any) -> Floats:
        return self.posed.columns.encode(self.estimator, X)
