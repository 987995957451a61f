"""The training targets simulated from each draw, for posterior predictive checks."""

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.families.regression import Regression
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.memory import check_room
from bnnmc.results.network_predictive import NetworkPredictive


def replicates(ensemble: Ensemble, given: Dataset) -> Floats:
    """(draw, row, target) values or class codes. The seed is fixed, so every call agrees."""
    n_draws, rng = len(ensemble.states), np.random.default_rng(0)
    if not isinstance(ensemble.model.family, Regression):

        def classes(rows: slice) -> Floats:
            passed = ensemble.functions(given.X[rows]).cumsum(axis=1)[:, :-1]
            return (passed < levels[:, None, rows]).sum(axis=1).T.astype(float)

        levels = rng.random((n_draws, len(given)))
        return ensemble.by_chunks(len(given), classes).T[..., None]
    predictive = NetworkPredictive(ensemble, given, noise=True)
    check_room(
        n_draws * predictive._sample_size,
        f"a replicate of {len(given):,} rows for each of {n_draws:,} draws",
        "give ArviZ posterior_.draws alone",
    )
    return predictive._sample_from(np.arange(n_draws), rng)
