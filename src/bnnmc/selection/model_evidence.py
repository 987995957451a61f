"""`bnnmc.evidence`: the probability of the data under a model (the paper's equation 4)."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bnnmc.classical.linear.regression import BayesianLinearRegression
from bnnmc.data.dataset import Dataset
from bnnmc.data.frames import TableLike
from bnnmc.data.notices import muted
from bnnmc.data.settings import Seed, check_positive
from bnnmc.data.weights import warn_of_weights
from bnnmc.estimators.arguments import given_rows
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.inference.smc import long_runs
from bnnmc.inference.smc.marginal_likelihood import Runs, temper
from bnnmc.inference.smc.populations import SMCSampler
from bnnmc.model.model import Model
from bnnmc.results.diagnostics import SamplingWarning
from bnnmc.results.tables import Number, PrintsAsTable, Table
from bnnmc.selection.arguments import Comparable, configured, exact_plan, own_seed
from bnnmc.selection.folds import fit_quietly
from bnnmc.selection.linear_likelihood import mean_log_likelihood

# Three standard errors are then within a tenth of a nat.
TOLERANCE = 0.03
# Chains whose mean log-likelihood is this many posterior sds above tempering's have found a mode
# that it missed. A slow chain's mean is like one draw, and the best of four is often two sds high.
LARGEST_SHORTFALL = 3.0
# In nats: above rounding error, and too little to change any odds.
SAME_DENSITY = 0.01
OF_COUNTERPART = 'it is that of the plain counterpart, and not of the model that "auto" chose'


@dataclass(frozen=True, repr=False)
class Evidence(PrintsAsTable):
    """A model's marginal likelihood, with its error.

    Attributes
    ----------
    log_evidence : float
        log p(y | X, model), as a density in the units of y.
    stderr : float
        Of `log_evidence`, from independent runs; 0 if it is exact.
    log_likelihood : float
        Its posterior mean, which says how well the model fits.
    reason : str or None
        Why the estimate is not reliable.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
    >>> found = bnnmc.evidence(bnnmc.BayesianLinearRegression(), X, y)
    >>> found.stderr, found.reliable
    (0.0, True)
    """

    log_evidence: float
    stderr: float
    log_likelihood: float
    reason: str | None = None

    @property
    def reliable(self) -> bool:
        """Whether to believe the estimate. If not, `reason` says why."""
        return self.reason is None

    @property
    def log_occam_factor(self) -> float:
        """Evidence over fit: the log of the share of the prior that the data leave standing."""
        return self.log_evidence - self.log_likelihood

    def summary(self) -> Table:
        """The evidence, split into fit and Occam factor.

        Returns
        -------
        Table

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
        >>> found = bnnmc.evidence(bnnmc.BayesianLinearRegression(), X, y)
        >>> bool(np.isclose(found.summary().to_frame().sum().item(), found.log_evidence))
        True
        """
        rows = [
            ("fit (mean log-likelihood)", Number(self.log_likelihood, "{:.2f}")),
            ("log Occam factor", Number(self.log_occam_factor, "{:.2f}")),
        ]
        title = f"Log evidence: {self.log_evidence:.2f} ± {self.stderr:.2f}"
        notes = [] if self.reliable else [f"Unreliable: {self.reason}."]
        return Table.of(title, ("", "nats"), rows, notes)


def evidence(
    estimator: Comparable,
    X: TableLike,
    y: TableLike,
    *,
    sample_weight: ArrayLike | None = None,
    tolerance: float = TOLERANCE,
    effort: float = 1.0,
    n_jobs: int | None = None,
    progress: bool | str | None = None,
    random_state: Seed = None,
    **fields: ArrayLike | None,
) -> Evidence:
    """The evidence for a network, by sequential Monte Carlo, or for a linear model, exactly.

    Parameters
    ----------
    estimator : BNNRegressor, BNNClassifier or BayesianLinearRegression
        It is left unfitted. Whatever is "auto" is taken as plain: standardised inputs, and a real
        target with Gaussian noise.
    X, y : tables of shapes (row, column) and (row,) or (row, output)
    sample_weight : array of shape (row,), optional
        As in `fit`.
    tolerance : float
        The standard error, in nats, at which to stop.
    effort : float
        A factor on the limit to the work, which is ten to thirty seconds of one core. A wide
        hidden layer gets up to ten minutes, if that is likely to make the estimate reliable.
    n_jobs, progress, random_state : optional
        None is the estimator's own.
    **fields : arrays, optional
        The other arguments of `fit`, such as `y_err` and `censored`.

    Returns
    -------
    Evidence

    See Also
    --------
    compare : Weighs several models.
    grid_posterior, importance_sample : Other estimates, for tiny networks.

    Notes
    -----
    Sixteen independent populations go from the prior to the posterior. A scouting run fixes their
    levels and steps, so each estimate is unbiased and their scatter gives the error. With inferred
    noise of one size, the path raises the likelihood's power under a high floor on the noise, and
    then lowers the floor. An estimate is unreliable if the runs' log evidences have an sd above
    1.2, or if ordinary chains find a fit that tempering never reached.

    If the runs disagree for one layer with Gaussian weights and noise, eight long runs of annealed
    importance sampling follow, with the output weights integrated out. They are unreliable at an sd
    above 1.7, or an error of one nat. The result depends on neither the clock nor the threads.

    References
    ----------
    - Goodrich. Markov Chain Monte Carlo Bayesian learning for neural networks. Old Dominion
      University.
    - Neal (2001). Annealed importance sampling. Statistics and Computing 11.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
    >>> found = bnnmc.evidence(bnnmc.BayesianLinearRegression(), X, y)
    >>> found.log_evidence < found.log_likelihood
    True
    """
    check_model("estimator", estimator)
    model = configured(estimator, n_jobs=n_jobs, progress=progress, random_state=random_state)
    limits = check_positive("tolerance", tolerance), check_positive("effort", effort)
    found = evidence_of(
        model, given_rows(model, X, y, sample_weight, fields), *limits, persists=True
    )
    if not found.reliable:
        warnings.warn(f"The evidence is unreliable: {found.reason}.", SamplingWarning, stacklevel=2)
    return found


def check_model(name: str, estimator: object) -> None:
    if isinstance(estimator, type):
        raise TypeError(f"{name} must be an estimator, not its class: call {estimator.__name__}()")
    if not isinstance(estimator, Comparable):
        raise TypeError(
            f"{name} must be a BNNRegressor, BNNClassifier or BayesianLinearRegression, "
            f"not {type(estimator).__name__}"
        )


def evidence_of(
    model: Comparable, data: Dataset, tolerance: float, effort: float, persists: bool = False
) -> Evidence:
    """Estimate the evidence, and check it against ordinary chains: the model's own, if fitted.

    With `persists`, far more work is allowed if that is likely to make the estimate reliable.
    """
    if isinstance(model, BayesianLinearRegression):
        model = fit_quietly(model, data)
        warn_of_weights(data.weights)
        return Evidence(model.log_evidence_, 0.0, mean_log_likelihood(model, data))
    estimator, plan = exact_plan(model, data)
    network = plan.model
    limits = tolerance, effort, model.n_jobs, model.progress
    seed, units = own_seed(estimator), network.log_jacobian
    runs = temper(SMCSampler(network), seed, *limits)
    if not runs.agree and long_runs.suits(network, effort):
        longer = long_runs.anneal(network, seed, *limits, persists)
        # Unreliable estimates are biased low, so the higher one is better.
        runs = longer if longer.agree or longer.log_evidence > runs.log_evidence else runs
    reason = _disagreement(runs) or _other_model(model, network)
    reason = reason or _shortfall(runs, _with_chains(model, data), network, seed)
    return Evidence(
        runs.log_evidence + units, runs.stderr, runs.log_likelihood()[0] + units, reason
    )


def _other_model(estimator: NetworkEstimator, plain: Model) -> str | None:
    """A reason if "auto" led the fit to another posterior, judged by the density at one draw."""
    if not estimator.__sklearn_is_fitted__():
        return None
    fitted, state = estimator._fitted.model, estimator._fitted.states()[0, -1:]

    def log_densities(model: Model) -> list[float]:
        prior, likelihood = model.target().evaluate(state.copy())[:2]
        return [prior[0], likelihood[0] + model.log_jacobian]

    is_alike = fitted.layout == plain.layout and fitted.state_size == plain.state_size
    if is_alike and np.allclose(log_densities(fitted), log_densities(plain), 0, SAME_DENSITY):
        return None
    return OF_COUNTERPART


def _disagreement(runs: Runs) -> str | None:
    if runs.agree:
        return None
    return (
        f"independent runs differ by {runs.spread:.1f} nats, so the estimate is probably too low; "
        "raise effort, or go by held-out scores"
    )


def _with_chains(model: NetworkEstimator, data: Dataset) -> NetworkEstimator:
    if model.__sklearn_is_fitted__():
        return model
    # Default lengths: the user's may be too short to arrive, or far longer than this needs.
    with muted():
        copy, plan = exact_plan(
            configured(model).set_params(n_warmup=None, n_draws=50, thin=1), data
        )
        copy._fit = copy._begun(plan)
        return copy.resume()


def _shortfall(
    runs: Runs, fitted: NetworkEstimator, plain: Model, seed: np.random.SeedSequence
) -> str | None:
    """Runs can agree with each other because all of them miss the same narrow region."""
    mean, sd = runs.log_likelihood()
    fits = fitted.posterior_.stats["log_likelihood"].mean(axis=1) - plain.log_jacobian
    gap, allowed = fits.max() - mean, LARGEST_SHORTFALL * sd + 1
    if gap > allowed and isinstance(runs, long_runs.LongRuns):
        state = fitted._fitted.states()[fits.argmax(), -1]
        gap = runs.settled_fit(plain, state, seed, fitted.progress) - mean
    if gap <= allowed:
        return None
    return (
        f"tempering never reached the fit that ordinary chains find ({gap:.0f} nats of "
        "log-likelihood short), so the estimate may be far too low; raise effort, or go by "
        "held-out scores"
    )
