"""What the two network estimators share: checking settings, sampling, resuming and saving."""

import copy
import os
import time
import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from bnnmc.data.checks import Floats, check_sample_weight
from bnnmc.data.columns import InputColumns
from bnnmc.data.rows import Rows
from bnnmc.data.settings import check_count, check_positive, resolve_setting, seed_sequence
from bnnmc.estimators.fit import Fit
from bnnmc.inference.mcmc.run import MAX_CHAINS, MAX_WARMUP, Run
from bnnmc.inference.mcmc.runner import complete_run
from bnnmc.inference.mcmc.starts import chain_start
from bnnmc.inference.model import Assumptions, Problem
from bnnmc.inference.policy import network_program, plan_run
from bnnmc.inference.progress import check_progress
from bnnmc.inference.samplers import HMC, SAMPLERS, Sampler
from bnnmc.inference.threads import thread_count
from bnnmc.network.layout import default_hidden
from bnnmc.results.diagnostics import SamplingWarning
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.posterior import Posterior
from bnnmc.storage.atomic import check_writable
from bnnmc.storage.saveable import Saveable

# Least-squares output weights overfit once there are fewer rows than this for each unit.
ROWS_FOR_EACH_UNIT = 10


class Targets(NamedTuple):
    values: Floats  # (row, target), or a column of class numbers
    errors: Floats | None
    n_classes: int  # 0 for regression
    names: list[str] | None
    flat: bool


class Posed(NamedTuple):
    """An estimator's settings and data, checked and made into a problem."""

    columns: InputColumns
    targets: Targets
    problem: Problem
    sampler: Sampler


