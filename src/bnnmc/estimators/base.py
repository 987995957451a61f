"""What the two network estimators share. A fit reads: check, plan, sample."""

import copy
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bnnmc.data.checks import Floats
from bnnmc.data.columns import Categories, Columns
from bnnmc.data.columns.missing_values import MissingValues, stated_sentinels, without_new_sentinels
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import GivenFields
from bnnmc.data.frames import TableLike, target_names
from bnnmc.data.notices import warn_user
from bnnmc.data.settings import (
    Seed,
    check_choice,
    check_count,
    check_dtype,
    check_flag,
    check_positive,
    resolve_setting,
    seed_sequence,
)
from bnnmc.data.stored import Saved
from bnnmc.data.unusual import warn_if_far
from bnnmc.data.weights import warn_of_weights
from bnnmc.estimators.arguments import given_rows, refuse_shares_of_trials
from bnnmc.estimators.cautions import warn_of_least_squares, warn_of_loose_signs, warn_of_slips
from bnnmc.estimators.checkpoints import Checkpoints
from bnnmc.estimators.fit import Fit
from bnnmc.estimators.roles import Several, check_roles, stated_amounts, stated_roles
from bnnmc.estimators.settings import monotone_signs
from bnnmc.estimators.slim import SlimFit
from bnnmc.estimators.stopped_runs import has_overtaken, note_origin
from bnnmc.inference.mcmc.runner import complete_run
from bnnmc.inference.progress import check_progress
from bnnmc.inference.samplers.choices import SAMPLERS
from bnnmc.inference.samplers.sampler import Sampler
from bnnmc.inference.threads import thread_count
from bnnmc.migrations import format1, format2
from bnnmc.model.layout import hidden_widths
from bnnmc.model.priors import PRIORS, Prior
from bnnmc.planning.defaults import DEFAULTS
from bnnmc.planning.plan import Plan
from bnnmc.planning.planner import Planner
from bnnmc.planning.request import Problem, Settings
from bnnmc.results.diagnostics import SamplingWarning
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.future import future_cells
from bnnmc.results.gradients import gradient_draws
from bnnmc.results.posterior import Posterior
from bnnmc.results.variances import variance_components
from bnnmc.storage.atomic import FilePath, atomic_write, check_writable
from bnnmc.storage.old_classes import old_class
from bnnmc.storage.saveable import Saveable

__getattr__ = old_class


