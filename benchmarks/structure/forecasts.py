"""Forecasts of the real series in $BNNMC_DATA/series, beside AutoARIMA's and AutoETS's losses.

python -m benchmarks.structure.forecasts [name ...]
"""

import json
import sys
import warnings

import numpy as np
import pandas as pd

import bnnmc
from benchmarks.data import data_path
from benchmarks.tables.scores import LEVELS, of_quantiles

N_ORIGINS, MOST_ROWS = 4, 400


def score(name, horizon):
    """The mean loss and cover, from origins that lie half a horizon apart."""
    X, parts = pd.read_csv(data_path(f"series/{name}.csv"), parse_dates=["date"]), []
    y = X.pop("value").to_numpy()
    for origin in len(y) - horizon - horizon // 2 * np.arange(N_ORIGINS):
        past, future = slice(max(origin - MOST_ROWS, 0), origin), slice(origin, origin + horizon)
        with warnings.catch_warnings(action="ignore"):
            model = bnnmc.BNNRegressor(random_state=0, progress=False).fit(X[past], y[past])
            quantiles = model.predictive(X[future]).quantile(LEVELS)
        parts.append(pd.DataFrame(of_quantiles(quantiles, y[future])))
    return pd.concat(parts).mean()


def main():
    index, peers = (
        json.loads(data_path(f"series/{n}.json").read_text()) for n in ("index", "peers")
    )
    rows = {}
    for entry in (each for each in index if each["name"] in (sys.argv[1:] or [each["name"]])):
        own = score(name := entry["name"], entry["horizon"])
        rows[name] = {peer: own["loss"] / peers[name][peer]["loss"] for peer in ("arima", "ets")}
        rows[name]["cover"] = own["cover"]
    found = pd.DataFrame(rows).T
    found.loc["all"] = np.exp(np.log(found).mean()).to_dict() | {"cover": found["cover"].mean()}
    print(found.round(2))


if __name__ == "__main__":
    main()
