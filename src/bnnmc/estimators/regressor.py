"""The Bayesian network for real targets."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from bnnmc.data.checks import Floats, check_errors, check_targets
from bnnmc.data.settings import Seed, check_flag
from bnnmc.estimators.base import NetworkEstimator, Targets
from bnnmc.families.noise import Noise
from bnnmc.inference.samplers import Sampler
from bnnmc.network.priors import Prior
from bnnmc.results.network_predictive import NetworkPredictive
from bnnmc.results.predictive import Predictive
from bnnmc.storage.atomic import FilePath


class BNNRegressor(RegressorMixin, NetworkEstimator):
    """A Bayesian neural network for regression, fitted by Markov chain Monte Carlo.

    hidden: the units of one layer, or of each of several. "auto" goes by the number of rows.
    activation: "tanh", "logistic" or "relu".
    prior: "hierarchical", "jeffreys", or a HierarchicalPrior, JeffreysPrior or GaussianPrior.
    noise: "gaussian", "student", "heteroscedastic", or a GaussianNoise or StudentNoise.
    sampler: "hmc", "metropolis", or an HMC or Metropolis.
    n_chains, n_warmup, n_draws: the lengths are for each chain; None is the sampler's default.
    thin: iterations for each draw that is kept.
    standardize: work on centred and scaled data. Results are in the user's units either way.
    dtype: "float32" or "float64", for the network's arithmetic.
    n_jobs: threads; None is every core. The draws do not depend on it.
    progress: True, False, or "auto" for a bar on long runs.
    checkpoint: a path at which to save the model every `checkpoint_seconds`, and on stopping.
    """

    def __init__(
        self,
        hidden: int | Sequence[int] | str = "auto",
        activation: str = "tanh",
        prior: str | Prior = "hierarchical",
        noise: str | Noise = "gaussian",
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, y_err: Any = None) -> Self:
        """Sample the posterior. `y` is (rows,) or (rows, outputs), with NaN where missing.

        A `sample_weight` of 2 is a repeated row. `y_err` gives known measurement sds, whose
        variance is added to the noise's.
        """
        return self._start(X, y, sample_weight, y_err)

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The predictive mean, and on request the sd of a new observation."""
        predictive = self.predictive(X, noise=bool(return_std))
        return (predictive.mean, np.array(predictive.std)) if return_std else predictive.mean

    def predictive(
        self, X: Any, noise: bool = True, y_err: Any = None, rejected: bool = False
    ) -> Predictive:
        """The distribution of a new observation at each row; without `noise`, of the function.

        y_err: known measurement sds of those observations.
        rejected: use accepted and rejected proposals (the paper's equation 14) instead of draws.
        """
        if y_err is not None and not noise:
            raise ValueError("y_err needs noise=True: the function itself has no measurement error")
        table, ensemble = self._encode(X), self._ensemble(rejected)
        shape = len(table), ensemble.problem.likelihood.n_targets
        errors = None if y_err is None else check_errors(y_err, np.zeros(shape))
        return NetworkPredictive(
            ensemble, table, self._fit.flat, check_flag("noise", noise), errors
        )

    def _check_targets(self, y: Any, y_err: Any, n_rows: int) -> Targets:
        given = check_targets(y, n_rows, allow_nan=True)
        values = given.reshape(n_rows, -1)
        errors = None if y_err is None else check_errors(y_err, values)
        return Targets(values, errors, 0, self._names_of(y), given.ndim == 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
