"""K-fold cross-validation: dealing the rows, fitting without some, and scoring those."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from bnnmc.data.checks import Floats, check_sample_weight
from bnnmc.data.frames import as_pandas
from bnnmc.data.notices import muted
from bnnmc.inference.progress import progress_bar
from bnnmc.results.predictive import Predictive
from bnnmc.selection.arguments import Data, configured

Result = TypeVar("Result")
Mask = NDArray[np.bool_]


def deal_folds(n_rows: int, n_folds: int, seed: Any, classes: Any = None) -> NDArray[np.intp]:
    """Rows are dealt in turn: in order without a seed, else shuffled, with classes spread."""
    order = np.arange(n_rows)
    if seed is not None:
        order = np.random.default_rng(seed).permutation(n_rows)
        if classes is not None:
            order = order[np.argsort(classes[order], kind="stable")]
    return np.argsort(order) % n_folds


def run_jobs(
    work: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], progress: bool | str, label: str
) -> list[Result]:
    """Jobs run one after another, each on threads, unless `joblib.parallel_config` says else."""
    results = []
    with progress_bar(progress, len(jobs), label) as bar:
        parallel = Parallel(return_as="generator", batch_size=1)
        # Dask would keep a large argument on one worker alone, and lose it if that worker died.
        for result in parallel(delayed(partial(work, *job))() for job in jobs):
            results.append(result)
            bar.update()
    return results


def fit_quietly(estimator: Any, data: Data) -> Any:
    """A fitted copy. Any problems stay in its diagnostics, for the caller to report once."""
    errors = {} if data.y_err is None else {"y_err": data.y_err}
    if errors and not has_fit_parameter(estimator, "y_err"):
        raise ValueError(f"{type(estimator).__name__} takes no y_err")
    with muted():
        return configured(estimator).fit(data.X, data.y, data.sample_weight, **errors)


def fit_without(estimator: Any, data: Data, held: Mask) -> Any:
    # A weight of zero drops a row but keeps its categories and class known, however rare they are.
    weights = np.where(held, 0.0, check_sample_weight(data.sample_weight, len(held)))
    return fit_quietly(estimator, replace(data, sample_weight=weights))


def predict_held(model: Any, data: Data, held: Mask) -> tuple[Predictive | Floats, Floats]:
    """The held rows' predictive or class probabilities, and the log density of their targets."""
    X = np.asarray(data.X) if (frame := as_pandas(data.X)) is None else frame
    inputs, observed = _safe_indexing(X, np.flatnonzero(held)), np.asarray(data.y)[held]
    if is_classifier(model):
        probabilities = model.predict_proba(inputs)
        of_observed = probabilities[model.classes_ == observed.reshape(-1, 1)]
        return probabilities, np.log(np.maximum(of_observed, np.finfo(float).tiny))
    errors = {}
    if data.y_err is not None:
        errors["y_err"] = model._fitted.model.given.errors[held]
    predictive = model.predictive(inputs, **errors)
    return predictive, predictive.logpdf(observed)
