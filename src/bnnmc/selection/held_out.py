"""Rows, each with its prediction by a network that did not see it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.model.model import Model
from bnnmc.results.calibration import Cases
from bnnmc.results.pit import Pit
from bnnmc.results.predictive import Predictive
from bnnmc.selection.folds import fit_fold, for_folds, held_rows, predict_held
from bnnmc.selection.jobs import run_jobs
from bnnmc.selection.splitting import Fold, Positions


@dataclass(frozen=True)
class HeldOut:
    """Cross-validated fits. Arrays run over the first fold's test rows, then the second's, etc."""

    data: Dataset
    folds: list[Fold]
    models: list[NetworkEstimator]  # for each fold
    groups: Positions | None = None  # of each row of the data

    @cached_property
    def rows(self) -> Positions:
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def parts(self) -> list[Dataset]:
        return [
            held_rows(m, self.data, f.test) for m, f in zip(self.models, self.folds, strict=True)
        ]

    @cached_property
    def _predicted(self) -> list[tuple[Predictive | Floats, Floats]]:
        return list(map(predict_held, self.models, self.parts))

    @property
    def predictions(self) -> list[Predictive | Floats]:
        """Each fold's predictive, or its class probabilities."""
        return [prediction for prediction, _ in self._predicted]

    @property
    def log_densities(self) -> Floats:
        return np.concatenate([log_densities for _, log_densities in self._predicted])

    @property
    def cases(self) -> Cases:
        """A row that several folds test shares its weight among them."""
        rows = self.rows
        weights = self.data.weights[rows] / np.bincount(rows)[rows]
        return Cases(weights, rows if self.groups is None else self.groups[rows])

    @cached_property
    def pits(self) -> Pit:
        """(row, target), for regression."""
        both = self.gather(lambda p, part: np.stack(Pit.of(p, part.observed), axis=1))
        return Pit(both[:, 0], both[:, 1])

    def gather(self, measure: Callable[[Predictive, Dataset], Floats]) -> Floats:
        """What `measure` gives for each fold of a regression, joined along the first axis."""
        pairs = zip(self.predictions, self.parts, strict=True)
        return np.concatenate([measure(p, part) for p, part in pairs if isinstance(p, Predictive)])


def cross_validate(
    estimator: NetworkEstimator,
    whole: Model,
    data: Dataset,
    folds: list[Fold],
    groups: Positions | None,
    checkpoints: Path | None,
) -> HeldOut:
    """`whole` is the estimator's model of all the data."""
    alike = for_folds(estimator, whole)
    jobs = [(alike, data, fold.train) for fold in folds]
    models = run_jobs(fit_fold, jobs, estimator.progress, "Cross-validating", checkpoints)
    return HeldOut(data, folds, models, groups)
