"""Each row's prediction by a model that did not see it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnmc.cli.messages import counted
from bnnmc.cli.predictions import Network, class_columns, number_columns
from bnnmc.cli.reading.training import TrainingData
from bnnmc.data.checks import Floats
from bnnmc.results.predictive import Predictive
from bnnmc.selection.arguments import Data, configured
from bnnmc.selection.folds import Mask, deal_folds, fit_without, predict_held, run_jobs


class _Fold(NamedTuple):
    model: Network
    predictions: pd.DataFrame
    log_densities: Floats
    problems: list[str]


@dataclass(frozen=True)
class HeldOut:
    data: TrainingData
    folds: NDArray[np.intp]  # of each row
    models: list[Network]  # for each fold, fitted without it
    level: float
    predictions: pd.DataFrame  # as `predict` writes them, in the order of the data
    log_densities: Floats  # of each row's targets
    problems: list[str]


def assign_folds(data: TrainingData, n_folds: int, seed: int | None) -> NDArray[np.intp]:
    n_rows = len(data.inputs)
    if n_rows < n_folds:
        raise ValueError(f"{counted(n_rows, 'row')} cannot fill {n_folds} folds: lower --folds")
    classes = data.y.cat.codes.to_numpy() if data.has_classes else None
    return deal_folds(n_rows, n_folds, seed, classes)


def cross_validate(
    estimator: Network, data: TrainingData, folds: NDArray[np.intp], level: float
) -> HeldOut:
    n_folds = int(folds.max()) + 1
    silent = configured(estimator, progress=False)
    jobs = [(silent, data, folds == fold, level) for fold in range(n_folds)]
    results = run_jobs(_run_fold, jobs, estimator.progress, "Cross-validating")
    predictions = pd.concat([result.predictions for result in results])
    order = predictions.index.get_indexer(data.inputs.index)
    doubtful = [result.problems for result in results if result.problems]
    return HeldOut(
        data,
        folds,
        [result.model for result in results],
        level,
        predictions.iloc[order],
        np.concatenate([result.log_densities for result in results])[order],
        [f"{len(doubtful)} of {n_folds} folds had problems. {doubtful[0][0]}"] if doubtful else [],
    )


def _run_fold(estimator: Network, data: TrainingData, held: Mask, level: float) -> _Fold:
    given = Data(data.inputs, data.y, data.weights, data.errors)
    model = fit_without(estimator, given, held)
    predicted, log_densities = predict_held(model, given, held)
    if isinstance(predicted, Predictive):
        predictions = number_columns(list(data.targets), predicted, level)
    else:
        predictions = class_columns(data.y.name, model.classes_, predicted)
    problems = model.posterior_.diagnostics.problems
    return _Fold(model, predictions.set_axis(data.inputs.index[held]), log_densities, problems)
