"""The Bayesian network for classes."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from bnnmc.data.checks import Floats
from bnnmc.data.labels import encode_labels
from bnnmc.data.settings import Seed
from bnnmc.estimators.base import NetworkEstimator, Targets
from bnnmc.inference.samplers import Sampler
from bnnmc.network.priors import Prior
from bnnmc.storage.atomic import FilePath


class BNNClassifier(ClassifierMixin, NetworkEstimator):
    """A Bayesian neural network for two classes or many, fitted by Markov chain Monte Carlo.

    The settings are those of BNNRegressor, without `noise`.
    """

    def __init__(
        self,
        hidden: int | Sequence[int] | str = "auto",
        activation: str = "tanh",
        prior: str | Prior = "hierarchical",
        sampler: str | Sampler = "hmc",
        n_chains: int = 4,
        n_warmup: int | None = None,
        n_draws: int | None = None,
        thin: int = 1,
        standardize: bool = True,
        dtype: Any = "float32",
        n_jobs: int | None = None,
        progress: bool | str = "auto",
        random_state: Seed = None,
        checkpoint: FilePath | None = None,
        checkpoint_seconds: float = 30.0,
    ) -> None:
        self._keep_settings(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Sample the posterior. A `sample_weight` of 2 is a repeated row."""
        return self._start(X, y, sample_weight)

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row."""
        best = np.argmax(self.predict_proba(X), axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """(row, class) probabilities, and on request their sd over the posterior."""
        mean, sd = self._ensemble().function_moments(self._encode(X))
        return (mean, sd) if return_std else mean

    def _check_targets(self, y: Any, y_err: Any, n_rows: int) -> Targets:
        if y_err is not None:
            raise ValueError("y_err is for regression: classes have no measurement error")
        self.classes_, numbers = encode_labels(y, n_rows)
        column = numbers.astype(np.float64)[:, None]
        return Targets(column, None, len(self.classes_), self._names_of(y), flat=False)