class NetworkEstimator(Saveable, BaseEstimator):
    hidden: Any
    activation: str
    prior: Any
    sampler: Any
    n_chains: int
    n_warmup: int | None
    n_draws: int | None
    thin: int
    standardize: bool
    dtype: Any
    n_jobs: int | None
    progress: bool | str
    random_state: Any
    checkpoint: Any
    checkpoint_seconds: float
    _fit: Fit

    def _keep_settings(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments unchanged, as scikit-learn requires."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    @staticmethod
    def _names_of(y: Any) -> list[str] | None:
        names = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
        return (
            [str(name) for name in names] if all(isinstance(n, str) and n for n in names) else None
        )

    def _check_targets(self, y: Any, y_err: Any, n_rows: int) -> Targets:
        raise NotImplementedError

    def _pose(self, X: Any, y: Any, sample_weight: Any = None, y_err: Any = None) -> Posed:
        """Notes the columns and classes on this estimator, and copies the data."""
        sampler = resolve_setting("sampler", self.sampler, SAMPLERS)
        columns, table = InputColumns.fit(self, X)
        targets = self._check_targets(y, y_err, len(table))
        weights = check_sample_weight(sample_weight, len(table))
        given = Rows(table, targets.values, weights, targets.errors).take(np.arange(len(table)))
        is_auto = isinstance(self.hidden, str) and self.hidden == "auto"
        assumptions = Assumptions(
            default_hidden(len(given.distinct())) if is_auto else self.hidden,
            self.activation,
            self.prior,
            getattr(self, "noise", None),
            targets.n_classes,
            self.standardize,
            self.dtype,
            "conditional" if isinstance(sampler, HMC) else sampler.output_weights or "auto",
        )
        problem = Problem(assumptions.checked(), given, columns.source)
        return Posed(columns, targets, problem, sampler)

    def _start(self, X: Any, y: Any, sample_weight: Any, y_err: Any = None) -> Self:
        self._check_running_settings()
        n_chains = check_count("n_chains", self.n_chains, maximum=MAX_CHAINS)
        thin = check_count("thin", self.thin)
        if self.n_warmup is not None:
            check_count("n_warmup", self.n_warmup, 0, MAX_WARMUP)
        if self.n_draws is not None:
            check_count("n_draws", self.n_draws)
        # Bad input must leave an earlier fit whole, so the checks work on a copy.
        draft = copy.copy(self)
        columns, targets, problem, sampler = draft._pose(X, y, sample_weight, y_err)
        plan, n_draws = plan_run(problem, sampler, self.n_warmup, self.n_draws)
        transition: Any = network_program(problem, plan).transition
        run = Run.begin(
            transition,
            lambda _, rng: chain_start(problem, transition.target, rng),
            seed_sequence(self.random_state).spawn(n_chains),
            plan.n_warmup,
            n_draws,
            thin,
        )
        _warn_of_least_squares(problem)
        draft._fit = Fit(columns, problem, plan, run, targets.names, targets.flat)
        self.__dict__ = draft.__dict__
        return self._sample(stacklevel=4)

    def resume(self, n_draws: int | None = None) -> Self:
        """Finish a run that was stopped, and add `n_draws` to each chain's planned draws.

        The result is that of one unbroken run.
        """
        check_is_fitted(self)
        self._check_running_settings()
        extra = 0 if n_draws is None else check_count("n_draws", n_draws, 0)
        self._fit = self._fit.extended(self._fit.run.n_draws + extra)
        return self._sample(stacklevel=3)

    def _check_running_settings(self) -> None:
        thread_count(self.n_jobs)
        check_progress(self.progress)
        check_positive("checkpoint_seconds", self.checkpoint_seconds)
        if not isinstance(self.checkpoint, str | os.PathLike | None):
            raise ValueError(f"checkpoint must be a path or None, not {self.checkpoint!r}")
        if self.checkpoint is not None:
            check_writable(self.checkpoint)

    def _sample(self, stacklevel: int) -> Self:
        last_saved = time.monotonic()

        def save_if_due() -> None:
            nonlocal last_saved
            if self.checkpoint and time.monotonic() - last_saved > self.checkpoint_seconds:
                try:
                    self.save(self.checkpoint)
                except OSError as error:  # the disk may have room again by the end
                    warnings.warn(f"no checkpoint was written: {error}", stacklevel=1)
                last_saved = time.monotonic()

        try:
            complete_run(self._fit.recipe, self._fit.run, self.n_jobs, self.progress, save_if_due)
        finally:
            if self.checkpoint:
                self.save(self.checkpoint)
        if problems := self.posterior_.diagnostics.problems:
            warnings.warn(" ".join(problems), SamplingWarning, stacklevel=stacklevel)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return "_fit" in vars(self)

    @property
    def _fitted(self) -> Fit:
        check_is_fitted(self)
        return self._fit

    def _encode(self, X: Any) -> Floats:
        return self._fitted.columns.encode(self, X)

    def _ensemble(self, rejected: bool = False) -> Ensemble:
        return self._fitted.ensemble(self.n_jobs, rejected)

    @property
    def posterior_(self) -> Posterior:
        return self._fitted.posterior

    @property
    def relevance_(self) -> Floats:
        """For each input, the sd of its effect: as a share of the target's, or in probability."""
        return self._fitted.relevance

    @property
    def target_names_(self) -> list[str] | None:
        return self._fitted.target_names

    @property
    def categories_(self) -> list[list[Any] | None]:
        """For each input column, None or its categories."""
        return self._fitted.columns.categories

    @property
    def input_range_(self) -> Floats:
        """(input, 2): the least and greatest training values; NaN for categories."""
        fit = self._fitted
        X = fit.problem.given.X[:, np.unique(fit.columns.source, return_index=True)[1]]
        is_text = np.array([known is not None for known in fit.columns.categories])
        return np.where(is_text[:, None], np.nan, np.stack([X.min(axis=0), X.max(axis=0)], axis=1))

    def function_draws(self, X: Any) -> Floats:
        """Each draw's noise-free predictions: (chain, draw, row), then any outputs or classes."""
        values = self._ensemble().function_draws(self._encode(X))
        values = values.reshape(len(self._fit.run.chains), -1, *values.shape[1:])
        return values[..., 0] if self._fit.flat else values

    def _saved_state(self) -> dict[str, Any]:
        # A loaded model must not write over a path that the file chose.
        return super()._saved_state() | {"checkpoint": None, "fit": self._fitted.to_saved()}

    def _restore(self, state: dict[str, Any]) -> None:
        fit = Fit.from_saved(state.pop("fit"))
        super()._restore(state | {"checkpoint": None})
        self._fit = fit

    def _check_loaded(self) -> None:
        n_inputs = len(self._fit.columns.categories)
        names = getattr(self, "feature_names_in_", range(n_inputs))
        classes = getattr(self, "classes_", np.empty(0))
        n_classes = len(classes) if isinstance(classes, np.ndarray) and classes.ndim == 1 else -1
        if not self.n_features_in_ == len(names) == n_inputs:
            raise ValueError("its column names do not fit its network")
        is_classifier = not hasattr(self, "noise")
        if n_classes != self._fit.problem.assumptions.n_classes or is_classifier != bool(n_classes):
            raise ValueError("its classes do not fit its network")


def _warn_of_least_squares(problem: Problem) -> None:
    n_units, n_rows = problem.architecture.hidden[-1], len(problem.rows)
    is_wide = n_rows < ROWS_FOR_EACH_UNIT * n_units
    if problem.assumptions.output_weights == "least_squares" and is_wide:
        warnings.warn(
            f"Least-squares output weights overfit with {n_units} hidden units on {n_rows} rows, "
            "and their intervals are too narrow: use output_weights='integrated', or fewer units.",
            SamplingWarning,
            stacklevel=4,
        )
