"""The chance that a run gives a result at all, learnt from those that failed."""

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats
from bnnmc.data.frames import TableLike
from bnnmc.data.notices import muted
from bnnmc.decisions.subject import network_fit
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.estimators.classifier import BNNClassifier
from bnnmc.estimators.failures import failed_runs
from bnnmc.experiments.acquisition import NO_GAIN, TINY
from bnnmc.experiments.options import run_cells

MOST_ROWS = 2000  # of each kind, which keeps the fit quick


def failed_cells(model: NetworkEstimator, failed: TableLike | None) -> Floats:
    """Of the runs that the model was told had failed, and of these."""
    return np.vstack([run_cells(model, rows) for rows in (failed_runs(model), failed)])


class Feasibility:
    """A classifier of the runs, on the model's cells. Without failures, every run is sure."""

    def __init__(self, model: NetworkEstimator, failed: Floats, rng: np.random.Generator) -> None:
        fitted, self.classifier, self.usual = network_fit(model).model, None, 1.0
        worked = rng.permutation(fitted.distinct.X)[:MOST_ROWS]
        cells = np.vstack([worked, rng.permutation(failed)[:MOST_ROWS]])
        self.used = np.flatnonzero(np.fmin.reduce(cells) < np.fmax.reduce(cells)).tolist()
        if len(failed) == 0 or len(self.used) == 0:
            return
        self.classifier = BNNClassifier(
            categorical=[
                i for i, j in enumerate(self.used) if fitted.columns[j].kind == "category"
            ],
            missing_values=[],
            time=None,
            n_jobs=model.n_jobs,
            progress=False,
            random_state=rng,
        )
        with muted():
            self.classifier.fit(
                pd.DataFrame(cells[:, self.used]), np.arange(len(cells)) < len(worked)
            )
        self.usual = float(np.median(self.chances(worked)))

    def chances(self, cells: Floats) -> Floats:
        if self.classifier is None:
            return np.ones(len(cells))
        with muted():
            return np.asarray(self.classifier.predict_proba(pd.DataFrame(cells[:, self.used])))[
                :, 1
            ]

    def likely(self, cells: Floats, least: float) -> Floats:
        """The rows with `least` of the chance of a usual success, or all if there are none."""
        is_likely = self.chances(cells) >= least * self.usual
        return cells[is_likely] if is_likely.any() else cells

    def penalties(self, cells: Floats, least: float) -> Floats:
        """To add to log gains. Rows under `least` of the chance of a usual success come last.

        Where runs fail the function stays unknown, and so promises gains that no mere factor
        would outweigh.
        """
        shares = np.maximum(self.chances(cells) / self.usual, TINY)
        return np.log(shares) + NO_GAIN * np.where(shares < least, 4 - 2 * shares / least, 0)