class NetworkEstimator(Saveable, BaseEstimator):
    hidden: int | Sequence[int] | str
    activation: str
    prior: str | Prior
    sampler: str | Sampler
    n_chains: int
    n_warmup: int | None
    n_draws: int | None
    thin: int
    standardize: bool
    dtype: DTypeLike
    n_jobs: int | None
    progress: bool | str
    random_state: Seed
    checkpoint: FilePath | None
    checkpoint_seconds: float
    inputs: str
    categorical: Sequence[str | int] | None
    monotone: Mapping[str | int, int] | None
    missing_values: MissingValues
    effort: float
    time: str | int | None
    group: Several
    treatment: Several
    _fit: Fit
    _defaults = DEFAULTS

    def _keep_settings(self, arguments: dict[str, object]) -> None:
        """Store a constructor's arguments unchanged, as scikit-learn requires."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def _with_targets(self, rows: Dataset) -> tuple[Dataset, bool]:
        """The rows with their targets as numbers, and whether `y` had one axis."""
        raise NotImplementedError

    def _with_further_targets(self, earlier: Dataset, rows: Dataset) -> tuple[Dataset, Dataset]:
        """The same for an update's rows, with the `earlier` ones on a common coding."""
        raise NotImplementedError

    def _own_settings(self, problem: Problem) -> dict[str, Any]:
        """The checked settings that only one kind of estimator has."""
        return {}

    def _check_plan_sample(
        self, X: TableLike, y: TableLike, sample_weight: ArrayLike | None, fields: GivenFields
    ) -> Self:
        draft = copy.copy(self)  # so that bad input leaves an earlier fit whole
        planner = draft._check(given_rows(self, X, y, sample_weight, fields))
        draft._fit = draft._begun(planner.plan())
        note_origin(draft, None)
        self.__dict__ = draft.__dict__
        return self._sample()

    def _check(self, given: Dataset, for_exact_method: bool = False) -> Planner:
        """Reads a copy of the rows, and notes their columns and classes on this estimator."""
        self._check_running_settings()
        columns, cells = Columns.fit(
            self,
            given.X,
            self.categorical,
            missing_values=self.missing_values,
            groups=self.group,
            amounts=stated_amounts(self),
        )
        refuse_shares_of_trials(self, given)
        rows, flat = self._with_targets(replace(given, X=cells))
        rows = rows.take(np.arange(len(rows))).pruned()
        problem = Problem(columns, rows, target_names(given.y), flat, *self._classes)
        settings = replace(self._settings(problem), for_exact_method=for_exact_method)
        check_roles(settings, columns)
        planner = Planner(problem, settings, self._defaults)
        warn_of_weights(rows.weights * rows.is_informative, planner.draft.distinct.weights.sum())
        warn_of_slips(planner.draft)
        return planner

    @property
    def _classes(self) -> tuple[int, tuple[int, ...]]:
        """How many there are, and their ranks if they are ordered."""
        return 0, ()

    def _settings(self, problem: Problem) -> Settings:
        is_auto = isinstance(self.hidden, str) and self.hidden == "auto"
        return Settings(
            hidden=None if is_auto else hidden_widths(self.hidden),
            activation=self.activation,
            dtype=check_dtype(self.dtype),
            prior=resolve_setting("prior", self.prior, PRIORS),
            sampler=resolve_setting("sampler", self.sampler, SAMPLERS),
            standardize=check_flag("standardize", self.standardize),
            has_standard_inputs=check_choice("inputs", self.inputs, ("auto", "standard")) != "auto",
            signs=monotone_signs(self.monotone, problem.columns),
            n_chains=self.n_chains,
            n_warmup=self.n_warmup,
            n_draws=self.n_draws,
            thin=self.thin,
            effort=self.effort,
            roles=stated_roles(self, problem.columns),
            **self._own_settings(problem),
        )

    def __sklearn_clone__(self) -> Self:
        """Folds must be planned with the same defaults."""
        fresh: Self = super().__sklearn_clone__()
        if "_defaults" in vars(self):
            fresh._defaults = self._defaults
        return fresh

    def _begun(self, plan: Plan) -> Fit:
        warn_of_least_squares(plan.model)
        warn_of_loose_signs(plan.model)
        return Fit.begin(plan, seed_sequence(self.random_state), self._defaults.start)

    def resume(self, n_draws: int | None = None) -> Self:
        """Finish a run that was stopped, or lengthen it. The result is that of one unbroken run.

        Parameters
        ----------
        n_draws : int, optional
            Added to each chain's planned draws.

        Returns
        -------
        self

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit([[0], [1], [2]], [0, 1, 2])
        >>> model.resume(25).posterior_.stats["accept_rate"].shape
        (4, 75)
        """
        check_is_fitted(self)
        self._check_running_settings()
        extra = 0 if n_draws is None else check_count("n_draws", n_draws, 0)
        if extra and self._fit.checks and self._fit.run.n_complete < self._fit.run.n_draws:
            self._fit = self._fit.extended(0)
            self._complete_run()  # a run with a stopping rule must first find where it ends
        self._fit = self._fit.extended(extra)
        return self._sample()

    def _check_running_settings(self) -> None:
        thread_count(self.n_jobs)
        check_progress(self.progress)
        check_positive("checkpoint_seconds", self.checkpoint_seconds)
        if not isinstance(self.checkpoint, str | os.PathLike | None):
            raise ValueError(f"checkpoint must be a path or None, not {self.checkpoint!r}")
        if self.checkpoint is not None:
            check_writable(self.checkpoint)

    def _sample(self) -> Self:
        self._complete_run()
        if problems := self.posterior_.diagnostics.problems:
            warn_user(" ".join(problems), SamplingWarning)
        return self

    def _complete_run(self) -> None:
        fit = self._fit
        checkpoints = Checkpoints(self, fit.run, self.checkpoint, self.checkpoint_seconds)
        try:
            running = self.n_jobs, self.progress, checkpoints.save_if_due
            rules = fit.checks, fit.is_enough, fit.plan.length.settling
            complete_run(fit.plan.windows, fit.run, *running, *rules)
        finally:
            checkpoints.save()

    def __sklearn_is_fitted__(self) -> bool:
        return "_fit" in vars(self)

    @property
    def _fitted(self) -> Fit:
        check_is_fitted(self)
        return self._fit

    def _cells(self, X: TableLike) -> Floats:
        columns = self._fitted.model.columns
        cells = columns.read(self, X)
        if stated_sentinels(self.missing_values) is None:
            cells = without_new_sentinels(columns, self._fit.extremes, cells)
        self._fit.model.check_cells(columns, cells)
        warn_if_far(columns, self._fit.extremes, self._fit.model.extrapolated(cells))
        return cells

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _ensemble(self, rejected: bool = False) -> Ensemble:
        return self._fitted.ensemble(self.n_jobs, rejected)

    @property
    def plan_(self) -> Plan:
        """Every automatic choice with its reason. It prints as a table."""
        return self._fitted.plan

    @property
    def posterior_(self) -> Posterior:
        """The draws, with their diagnostics and summary."""
        return self._fitted.posterior

    @property
    def relevance_(self) -> Floats:
        """For each input, the sd of its effect: as a share of the target's, or in probability."""
        return self._fitted.relevance

    @property
    def target_names_(self) -> list[str] | None:
        """The names that `y` carried, or None."""
        return self._fitted.model.target_names

    @property
    def categories_(self) -> Categories:
        """For each input column, None or its categories."""
        return self._fitted.model.columns.categories

    @property
    def inputs_(self) -> pd.DataFrame:
        """A row for each column: how it was read, and how the network takes it."""
        model = self._fitted.model
        table = model.columns.summary(model.given.X)
        gaps = enumerate(table["missing"] > 0)
        words = [[model.roles.get(j) or model.encoding.describe(j, has)] for j, has in gaps]
        for term in model.terms:
            for column, note in term.notes.items():
                words[column].append(note)
        return table.assign(encoding=[", ".join(own) for own in words])

    @property
    def variance_components_(self) -> pd.DataFrame:
        """The `sd` of each group effect, of drift in time and of noise, with its 90% interval.

        Each has its `share` of their total variance. The `scale` is the target's, or a link's.
        """
        return variance_components(self._ensemble())

    def future_rows(self, n: int) -> pd.DataFrame:
        """Rows for the next times, in each series, with all other inputs missing.

        Parameters
        ----------
        n : int
            How many times. Weekdays and hours that the training rows never had are skipped.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> X, y = [[1], [2], [3], [4]], [0.1, 1.2, 1.9, 3.2]
        >>> bnnmc.BNNRegressor(time=0, n_draws=50).fit(X, y).future_rows(2)[0].tolist()
        [5.0, 6.0]
        """
        model = self._fitted.model
        return model.columns.frame(future_cells(model, check_count("n", n)))

    @property
    def input_range_(self) -> Floats:
        """(input, 2): the least and greatest training values; NaN for categories."""
        is_text = self._fitted.model.encoding.n_levels > 0
        return np.where(is_text[:, None], np.nan, self._fit.extremes.T)

    def function_draws(self, X: TableLike) -> Floats:
        """Each draw's noise-free predictions.

        Parameters
        ----------
        X : table of shape (row, column)

        Returns
        -------
        array of shape (chain, draw, row), then any outputs or classes

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit([[0], [1], [2]], [0, 1, 2])
        >>> model.function_draws([[0.5]]).shape
        (4, 50, 1)
        """
        return self._by_chain(self._ensemble().function_draws(self._cells(X)))

    def gradient_draws(self, X: TableLike) -> Floats:
        """The derivatives of `function_draws` in each column of `X`, in the user's units.

        Those in a date or a duration are per second. A category or a missing cell has none, and
        gets NaN; a column that was left out gets 0.

        Parameters
        ----------
        X : table of shape (row, column)

        Returns
        -------
        array of shape (chain, draw, row, column), then any outputs or classes

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit([[0], [1], [2]], [0, 1, 2])
        >>> model.gradient_draws([[0.5], [1.5]]).shape
        (4, 50, 2, 1)
        """
        return self._by_chain(gradient_draws(self._ensemble(), self._cells(X)))

    def _by_chain(self, values: Floats) -> Floats:
        """From (draw, ..., output), without that last axis if `y` had none."""
        values = values.reshape(len(self._fit.run.chains), -1, *values.shape[1:])
        return values[..., 0] if self._fit.model.flat else values

    def save(self, path: FilePath, slim: bool = False) -> None:
        """Write a model file for `bnnmc.load`. A failed write leaves an older file whole.

        Parameters
        ----------
        path : str or path-like
            By custom, it ends in ".bnn".
        slim : bool
            Leave out the training rows, which an ordinary file holds, and keep as few draws as
            hold predictions within their Monte Carlo error. Such a file can only predict.

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> model.save("model.bnn", slim=True)
        """
        model = copy.copy(self)
        if check_flag("slim", slim):
            model._fit = SlimFit.of(self._fitted)
        Saveable.save(model, path)

    def export(self, path: FilePath, level: float = 0.9) -> None:
        """Write an ONNX file, which predicts from the raw columns without Python or bnnmc.

        Its outputs are the "mean", "sd", "lower" and "upper" of `predictive`, or the
        "probabilities" of `predict_proba`. It holds no training rows, and needs the `onnx` extra.

        Parameters
        ----------
        path : str or path-like
            By custom, it ends in ".onnx". A failed write leaves an older file whole.
        level : float
            The probability that the interval holds, between 0 and 1. Classes have no interval.

        Raises
        ------
        ValueError
            For a model that cannot be exported exactly: one with a `time` or an `entry`.

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> model.export("model.onnx", level=0.95)
        """
        content = self._onnx_bytes(level)
        with atomic_write(path) as file:
            file.write(content)

    def _onnx_bytes(self, level: float) -> bytes:
        from bnnmc.export.onnx_file import onnx_bytes  # it needs an extra

        ensemble, finds_sentinels = self._ensemble(), stated_sentinels(self.missing_values) is None
        classes = getattr(self, "classes_", np.zeros(0)).tolist()
        return onnx_bytes(ensemble, self._fit.extremes, finds_sentinels, classes, level)

    def _saved_state(self) -> Saved:
        state = super()._saved_state()
        if "_fit" in state:
            state["fit_"] = state.pop("_fit").to_saved()
        return state

    def _restore(self, state: Saved) -> None:
        if "fit_" in state:
            saved = state.pop("fit_")
            state["_fit"] = (SlimFit if "slim" in saved else Fit).from_saved(saved)
        super()._restore(state)

    @classmethod
    def _migrated(cls, state: Saved, version: int) -> Saved:
        for older in (format1, format2)[version - 1 :]:
            state = older.estimator_state(state)
        return state

    def _has_overtaken(self, stopped: object) -> bool:
        return has_overtaken(self, stopped)

    def _check_loaded(self) -> None:
        n_inputs = len(self.categories_)
        names = getattr(self, "feature_names_in_", range(n_inputs))
        if not self.n_features_in_ == len(names) == n_inputs:
            raise ValueError("its column names do not fit its network")
