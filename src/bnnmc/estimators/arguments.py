"""The data arguments of `fit`, `update` and scoring, checked and gathered into a `Dataset`."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from bnnmc.data.checks import (
    as_array,
    check_aligned,
    check_given,
    check_length,
    check_sample_weight,
)
from bnnmc.data.columns.opening import open_table
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import GivenFields, check_fields, observe, stated, with_finite_ends
from bnnmc.data.frames import TableLike, is_categorical, target_names
from bnnmc.data.labels import read_labels
from bnnmc.data.notices import muted
from bnnmc.data.targets import like, read_targets, with_written_bounds, without_sentinel_targets
from bnnmc.data.weights import are_shares_of_trials
from bnnmc.estimators.stopped_runs import has_rows
from bnnmc.families.categorical import FOR_REGRESSION


def given_rows(
    model: Any, X: TableLike, y: TableLike, sample_weight: ArrayLike | None, fields: GivenFields
) -> Dataset:
    """`model` is any estimator, and says only whether the targets are classes."""
    check_aligned(X, y=y, sample_weight=sample_weight, **stated(fields))
    return _with_targets(model, open_table(X), y, sample_weight, fields)


def _with_targets(
    model: Any, X: Any, y: TableLike, sample_weight: ArrayLike | None, fields: GivenFields
) -> Dataset:
    check_given(y)
    weights, fields = check_sample_weight(sample_weight, len(X)), stated(fields)
    if hasattr(model, "missing_values") and not is_classifier(model):
        y, fields = with_written_bounds(y, fields)
    if not fields:
        if (array := as_array("y", y)).ndim:
            check_length("y", array, len(X))
        return Dataset(X, y, weights)
    if is_classifier(model):
        raise ValueError(f"{next(iter(fields))} {FOR_REGRESSION}")
    finite, ends = with_finite_ends(y, fields)
    targets = read_targets(finite, len(X)).reshape(len(X), -1)
    return Dataset(X, like(y, targets), weights, check_fields(ends, targets))


def refuse_shares_of_trials(model: Any, rows: Dataset) -> None:
    """A weight counts repeats, so a share weighted by its trials would pass for exact."""
    if is_classifier(model) or not rows.is_weighted:
        return
    with muted():
        y = read_targets(rows.y, len(rows)).reshape(len(rows), -1)
    if are_shares_of_trials(y, rows.weights):
        raise ValueError(
            "y looks like shares, with sample_weight as their trials. But a weight counts repeats "
            "of a row, which would leave no binomial noise: put the trials in a column of X, name "
            "it in trials=, and give the number of successes as y"
        )


def scored_targets(model: Any, y: TableLike, fields: GivenFields) -> Dataset:
    """Targets to score a model on, without their inputs."""
    check_given(y)
    n_rows = len(np.atleast_1d(as_array("y", y)))
    return as_fit_reads(model, _with_targets(model, np.empty((n_rows, 0)), y, None, fields))


def as_fit_reads(model: Any, rows: Dataset) -> Dataset:
    """With the targets parsed as a network's `fit` would, so that a sentinel, or another spelling
    of a class, does not count as an error. Other models' rows stay as they are.
    """
    if not hasattr(model, "missing_values"):
        return rows
    if is_classifier(model):
        known = getattr(model, "classes_", None)
        if known is None and is_categorical(rows.y):  # whose type a fit is yet to see
            return rows
        return replace(rows, y=read_labels(rows.y, len(rows), known, model.missing_values))
    targets, names = read_targets(rows.y, len(rows)).reshape(len(rows), -1), target_names(rows.y)
    fitted = model._fit.model.given.y if has_rows(model) else None
    values = without_sentinel_targets(
        observe(targets, rows.fields), names, model.missing_values, fitted
    )
    return replace(rows.with_targets(values), y=like(rows.y, values))
