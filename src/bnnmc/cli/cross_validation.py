"""Cross-validation for `cv` and `report`: each row's held-out prediction, and the verdict."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnmc.cli.messages import with_flags
from bnnmc.cli.predictions import Network, class_columns, number_columns
from bnnmc.cli.reading.table_rows import TableRows
from bnnmc.cli.splitting import FoldRequest
from bnnmc.estimators.roles import stated_roles
from bnnmc.results.predictive import Predictive
from bnnmc.results.verdict import Verdict
from bnnmc.selection.arguments import planner_of
from bnnmc.selection.dependence import choose_folds
from bnnmc.selection.findings import judge
from bnnmc.selection.held_out import HeldOut, cross_validate


@dataclass(frozen=True)
class Validation:
    data: TableRows
    held_out: HeldOut
    level: float
    title: str
    # These two have the rows that were tested, in the order of the data.
    folds: NDArray[np.intp]
    predictions: pd.DataFrame  # as `predict` writes them
    verdict: Verdict  # with its advice in terms of flags

    @property
    def targets(self) -> pd.DataFrame:
        return self.data.y_frame.loc[self.predictions.index]


def validate(
    estimator: Network,
    data: TableRows,
    request: FoldRequest,
    level: float,
    checkpoints: Path | None,
) -> Validation:
    """If the estimator is already fitted to the data, the verdict is on that fit too."""
    is_fitted = estimator.__sklearn_is_fitted__()
    whole = estimator._fitted.model if is_fitted else planner_of(estimator, data).plan().model
    roles = stated_roles(estimator, whole.columns)
    chosen = choose_folds(whole, data, request.cv, request.groups, request.seed, roles)
    folds, words = chosen.folds, request.words or chosen.words
    held_out = cross_validate(estimator, whole, data, folds, chosen.groups, checkpoints)
    found = judge(estimator, held_out, chosen.problems, chosen.notes, data.notes.n_dropped)
    problems, notes = ([*map(with_flags, lines)] for lines in (found.problems, found.notes))
    order = np.argsort(held_out.rows)
    tables = [
        number_columns(list(data.y_frame), predicted, level)
        if isinstance(predicted, Predictive)
        else class_columns(data.y.name, model.classes_, predicted)
        for model, predicted in zip(held_out.models, held_out.predictions, strict=True)
    ]
    return Validation(
        data,
        held_out,
        level,
        f"{len(folds)}-fold cross-validation on {len(order):,} rows{words}",
        np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])[order],
        pd.concat(tables).set_axis(data.X.index[held_out.rows]).iloc[order],
        replace(found, problems=problems, notes=notes),
    )
