"""Held-out scores of one table, over its folds."""

import time
import warnings

import numpy as np
import pandas as pd

import bnnmc
from benchmarks.tables.splits import Table

# The CRPS is twice the mean pinball loss at these levels.
LEVELS = (np.arange(100) + 0.5) / 100
LEAST_PROBABILITY = 1e-4


def score(table: Table, is_regression: bool, defaults: dict | None = None, **settings) -> dict:
    """Means over held-out rows; processor seconds of a fit and predictions; what was chosen.

    `defaults` are changes to the planner's constants, such as {"run.warmup": 80}.
    """
    kind = bnnmc.BNNRegressor if is_regression else bnnmc.BNNClassifier
    rows, seconds, outcomes, warned = [], [], [], 0
    for train, test in table.folds():
        started = time.process_time()
        more = {} if table.censored is None else {"censored": table.censored[train]}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = kind(**{"random_state": 0, "progress": False} | settings)
            if defaults:
                model._defaults = model._defaults.changed(defaults)
            model.fit(table.X.iloc[train], table.y[train], **more)
            rows.append(pd.DataFrame((_values if is_regression else _classes)(model, table, test)))
        seconds.append(time.process_time() - started)
        outcomes += [str(model.outcome_)] if is_regression else []
        warned += any(each.category is bnnmc.SamplingWarning for each in caught)
    about = {"seconds": float(np.mean(seconds)), "warned": warned, "outcomes": outcomes}
    return pd.concat(rows).mean().to_dict() | about


def _classes(model, table: Table, test: np.ndarray) -> dict:
    is_label = table.y[test, None] == model.classes_
    chances = (model.predict_proba(table.X.iloc[test]) * is_label).sum(axis=1)
    return {"loss": -np.log(np.maximum(chances, LEAST_PROBABILITY))}


def _values(model, table: Table, test: np.ndarray) -> dict:
    predictive, y = model.predictive(table.X.iloc[test]), table.y[test]
    if table.censored is not None:
        return {"log-likelihood": predictive.logpdf(y, censored=table.censored[test])}
    quantiles = predictive.quantile(LEVELS)
    is_negative = (quantiles[4:6].mean(axis=0) < 0) & (table.y.min() >= 0)
    return of_quantiles(quantiles, y) | {"negative": is_negative}


def of_quantiles(quantiles: np.ndarray, y: np.ndarray) -> dict:
    """Each row's CRPS, and whether its 90% interval holds it."""
    lower, upper = quantiles[4:6].mean(axis=0), quantiles[94:96].mean(axis=0)
    return {
        "loss": 2 * ((y - quantiles) * (LEVELS[:, None] - (y < quantiles))).mean(axis=0),
        "cover": (lower <= y) & (y <= upper),
    }
