"""`bnnmc.backpropagation`: the conventional baseline, one network at a minimum of its error."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from bnnmc._core.base.buffers import StopFlag
from bnnmc.data.frames import TableLike
from bnnmc.data.settings import Seed, check_choice, check_count
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.families.noise import GaussianNoise
from bnnmc.inference.mcmc.run import MAX_CHAINS
from bnnmc.inference.optimizing import Optimizer, Optimum
from bnnmc.inference.threads import map_threads
from bnnmc.model.model import Model
from bnnmc.model.priors import GaussianPrior
from bnnmc.planning.family import first_family
from bnnmc.planning.pilot import with_family
from bnnmc.planning.starts import small_state
from bnnmc.results.tables import Table
from bnnmc.results.weights import name_weights, user_weights
from bnnmc.selection.arguments import model_of, own_seed
from bnnmc.selection.networks import Networks

FLAT_SCALE = 1e12
# The Jeffreys prior is zero at w = 0, so the likelihood alone must first settle the signs.
FREE_ITERATIONS = 50


def backpropagation(
    estimator: NetworkEstimator,
    X: TableLike,
    y: TableLike,
    objective: str = "least_squares",
    *,
    max_iter: int = 1000,
    sample_weight: ArrayLike | None = None,
    random_state: Seed = None,
    **fields: ArrayLike | None,
) -> "PointEstimate":
    """The best of `n_chains` descents by conjugate gradients, from random starts.

    Parameters
    ----------
    estimator : BNNRegressor or BNNClassifier
        It gives the network and the priors, and is left unfitted.
    X, y : tables of shapes (row, column) and (row,) or (row, output)
    objective : {"least_squares", "map"}
        The paper's equation 8 on standardised targets (for classes, the cross-entropy); or the mode
        of the weights and the noise under the estimator's prior, with its scales at their medians.
    max_iter : int
        For each descent.
    sample_weight : array of shape (row,), optional
        As in `fit`.
    random_state : int, SeedSequence or generator, optional
        None is the estimator's own.
    **fields : arrays, optional
        The other arguments of `fit`, such as `y_err` and `censored`.

    Returns
    -------
    PointEstimate

    See Also
    --------
    BNNRegressor : Samples the whole posterior.

    Notes
    -----
    A descent that stalls at a bound is finished by L-BFGS-B.

    References
    ----------
    - Goodrich. Markov Chain Monte Carlo Bayesian learning for neural networks. Old Dominion
      University.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
    >>> model = bnnmc.BNNRegressor(hidden=1, prior="gaussian", random_state=0)
    >>> found = bnnmc.backpropagation(model, X, y, max_iter=20)
    >>> found.predict([[1.5]]).shape
    (1,)
    """
    check_choice("objective", objective, ("least_squares", "map"))
    check_count("max_iter", max_iter)
    estimator, model = model_of(estimator, X, y, sample_weight, fields, random_state=random_state)
    n_starts = check_count("n_chains", estimator.n_chains, maximum=MAX_CHAINS)
    # A line search needs float64, and every weight is moved.
    model = replace(model, dtype="float64", output_weights="sampled")
    unpenalized, stop = _unpenalized(model, estimator), StopFlag()

    def least_squares(seed: np.random.SeedSequence, n_iterations: int) -> Optimum:
        start = small_state(unpenalized, np.random.default_rng(seed))
        optimizer = Optimizer(unpenalized, stop)
        # With known errors or intervals, the noise scale affects the fit, so optimise it too.
        return (optimizer.both if model.given.fields else optimizer.weights)(start, n_iterations)

    def mode(seed: np.random.SeedSequence) -> Optimum:
        start = small_state(model, np.random.default_rng(seed))
        if model.family.n_outputs == unpenalized.family.n_outputs:
            n = model.layout.n_weights
            start[:n] = least_squares(seed, FREE_ITERATIONS).state[:n]
        optimizer = Optimizer(model, stop)
        return optimizer.both(optimizer.within_bounds(start), max_iter)

    descend = mode if objective == "map" else lambda seed: least_squares(seed, max_iter)
    optima = map_threads(descend, own_seed(estimator).spawn(n_starts), estimator.n_jobs, stop)
    best = min(optima, key=lambda optimum: optimum.energy)
    if objective == "map":
        return PointEstimate(estimator, model, best, "Posterior mode")
    best = best._replace(state=Optimizer(unpenalized, stop).noise(best.state))
    title = "Cross-entropy fit" if is_classifier(estimator) else "Least-squares fit"
    return PointEstimate(estimator, unpenalized, best, title)


class PointEstimate(Networks):
    """One network, from `backpropagation`. Its `predictive` holds the noise alone: too narrow.

    Attributes
    ----------
    weights : dict of arrays
        By name and in the user's units, as one draw of `posterior_.draws`.
    log_likelihood : float
    converged, n_iter : bool, int
        Whether the gradient vanished, and after how many iterations the descent ended.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
    >>> model = bnnmc.BNNRegressor(hidden=1, prior="gaussian", random_state=0)
    >>> found = bnnmc.backpropagation(model, X, y, max_iter=20)
    >>> found.weights["hidden_weights"].shape
    (1, 1)
    """

    def __init__(
        self, estimator: NetworkEstimator, model: Model, optimum: Optimum, title: str
    ) -> None:
        super().__init__(estimator, model, optimum.state[None])
        self._title = title
        self.weights = name_weights(model, user_weights(model, optimum.state))
        self.n_iter, self.converged = optimum.n_iterations, optimum.converged
        fit = model.target().evaluate(optimum.state[None])[1][0]
        self.log_likelihood = float(fit + model.log_jacobian)

    def summary(self) -> Table:
        """How well it fits, and how the descent ended.

        Returns
        -------
        Table

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
        >>> model = bnnmc.BNNRegressor(hidden=1, prior="gaussian", random_state=0)
        >>> found = bnnmc.backpropagation(model, X, y, max_iter=20)
        >>> list(found.summary().to_frame().index)
        ['log-likelihood', 'iterations']
        """
        rows = [("log-likelihood", self.log_likelihood), ("iterations", self.n_iter)]
        notes = [] if self.converged else ["The descent ended before the gradient vanished."]
        return Table.of(f"{self._title} of {self._model.layout}", ("", ""), rows, notes)


def _unpenalized(model: Model, estimator: NetworkEstimator) -> Model:
    """The model with a flat prior and, for regression, Gaussian noise."""
    flat, family = GaussianPrior(FLAT_SCALE, model.prior_settings.constraints), model.family
    if not is_classifier(estimator):
        family = first_family(
            model.distinct, GaussianNoise(), flat, model.standardize, estimator._defaults
        )
    model = with_family(replace(model, prior_settings=flat), family, estimator._defaults)
    return model.with_output_weights("sampled")
