"""The Bayesian network for real targets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from bnnmc.data.checks import Floats
from bnnmc.data.columns.missing_values import MissingValues
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import row_fields
from bnnmc.data.frames import TableLike, check_target_names, target_names
from bnnmc.data.settings import Seed, check_flag
from bnnmc.data.stored import Saved, require
from bnnmc.data.targets import check_censoring_sense, read_targets, without_sentinel_targets
from bnnmc.estimators.arguments import as_fit_reads, given_rows
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.estimators.failures import FAILED_RUNS, noting_failures
from bnnmc.estimators.roles import Several
from bnnmc.estimators.settings import OutcomeSetting, stated_noise, stated_outcomes
from bnnmc.estimators.updating import begin_update
from bnnmc.families.noise import Noise
from bnnmc.families.outcome import Outcome, Outcomes
from bnnmc.families.regression import Regression
from bnnmc.inference.samplers.sampler import Sampler
from bnnmc.model.effects.levels import SharedErrors
from bnnmc.model.known import Entry
from bnnmc.model.priors import Prior
from bnnmc.planning.request import Problem
from bnnmc.results.network_predictive import NetworkPredictive
from bnnmc.results.predictive import Predictive
from bnnmc.storage.atomic import FilePath


class BNNRegressor(RegressorMixin, NetworkEstimator):
    """A Bayesian neural network for regression, fitted by Markov chain Monte Carlo.

    Parameters
    ----------
    hidden : int, sequence of int or "auto"
        The units of one layer, or of each of several. "auto" goes by the number of rows.
    activation : {"tanh", "logistic", "relu"}
        Of the hidden units.
    prior : {"hierarchical", "jeffreys", "gaussian"}, or a prior's settings
        See `HierarchicalPrior`, `JeffreysPrior` and `GaussianPrior`.
    noise : {"auto", "gaussian", "student", "laplace", "heteroscedastic", "mixture"}, or settings
        "auto" is a mixture that fades to one normal; or Gaussian, for correlated or exact targets.
        "none" says that results repeat exactly, as a simulator's do.
    sampler : {"hmc", "metropolis"}, HMC or Metropolis
        Hamiltonian Monte Carlo, or the paper's random walk.
    n_chains, n_warmup, n_draws : int
        The lengths are for each chain. None is the sampler's default: HMC then warms up until the
        fit has stopped drifting, and stops once more draws would hardly change a prediction.
    thin : int
        Iterations for each draw that is kept.
    standardize : bool
        Work on centred and scaled data. Results are in the user's units either way.
    dtype : {"float32", "float64"}
        Of the network's arithmetic; "float64" suits nearly exact data. Weights are always float64.
    n_jobs : int, optional
        Threads; None is every core. The draws do not depend on it.
    progress : bool or "auto"
        "auto" shows a bar on long runs.
    random_state : int, SeedSequence or generator, optional
        A seed gives the same draws on processors with the same instruction set.
    checkpoint : path, optional
        Where to save the model every `checkpoint_seconds`, and on stopping.
    checkpoint_seconds : float
        The time between those saves.
    outcome : {"auto", "real", "positive", "count"} or Outcome
        The values that the target can take. For several outputs, also a list, or a dict by name.
    inputs : {"auto", "standard"}
        "auto" suits the encoding to each column, infers missing cells and adds a linear path.
        "standard" only centres and scales.
    categorical : sequence of str or int, optional
        The names or positions of columns whose numbers are codes.
    monotone : dict, optional
        1 for each column that the mean must rise with, and -1 for each that it must fall with.
    missing_values : "auto" or sequence of float
        The numbers that stand for a missing input or target. "auto" finds codes such as -999 that
        lie far from a column's other values; `[]` takes every number as it is.
    exposure : str or int, optional
        The name or position of a column, such as the time at risk, to which the mean is
        proportional. The target is then a count, and is negative binomial.
    effort : float
        Multiplies the work of a run whose lengths are left to their defaults. At most 1,000.
    time : "auto", str, int or None
        The column of dates or numbers that orders the rows; "auto" is the table's only date
        column. The model then has a drifting level and slope, seasons and autocorrelated errors.
    group : str, int or a list of them, optional
        Columns that label subjects, batches or sites, nested or crossed. Each gets an effect with a
        learned spread, and with a time, each group is a series of its own.
    treatment : str, int or a list of them, optional
        Columns whose effect is the question, for `bnnmc.contrast`. It is not shrunk, and the
        chance of each treatment, given the other columns, becomes an input.
    trials : str or int, optional
        The column with the number of trials, of which the target counts the successes.
    entry : str or int, optional
        The column with a value that the target had to exceed for the row to be seen, such as the
        age at joining a study. Predictions are given that too; where it is missing, they are not.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (column,)
        Their names, if those are text.

    See Also
    --------
    BNNClassifier : The same model for classes.
    predictive : The predictive distribution out of a pipeline.
    verdict : Whether a fit can be trusted.
    BayesianLinearRegression : The exact baseline.

    Notes
    -----
    Results are in the units of the data, and shaped as `y` was. Priors are in standardised units.

    `hidden="auto"` is 50 units; (16, 16, 16) from 500 distinct rows, or for classes (16, 16) from
    100; (32, 32) from 8,000; (64, 64) from 25,000; and 12 with over 100 inputs and fewer rows than
    inputs. HMC warms up for 40 to about 330 iterations and keeps 30 to 240 draws a chain.
    Metropolis makes 1,000 of each.

    References
    ----------
    - Neal (1996). Bayesian Learning for Neural Networks. Springer.
    - Goodrich. Markov Chain Monte Carlo Bayesian learning for neural networks. Old Dominion
      University.

    Examples
    --------
    >>> X = np.linspace(-2, 2, 30)[:, None]
    >>> model = bnnmc.BNNRegressor(hidden=4, random_state=0).fit(X, np.sin(X[:, 0]))
    >>> lower, upper = model.predictive([[0.5], [1.5]]).interval(0.9)
    >>> lower.shape
    (2,)
    """

    noise: str | Noise
    outcome: OutcomeSetting
    exposure: str | int | None
    trials: str | int | None
    entry: str | int | None

    def __init__(
        self,
        hidden: int | Sequence[int] | str = "auto",
        activation: str = "tanh",
        prior: str | Prior = "hierarchical",
        noise: str | Noise = "auto",
        sampler: str | Sampler = "hmc",
        n_chains: int = 4,
        n_warmup: int | None = None,
        n_draws: int | None = None,
        thin: int = 1,
        standardize: bool = True,
        dtype: DTypeLike = "float32",
        n_jobs: int | None = None,
        progress: bool | str = "auto",
        random_state: Seed = None,
        checkpoint: FilePath | None = None,
        checkpoint_seconds: float = 30.0,
        outcome: OutcomeSetting = "auto",
        inputs: str = "auto",
        categorical: Sequence[str | int] | None = None,
        monotone: Mapping[str | int, int] | None = None,
        missing_values: MissingValues = "auto",
        exposure: str | int | None = None,
        effort: float = 1.0,
        time: str | int | None = "auto",
        group: Several = None,
        treatment: Several = None,
        trials: str | int | None = None,
        entry: str | int | None = None,
    ) -> None:
        self._keep_settings(locals())

    def fit(
        self,
        X: TableLike,
        y: TableLike,
        sample_weight: ArrayLike | None = None,
        y_err: ArrayLike | None = None,
        censored: ArrayLike | None = None,
        y_upper: ArrayLike | None = None,
    ) -> Self:
        """Sample the posterior.

        Parameters
        ----------
        X : table of shape (row, column)
        y : array of shape (row,) or (row, output)
            NaN where a target is missing. "FAILED" is missing too, and `suggest` avoids such runs.
        sample_weight : array of shape (row,), optional
            2 is a repeated row, and 0 a dropped one.
        y_err : float, or array of shape (row,) or (row, output), optional
            Known measurement sds, whose variance is added to the noise's.
        censored : array shaped as `y`, optional
            1 or True where the truth is above `y`, as for a life that has not ended; -1 where it
            is below, as under a detection limit; 0 where it is `y`.
        y_upper : array shaped as `y`, optional
            The truth lies from `y` to this; on steps, both ends included. Either may be infinite,
            and for an exact value they are equal.

        Returns
        -------
        self

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> model.n_features_in_
        1
        """
        with noting_failures(self, X, y, is_update=False):
            return self._check_plan_sample(X, y, sample_weight, row_fields(locals()))

    def update(
        self,
        X: TableLike,
        y: TableLike,
        sample_weight: ArrayLike | None = None,
        y_err: ArrayLike | None = None,
        censored: ArrayLike | None = None,
        y_upper: ArrayLike | None = None,
        *,
        all_new: bool = False,
    ) -> Self:
        """Add rows, and go on from the present chains to the posterior of all rows.

        It makes a fifth of a fit's draws; `resume` adds more. If the present chains are of no
        use, it fits afresh and warns. Bad input leaves the model as it was.

        Parameters
        ----------
        X, y, sample_weight, y_err, censored, y_upper
            As in `fit`: the new rows, or the whole table. A row that the model has counts once,
            and one that was completed or corrected since takes the place of its earlier form.
        all_new : bool
            Add every row, also one that is equal to an earlier row.

        Returns
        -------
        self

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit([[0], [1], [2]], [0, 1, 1])
        >>> model.update([[3]], [1]).input_range_.tolist()
        [[0.0, 3.0]]
        """
        with noting_failures(self, X, y, is_update=True):
            begin_update(self, X, y, sample_weight, row_fields(locals()), all_new)
        return self._sample()

    def predict(self, X: TableLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The predictive mean.

        Parameters
        ----------
        X : table of shape (row, column)
        return_std : bool
            Also give the sd of a new observation.

        Returns
        -------
        array shaped as `y` was, or two such

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> model.predict([[0.5], [1.5]]).shape
        (2,)
        """
        # The function's mean is quicker, and differs only by shared errors and a late entry.
        differs = any(isinstance(term, SharedErrors | Entry) for term in self._fitted.model.terms)
        predictive = self.predictive(X, noise=bool(return_std or differs))
        return (predictive.mean, np.array(predictive.std)) if return_std else predictive.mean

    def score(self, X: TableLike, y: TableLike, sample_weight: ArrayLike | None = None) -> float:
        """R² of the predictive mean on the rows that have a target, averaged over the outputs.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        float

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> model.score([[0], [1], [2]], [0, np.nan, 2]) <= 1
        True
        """
        rows, means = given_rows(self, X, y, sample_weight, {}), np.asarray(self.predict(X))
        self._like_fitted_targets(rows.y, len(rows))
        values, weights = as_fit_reads(self, rows).observed.exact, rows.weights
        scores = [
            r2_score(own[used], mean[used], sample_weight=weights[used])
            for own, mean in zip(values.T, means.reshape(values.shape).T, strict=True)
            if (used := ~np.isnan(own) & (weights > 0)).any()
        ]
        if not scores:
            raise ValueError("y has no value to score: all are missing, or have no weight")
        return float(np.mean(scores))

    def predictive(
        self,
        X: TableLike,
        noise: bool = True,
        y_err: ArrayLike | None = None,
        rejected: bool = False,
    ) -> Predictive:
        """The distribution of a new observation at each row.

        Parameters
        ----------
        X : table of shape (row, column)
        noise : bool
            False gives the distribution of the function instead.
        y_err : float or array, optional
            Known measurement sds of the new observations.
        rejected : bool
            Use accepted and rejected proposals (the paper's equation 14) instead of draws.

        Returns
        -------
        Predictive

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> model.predictive([[0.5]]).quantile([0.1, 0.9]).shape
        (2, 1)
        """
        if y_err is not None and not noise:
            raise ValueError("y_err needs noise=True: the function itself has no measurement error")
        cells, ensemble, noise = (
            self._cells(X),
            self._ensemble(rejected),
            check_flag("noise", noise),
        )
        return NetworkPredictive.at(ensemble, cells, noise, y_err=y_err)._indexed_as(X)

    @property
    def outcome_(self) -> Outcome | Outcomes:
        """What the target was taken to be, and how it is modelled; for several, a tuple of that.

        It prints as a sentence, and can be given as another model's `outcome`.
        """
        model = self._fitted.model
        found = cast(Regression, model.family).outcomes
        return found[0] if len(found) == 1 else Outcomes.named(found, model.target_names)

    def _with_targets(self, rows: Dataset) -> tuple[Dataset, bool]:
        given, names = read_targets(rows.y, len(rows)), target_names(rows.y)
        rows = replace(rows, y=given.reshape(len(rows), -1))
        rows = rows.with_targets(
            without_sentinel_targets(rows.observed, names, self.missing_values)
        )
        check_censoring_sense(rows.observed)
        return rows, given.ndim == 1

    def _with_further_targets(self, earlier: Dataset, rows: Dataset) -> tuple[Dataset, Dataset]:
        rows, names = (
            replace(rows, y=self._like_fitted_targets(rows.y, len(rows))),
            self.target_names_,
        )
        both = without_sentinel_targets(earlier.joined(rows).observed, names, self.missing_values)
        rows = rows.with_targets(both[len(earlier) :])
        stated_outcomes(self.outcome, rows, names)  # here, an error can name the table's own row
        return earlier.with_targets(both[: len(earlier)]), rows

    def _like_fitted_targets(self, y: TableLike, n_rows: int) -> Floats:
        """(row, target). Raises unless they have the number and the names of the model's."""
        values, n_targets = (
            read_targets(y, n_rows).reshape(n_rows, -1),
            self._fit.model.family.n_targets,
        )
        if values.shape[1] != n_targets:
            raise ValueError(f"y has {values.shape[1]} columns, but the model has {n_targets}")
        check_target_names(y, self.target_names_)
        return values

    def _own_settings(self, problem: Problem) -> dict[str, Any]:
        outcomes = stated_outcomes(self.outcome, problem.rows, problem.target_names)
        return {"outcomes": outcomes, "noise": stated_noise(self.noise)}

    def _saved_state(self) -> Saved:
        state = super()._saved_state()
        if "slim" in state.get("fit_", ()):  # they are as private as the training rows
            state.pop(FAILED_RUNS, None)
        return state

    @classmethod
    def _migrated(cls, state: Saved, version: int) -> Saved:
        return dict.fromkeys(["exposure", "trials", "entry"]) | super()._migrated(state, version)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(isinstance(self._fit.model.family, Regression), "noise")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
