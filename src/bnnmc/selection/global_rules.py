"""Importance sampling and the independence chain, which choose all their points at once."""

import warnings
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from bnnmc._core.base.random import RandomStream
from bnnmc._core.targets.weighing import independence_visits
from bnnmc.data.checks import Floats
from bnnmc.data.frames import TableLike
from bnnmc.data.settings import Seed, check_choice, check_count
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.inference.points import complete_states, even_picks, point_cost
from bnnmc.inference.smc.populations import integrated_if_possible
from bnnmc.inference.smc.proposals import PROPOSALS
from bnnmc.inference.smc.tempering import effective_sample_size, estimate_log_normalizer
from bnnmc.model.model import Model
from bnnmc.results.diagnostics import SamplingWarning, rhat_and_ess
from bnnmc.results.tables import Number, Table
from bnnmc.selection.arguments import model_of, own_seed
from bnnmc.selection.networks import N_NETWORKS, Networks

FEWEST_EFFECTIVE = 100
# The default number of draws, reduced if their memory or their work would pass these limits.
USUAL_DRAWS, USUAL_VALUES, USUAL_WORK = 50_000, 2e6, 5e10
MOST_VALUES, MOST_FITTED_WEIGHTS = 2 * 10**8, 1000


def importance_sample(
    estimator: NetworkEstimator,
    X: TableLike,
    y: TableLike,
    *,
    n_draws: int | None = None,
    proposal: str = "fitted",
    sample_weight: ArrayLike | None = None,
    random_state: Seed = None,
    **fields: ArrayLike | None,
) -> "ImportanceSample":
    """Independent draws, weighted by posterior over proposal. It suits a few weights only.

    Parameters
    ----------
    estimator : BNNRegressor or BNNClassifier
        It gives the network and the priors, and is left unfitted.
    X, y : tables of shapes (row, column) and (row,) or (row, output)
    n_draws : int, optional
        By default 50,000, or fewer for a large network or table.
    proposal : {"fitted", "prior"}
        "fitted" is a mixture fitted to a short run of tempering.
    sample_weight : array of shape (row,), optional
        As in `fit`.
    random_state : int, SeedSequence or generator, optional
        None is the estimator's own.
    **fields : arrays, optional
        The other arguments of `fit`, such as `y_err` and `censored`.

    Returns
    -------
    ImportanceSample

    See Also
    --------
    independence_chain : A Markov chain on the same draws.

    Notes
    -----
    It suits one or two hidden units, and is `reliable` from an effective size of 100.

    References
    ----------
    - Goodrich. Markov Chain Monte Carlo Bayesian learning for neural networks. Old Dominion
      University.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
    >>> model = bnnmc.BNNRegressor(hidden=1, prior="gaussian", random_state=0)
    >>> found = bnnmc.importance_sample(model, X, y, n_draws=500, proposal="prior")
    >>> found.predict([[1.5]]).shape
    (1,)
    """
    estimator, model = model_of(estimator, X, y, sample_weight, fields, random_state=random_state)
    return _warn_if_few(ImportanceSample(*_propose(estimator, model, n_draws, proposal)))


def independence_chain(
    estimator: NetworkEstimator,
    X: TableLike,
    y: TableLike,
    *,
    n_draws: int | None = None,
    proposal: str = "fitted",
    sample_weight: ArrayLike | None = None,
    random_state: Seed = None,
    **fields: ArrayLike | None,
) -> "IndependenceChain":
    """Metropolis-Hastings on the draws of `importance_sample`, which ignore the current point.

    Parameters
    ----------
    estimator : BNNRegressor or BNNClassifier
        It gives the network and the priors, and is left unfitted.
    X, y : tables of shapes (row, column) and (row,) or (row, output)
    n_draws : int, optional
        By default 50,000, or fewer for a large network or table.
    proposal : {"fitted", "prior"}
        "fitted" is a mixture fitted to a short run of tempering.
    sample_weight : array of shape (row,), optional
        As in `fit`.
    random_state : int, SeedSequence or generator, optional
        None is the estimator's own.
    **fields : arrays, optional
        The other arguments of `fit`, such as `y_err` and `censored`.

    Returns
    -------
    IndependenceChain

    See Also
    --------
    importance_sample : Weights the draws instead.

    References
    ----------
    - Goodrich. Markov Chain Monte Carlo Bayesian learning for neural networks. Old Dominion
      University.
    - Hastings (1970). Monte Carlo sampling methods using Markov chains and their applications.
      Biometrika 57(1).

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
    >>> model = bnnmc.BNNRegressor(hidden=1, prior="gaussian", random_state=0)
    >>> found = bnnmc.independence_chain(model, X, y, n_draws=500, proposal="prior")
    >>> found.predict([[1.5]]).shape
    (1,)
    """
    estimator, model = model_of(estimator, X, y, sample_weight, fields, random_state=random_state)
    return _warn_if_few(IndependenceChain(*_propose(estimator, model, n_draws, proposal)))


