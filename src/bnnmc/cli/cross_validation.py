"""A table's rows, each with its prediction by a model that did not see it, and the verdict."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnmc.cli.messages import with_flags
from bnnmc.cli.predictions import Network, class_columns, number_columns
from bnnmc.cli.reading.training import TrainingData
from bnnmc.cli.splitting import FoldRequest, as_given
from bnnmc.results.predictive import Predictive
from bnnmc.results.verdict import Verdict
from bnnmc.selection.arguments import planned_model
from bnnmc.selection.dependence import choose_folds
from bnnmc.selection.findings import judge
from bnnmc.selection.held_out import HeldOut, cross_validate


@dataclass(frozen=True)
class Validation:
    data: TrainingData
    held_out: HeldOut
    level: float
    title: str
    # These two have the rows that were tested, in the order of the data.
    folds: NDArray[np.intp]
    predictions: pd.DataFrame  # as `predict` writes them
    verdict: Verdict  # with its advice in terms of flags

    @property
    def targets(self) -> pd.DataFrame:
        return self.data.targets.loc[self.predictions.index]


def validate(
    estimator: Network,
    data: TrainingData,
    request: FoldRequest,
    level: float,
    checkpoints: Path | None,
) -> Validation:
    """If the estimator is already fitted to the data, the verdict is on that fit too."""
    given, is_fitted = as_given(data), estimator.__sklearn_is_fitted__()
    whole = estimator._fitted.model if is_fitted else planned_model(estimator, given)
    chosen = choose_folds(whole, given, request.cv, request.groups, request.seed)
    folds, words = chosen.folds, request.words or chosen.words
    held_out = cross_validate(estimator, whole, given, folds, chosen.groups, checkpoints)
    found = judge(estimator, held_out, chosen.problems, chosen.notes, data.n_dropped)
    problems, notes = ([*map(with_flags, lines)] for lines in (found.problems, found.notes))
    order = np.argsort(held_out.rows)
    tables = [
        number_columns(list(data.targets), predicted, level)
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
        pd.concat(tables).set_axis(data.inputs.index[held_out.rows]).iloc[order],
        replace(found, problems=problems, notes=notes),
    )
