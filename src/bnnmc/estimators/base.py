"""How both network estimators are fitted: check, plan, sample."""

import copy
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.utils.validation import check_is_fitted

from bnnmc.data.columns import Columns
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
from bnnmc.data.weights import warn_of_weights
from bnnmc.estimators.arguments import given_rows, refuse_shares_of_trials
from bnnmc.estimators.cautions import warn_of_least_squares, warn_of_loose_signs, warn_of_slips
from bnnmc.estimators.checkpoints import Checkpoints
from bnnmc.estimators.fit import Fit
from bnnmc.estimators.fitted import FittedNetwork
from bnnmc.estimators.roles import Several, check_roles, stated_amounts, stated_roles
from bnnmc.estimators.settings import monotone_signs
from bnnmc.estimators.stopped_runs import note_origin
from bnnmc.inference.mcmc.runner import complete_run
from bnnmc.inference.progress import check_progress
from bnnmc.inference.samplers.choices import SAMPLERS
from bnnmc.inference.samplers.sampler import Sampler
from bnnmc.inference.threads import thread_count
from bnnmc.model.layout import hidden_widths
from bnnmc.model.priors import PRIORS, Prior
from bnnmc.planning.defaults import DEFAULTS
from bnnmc.planning.plan import Plan
from bnnmc.planning.planner import Planner
from bnnmc.planning.request import Problem, Settings
from bnnmc.results.diagnostics import SamplingWarning
from bnnmc.storage.atomic import FilePath, check_writable
from bnnmc.storage.old_classes import old_class

__getattr__ = old_class


class NetworkEstimator(FittedNetwork):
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
    progress: bool | str
    random_state: Seed
    checkpoint: FilePath | None
    checkpoint_seconds: float
    inputs: str
    categorical: Sequence[str | int] | None
    monotone: Mapping[str | int, int] | None
    effort: float
    time: str | int | None
    group: Several
    treatment: Several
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