class _Proposed(Networks):
    _method: str
    ess: float

    def __init__(
        self,
        estimator: NetworkEstimator,
        model: Model,
        states: Floats,
        shares: Floats,
        seed: np.random.SeedSequence,
    ) -> None:
        picked = states[even_picks(shares, min(N_NETWORKS, len(states)))]
        super().__init__(estimator, model, complete_states(model, picked, seed))
        self.n_draws = len(states)

    @property
    def reliable(self) -> bool:
        """Whether the draws are worth 100 independent ones."""
        return self.ess >= FEWEST_EFFECTIVE

    def summary(self) -> Table:
        """How many draws were made, and what they are worth.

        Returns
        -------
        Table

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
        >>> model = bnnmc.BNNRegressor(hidden=1, prior="gaussian", random_state=0)
        >>> found = bnnmc.importance_sample(model, X, y, n_draws=500, proposal="prior")
        >>> int(found.summary().to_frame().loc["draws", "value"])
        500
        """
        draws, effective = Number(self.n_draws, "{:,}"), Number(self.ess, "{:,.0f}")
        rows = [("draws", draws), ("effective", effective), self._figure()]
        return Table.of(f"{self._method} of {self._model.layout}", ("", ""), rows, self._verdict())

    def _figure(self) -> tuple[str, Number]:
        raise NotImplementedError

    def _verdict(self) -> list[str]:
        advice = (
            f"The {self.n_draws:,} draws are worth only {self.ess:.0f} independent ones: "
            "raise n_draws, or fit by MCMC."
        )
        return [] if self.reliable else [advice]


Result = TypeVar("Result", bound=_Proposed)


class ImportanceSample(_Proposed):
    """The weighted draws of `importance_sample`. It predicts as the estimator would.

    Attributes
    ----------
    n_draws : int
    ess : float
        Kish's effective sample size.
    log_evidence, stderr : float
        The log of the mean weight, and its standard error.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
    >>> model = bnnmc.BNNRegressor(hidden=1, prior="gaussian", random_state=0)
    >>> found = bnnmc.importance_sample(model, X, y, n_draws=500, proposal="prior")
    >>> 1 <= found.ess <= found.n_draws
    True
    """

    _method = "Importance sampling"

    def __init__(
        self,
        estimator: NetworkEstimator,
        model: Model,
        states: Floats,
        log_weights: Floats,
        seed: np.random.SeedSequence,
    ) -> None:
        super().__init__(estimator, model, states, softmax(log_weights), seed)
        found = estimate_log_normalizer(log_weights, model.log_jacobian)
        self.ess, self.log_evidence, self.stderr = found.ess, found.value, found.stderr

    def _figure(self) -> tuple[str, Number]:
        return "log evidence", Number(self.log_evidence, "{:.2f} ± {:.2f}", self.stderr)


class IndependenceChain(_Proposed):
    """The chain of `independence_chain`. It predicts as the estimator would.

    Attributes
    ----------
    n_draws : int
    ess : float
        It allows for repeated points and for autocorrelation.
    accept_rate : float
        The share of proposals that were accepted.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
    >>> model = bnnmc.BNNRegressor(hidden=1, prior="gaussian", random_state=0)
    >>> found = bnnmc.independence_chain(model, X, y, n_draws=500, proposal="prior")
    >>> 0 < found.accept_rate < 1
    True
    """

    _method = "Independence chain"

    def __init__(
        self,
        estimator: NetworkEstimator,
        model: Model,
        states: Floats,
        log_weights: Floats,
        seed: np.random.SeedSequence,
    ) -> None:
        starting, accepting, completing = seed.spawn(3)
        # A start drawn by importance weight is about stationary, so no warm-up is needed.
        start = np.random.default_rng(starting).choice(len(states), p=softmax(log_weights))
        visits = independence_visits(log_weights, int(start), RandomStream(accepting))
        counts = np.bincount(visits, minlength=len(states)).astype(np.float64)
        super().__init__(estimator, model, states, counts, completing)
        self.accept_rate = float(np.mean(visits == np.arange(len(visits))))
        by_repeats = effective_sample_size(np.log(counts[counts > 0]))
        self.ess = float(np.fmin(by_repeats, rhat_and_ess(log_weights[visits][None])[1][0]))

    def _figure(self) -> tuple[str, Number]:
        return "accepted", Number(self.accept_rate, "{:.1%}")


def _propose(
    estimator: NetworkEstimator, model: Model, n_draws: int | None, proposal: str
) -> tuple[NetworkEstimator, Model, Floats, Floats, np.random.SeedSequence]:
    draw = PROPOSALS[check_choice("proposal", proposal, PROPOSALS)]
    model = integrated_if_possible(model)
    if proposal == "fitted" and model.n_moved_weights > MOST_FITTED_WEIGHTS:
        raise ValueError(
            f"no proposal can be fitted to {model.n_moved_weights:,} weights: the limit is "
            f"{MOST_FITTED_WEIGHTS:,}, so fit by MCMC"
        )
    if n_draws is None:
        limits = USUAL_DRAWS, USUAL_VALUES / model.state_size, USUAL_WORK / point_cost(model)
        n_draws = max(10, int(min(limits)))
    check_count("n_draws", n_draws, 2, MOST_VALUES // model.state_size)
    drawing, rest = own_seed(estimator).spawn(2)
    states, log_weights = draw(model, n_draws, drawing, estimator.n_jobs)
    if log_weights.max() == -np.inf:
        raise ValueError("no draw gives the data a likelihood above zero: raise n_draws")
    return estimator, model, states, log_weights, rest


def _warn_if_few(result: Result) -> Result:
    if not result.reliable:
        warnings.warn(result._verdict()[0], SamplingWarning, stacklevel=3)
    return result
