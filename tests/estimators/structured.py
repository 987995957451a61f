"""A small table for each kind of structure: its inputs, its targets, and the estimator for it."""

import numpy as np
import pandas as pd
from scipy.special import expit

import bnnmc
from tests.estimators.small_fits import tiny

N_ROWS = 96
GRADES = ["low", "fair", "high"]


def tables():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=N_ROWS)})
    f = X.x + rng.normal(0, 0.3, N_ROWS)
    days = pd.Timestamp("2024") + pd.to_timedelta(rng.choice([1, 1, 1, 4], N_ROWS).cumsum(), "D")
    shops = np.arange(N_ROWS) % 4
    months = pd.date_range("2022-01-01", periods=N_ROWS // 4, freq="MS").repeat(4)
    drift, sizes = rng.normal(0, 0.3, N_ROWS).cumsum(), rng.integers(1, 20, N_ROWS)
    dose = (rng.random(N_ROWS) < expit(X.x)).astype(int)
    designs = X.iloc[np.arange(N_ROWS) % 32].reset_index(drop=True)
    nested = X.assign(site=shops, lot=np.arange(N_ROWS) // 4 % 3)
    return {
        "series": (X.assign(day=days), f + drift, {}),
        "panel": (X.assign(month=months, shop=shops), f + drift + shops, {"group": "shop"}),
        "nested": (nested, f + shops, {"group": ["site", "lot"]}),
        "two targets": (nested, pd.DataFrame({"a": f + shops, "b": f**2}), {"group": "site"}),
        "repeats": (designs, designs.x + 0.2 * f + np.tile(rng.normal(0, 0.5, 32), 3), {}),
        "treatment": (X.assign(dose=dose), f + dose, {"treatment": "dose"}),
        "trials": (X.assign(n=sizes), pd.Series(rng.binomial(sizes, expit(f))), {"trials": "n"}),
        "entry": (X.assign(age=np.exp(f) * rng.random(N_ROWS)), np.exp(f), {"entry": "age"}),
        "ordered": (nested, pd.qcut(f, 3, GRADES), {"group": "site"}),
        "dated classes": (X.assign(day=days), pd.qcut(f, 3, GRADES).cat.as_unordered(), {}),
    }


TABLES = tables()


def estimator(name, **settings):
    _, y, own = TABLES[name]
    has_classes = y.ndim == 1 and y.dtype == "category"
    return tiny(bnnmc.BNNClassifier if has_classes else bnnmc.BNNRegressor, **own | settings)
