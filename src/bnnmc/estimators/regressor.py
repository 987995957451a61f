"""The Bayesian network for real targets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from bnnmc.data.checks import (
    Floats,
    check_aligned,
    check_censored,
    check_errors,
    check_sample_weight,
)
from bnnmc.data.columns.missing_values import MissingValues
from bnnmc.data.frames import TableLike, target_names
from bnnmc.data.rows import Rows
from bnnmc.data.settings import Seed, check_flag, resolve_setting
from bnnmc.data.stored import require
from bnnmc.data.targets import check_censoring_sense, read_targets, without_sentinel_targets
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.estimators.stopped_runs import has_rows
from bnnmc.estimators.updating import begin_update, like_targets
from bnnmc.families.outcome import Outcome, Outcomes
from bnnmc.families.regression import Noise, Regression
from bnnmc.families.request import OutcomeSetting, Request
from bnnmc.inference.model import Model
from bnnmc.inference.samplers.choices import SAMPLERS
from bnnmc.inference.samplers.sampler import Sampler
from bnnmc.inference.trial import Trials, allowing_for_repeats, with_choices_of
from bnnmc.network.priors import Prior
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
    prior : {"hierarchical", "jeffreys", "gaussian"}, or a prior's settings
    noise : {"auto", "gaussian", "student", "heteroscedastic", "mixture"}, or a noise's settings
        "auto" is Gaussian unless a trial fit's residuals call for a mixture.
    sampler : {"hmc", "metropolis"}, HMC or Metropolis
    n_chains, n_warmup, n_draws : int
        The lengths are for each chain. None is the sampler's default: HMC then stops once more
        draws would hardly change a prediction.
    thin : int
        Iterations for each draw that is kept.
    standardize : bool
        Work on centred and scaled data. Results are in the user's units either way.
    dtype : {"float32", "float64"}
        Of the network's arithmetic.
    n_jobs : int, optional
        Threads; None is every core. The draws do not depend on it.
    progress : bool or "auto"
        "auto" shows a bar on long runs.
    random_state : int, SeedSequence or generator, optional
    checkpoint : path, optional
        Where to save the model every `checkpoint_seconds`, and on stopping.
    checkpoint_seconds : float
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

    Attributes
    ----------
    outcome_ : Outcome, or a tuple of them
    posterior_ : Posterior
    inputs_ : DataFrame
    relevance_ : array of shape (column,)
    input_range_ : array of shape (column, 2)
    categories_, target_names_ : list

    Examples
    --------
    >>> X = np.linspace(-2, 2, 30)[:, None]
    >>> model = bnnmc.BNNRegressor(hidden=4, random_state=0).fit(X, np.sin(X[:, 0]))
    >>> lower, upper = model.predictive([[0.5], [1.5]]).interval(0.9)
    >>> lower.shape
    (2,)
    """

    noise: str | Noise
    outcome: OutcomeSetting = "real"  # for a model stored before there was a choice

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
    ) -> None:
        self._keep_settings(locals())

    def fit(
        self,
        X: TableLike,
        y: TableLike,
        sample_weight: ArrayLike | None = None,
        y_err: ArrayLike | None = None,
        censored: ArrayLike | None = None,
    ) -> Self:
        """Sample the posterior.

        Parameters
        ----------
        X : table of shape (row, column)
        y : array of shape (row,) or (row, output)
            NaN where a target is missing.
        sample_weight : array of shape (row,), optional
            2 is a repeated row, and 0 a dropped one.
        y_err : float, or array of shape (row,) or (row, output), optional
            Known measurement sds, whose variance is added to the noise's.
        censored : array shaped as `y`, optional
            1 or True where the truth is above `y`, as for a life that has not ended; -1 where it
            is below, as under a detection limit; 0 where it is `y`.

        Returns
        -------
        self

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> model.n_features_in_
        1
        """
        return self._start(X, y, sample_weight, y_err, censored)

    def update(
        self,
        X: TableLike,
        y: TableLike,
        sample_weight: ArrayLike | None = None,
        y_err: ArrayLike | None = None,
        censored: ArrayLike | None = None,
        *,
        all_new: bool = False,
    ) -> Self:
        """Add rows, and go on from the present chains to the posterior of all rows.

        It makes a fifth of a fit's draws; `resume` adds more. If the chains cannot be carried
        over, it fits afresh and warns. Bad input leaves the model as it was.

        Parameters
        ----------
        X, y, sample_weight, y_err, censored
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
        begin_update(self, X, y, sample_weight, y_err, censored, all_new=all_new)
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
        predictive = self.predictive(X, noise=bool(return_std))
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
        check_aligned(X, y=y, sample_weight=sample_weight)
        means = np.asarray(self.predict(X))
        values = like_targets(self._fit.model, y, len(means))
        fitted = self._fit.model.given.y if has_rows(self) else None
        values = without_sentinel_targets(
            values, None, self.target_names_, self.missing_values, fitted
        )
        weights = check_sample_weight(sample_weight, len(means))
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
        cells, ensemble = self._cells(X), self._ensemble(rejected)
        shape = len(cells), ensemble.model.family.n_targets
        errors = None if y_err is None else check_errors(y_err, np.zeros(shape))
        return NetworkPredictive(ensemble, cells, check_flag("noise", noise), errors)._indexed_as(X)

    @property
    def outcome_(self) -> Outcome | Outcomes:
        """What the target was taken to be, and how it is modelled; for several, a tuple of that.

        It prints as a sentence, and can be given as another model's `outcome`.
        """
        model = self._fitted.model
        found = cast(Regression, model.family).outcomes
        return found[0] if len(found) == 1 else Outcomes.named(found, model.target_names)

    def _observe(
        self,
        cells: Floats,
        y: TableLike,
        weights: Floats,
        y_err: ArrayLike | None,
        censored: ArrayLike | None,
    ) -> tuple[Rows, Request, bool]:
        given, names = read_targets(y, len(cells)), target_names(y)
        rows = _checked_rows(cells, given.reshape(len(cells), -1), weights, y_err, censored)
        values = without_sentinel_targets(rows.y, rows.censored, names, self.missing_values)
        check_censoring_sense(values, rows.censored)
        rows = replace(rows, y=values)
        return rows, Request.of(self.outcome, self.noise, rows, names), given.ndim == 1

    def _observe_more(
        self,
        earlier: Rows,
        cells: Floats,
        y: TableLike,
        weights: Floats,
        y_err: ArrayLike | None,
        censored: ArrayLike | None,
    ) -> tuple[Rows, Rows, Request]:
        if earlier.errors is not None and y_err is None:
            raise ValueError(
                "the model was fitted with y_err, so new rows need it too (0 if they are exact)"
            )
        if earlier.censored is not None and censored is None:
            raise ValueError(
                "the model has censored rows, so new rows need censored= too (0 if they are exact)"
            )
        targets, names = like_targets(self._fit.model, y, len(cells)), self.target_names_
        new = _checked_rows(cells, targets, weights, y_err, censored)
        both = earlier.joined(new)
        values = without_sentinel_targets(both.y, both.censored, names, self.missing_values)
        earlier, new = (
            replace(earlier, y=values[: len(earlier)]),
            replace(new, y=values[len(earlier) :]),
        )
        return earlier, new, Request.of(self.outcome, self.noise, new, names)

    def _chosen(self, model: Model, automatic: bool = True) -> Model:
        request = Request.of(self.outcome, self.noise, model.given, model.target_names)
        sampler, prior = resolve_setting("sampler", self.sampler, SAMPLERS), model.prior_settings
        if not automatic or self._is_plain():
            request = request.plain()
        if request.noise is None:
            model = allowing_for_repeats(model)
        family = request.chosen(
            cast(Regression, model.family),
            model.distinct,
            model.standardize,
            may_vary=not (prior.constraints or model.layout.is_monotone),
            try_out=(trials := Trials(model)),
        )
        model.may_be_precise, model.n_tried_rows = trials.may_be_precise, len(model.distinct)
        if family is model.family:
            return model
        model.starts_smooth = trials.starts_smooth
        return model.with_family(family).with_output_weights(sampler._output_weights)

    def _chosen_as(self, earlier: Model, model: Model) -> Model | None:
        is_open = all(isinstance(s, str) and s == "auto" for s in (self.outcome, self.noise))
        if not is_open or self._is_plain() or not (kept := with_choices_of(earlier, model)):
            return None
        return kept.with_output_weights(model.output_weights)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(isinstance(self._fit.model.family, Regression), "noise")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _checked_rows(
    cells: Floats, y: Floats, weights: Floats, y_err: ArrayLike | None, censored: ArrayLike | None
) -> Rows:
    errors = None if y_err is None else check_errors(y_err, y)
    return Rows(cells, y, weights, errors, check_censored(censored, y))
