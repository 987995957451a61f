"""`bnnmc.prior_predictive`: what a model expects before it learns from the data."""

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.frames import TableLike
from bnnmc.data.settings import Seed, check_count
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.model.model import Model
from bnnmc.results.network_predictive import NetworkPredictive
from bnnmc.results.tables import Table
from bnnmc.selection.arguments import model_of, own_seed
from bnnmc.selection.networks import Networks

MOST_VALUES = 2 * 10**8


def prior_predictive(
    estimator: NetworkEstimator,
    X: TableLike,
    y: TableLike,
    *,
    n_draws: int = 200,
    random_state: Seed = None,
) -> "PriorPredictive":
    """Networks drawn from the prior. `y` gives only the targets' units, or the classes.

    Parameters
    ----------
    estimator : BNNRegressor or BNNClassifier
        It gives the network and the priors, and is left unfitted.
    X, y : tables of shapes (row, column) and (row,) or (row, output)
    n_draws : int
    random_state : int, SeedSequence or generator, optional
        None is the estimator's own.

    Returns
    -------
    PriorPredictive

    See Also
    --------
    plot.prior : Draws such functions.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
    >>> networks = bnnmc.prior_predictive(bnnmc.BNNRegressor(hidden=2), X, y, n_draws=50)
    >>> networks.observations.shape
    (50, 4)
    """
    estimator, model = model_of(estimator, X, y, None, {}, inputs=None, random_state=random_state)
    if model.is_least_squares:
        raise ValueError("least-squares output weights have no prior: use 'integrated'")
    values_each = max(model.state_size, len(model.given) * model.family.n_outputs)
    check_count("n_draws", n_draws, maximum=MOST_VALUES // values_each)
    rng = np.random.default_rng(own_seed(estimator))
    return PriorPredictive(estimator, model, model.draw_prior(rng, n_draws), X, rng)


class PriorPredictive(Networks):
    """Networks drawn from the prior. Its methods take any rows.

    Attributes
    ----------
    functions : array of shape (draw, row), then any outputs or classes
        Each network's values, or its class probabilities, at the rows that were given.
    observations : array of shape (draw, row), then any outputs
        A data set made by each network, with that draw's noise; or class labels.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
    >>> networks = bnnmc.prior_predictive(bnnmc.BNNRegressor(hidden=2), X, y, n_draws=50)
    >>> networks.functions.shape
    (50, 4)
    """

    def __init__(
        self,
        estimator: NetworkEstimator,
        model: Model,
        states: Floats,
        X: TableLike,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(estimator, model, states)
        self.functions = self.function_draws(X)
        self.observations = self._labels(rng) if self._has_classes else self._values(X, rng)

    def summary(self) -> Table:
        """The range of what was drawn.

        Returns
        -------
        Table

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
        >>> networks = bnnmc.prior_predictive(bnnmc.BNNRegressor(hidden=2), X, y, n_draws=50)
        >>> list(networks.summary().to_frame().index)
        ['function', 'observation']
        """
        title = f"{len(self.functions):,} draws from the prior of {self._model.layout}"
        if self._has_classes:
            drawn = {"largest probability": self.functions.max(axis=2)}
        else:
            shape = (*self.functions.shape[:2], -1)
            kinds = {"function": self.functions, "observation": self.observations}
            drawn = {
                kind if values.ndim == 2 else f"{kind} [{k}]": column
                for kind, values in kinds.items()
                for k, column in enumerate(values.reshape(shape).T)
            }
        rows = [(name, *np.quantile(values, [0.05, 0.5, 0.95])) for name, values in drawn.items()]
        return Table.of(title, ("", "5%", "median", "95%"), rows)

    def _values(self, X: TableLike, rng: np.random.Generator) -> Floats:
        predictive = NetworkPredictive.at(self._ensemble, self._cells(X), noise=True)
        return predictive._shaped(predictive._sample_from(np.arange(len(self.functions)), rng))

    def _labels(self, rng: np.random.Generator) -> NDArray[np.generic]:
        levels = rng.random((*self.functions.shape[:2], 1))
        passed = self.functions.cumsum(axis=2)[..., :-1] < levels
        return self._estimator.classes_[passed.sum(axis=2)]
