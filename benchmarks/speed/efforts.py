"""Loss against processor time, for bnnmc at several efforts and for CatBoost.

The tables are four of $BNNMC_DATA/published, on which chains go on improving for long. Each fit
goes to output/efforts.jsonl as it comes and is not measured again, so delete that after a change.
"""

import json
import time
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.model_selection import KFold

import bnnmc
from benchmarks.data import data_path
from benchmarks.tables.splits import catalogue

RESULTS = Path("output/efforts.jsonl")
FIGURE = Path(__file__).parents[2] / "docs" / "images" / "loss-against-time.png"
TABLES, N_FOLDS = ("concrete", "airfoil", "fiat", "fri_c0"), 5
LEVELS = (np.arange(200) + 0.5) / 200


def ours(X, y, train, test, **settings):
    with warnings.catch_warnings(action="ignore"):
        model = bnnmc.BNNRegressor(random_state=0, n_jobs=1, progress=False, **settings)
        return model.fit(X.iloc[train], y[train]).predictive(X.iloc[test]).quantile(LEVELS)


def catboost(X, y, train, test, **settings):
    from benchmarks.peers.catboost_tables import cleaned, quantiles

    X = cleaned(X)
    return quantiles(X[train], y[train], X[test], LEVELS, **settings)


LONG = "bnnmc, n_warmup=900"
METHODS = {f"bnnmc, effort={effort}": partial(ours, effort=effort) for effort in (0.25, 0.5, 1, 2)}
METHODS |= {LONG: partial(ours, n_warmup=900)}
METHODS |= {
    f"CatBoost, up to {n} trees": partial(catboost, iterations=n, learning_rate=48 / n)
    for n in (200, 800, 3200)
}


def measured(method: str, name: str, fold: int) -> dict:
    entry = catalogue("published")[name]
    X = pd.read_csv(data_path(entry["file"]), dtype=dict.fromkeys(entry["categorical"], "category"))
    y = X.pop(entry["target"]).to_numpy()
    train, test = list(KFold(N_FOLDS, shuffle=True, random_state=42).split(y))[fold]
    started = time.process_time()
    errors = y[test] - METHODS[method](X, y, train, test)
    seconds = time.process_time() - started
    return {"loss": 2 * np.mean(errors * (LEVELS[:, None] - (errors < 0))), "seconds": seconds}


def results() -> pd.DataFrame:
    RESULTS.parent.mkdir(exist_ok=True)
    lines = RESULTS.read_text().splitlines() if RESULTS.exists() else []
    found = {tuple(key): figures for key, figures in map(json.loads, lines)}
    for name, fold, method in product(TABLES, range(N_FOLDS), METHODS):
        if (key := (method, name, fold)) not in found:
            found[key] = measured(*key)
            with RESULTS.open("a") as file:
                print(json.dumps([key, found[key]]), file=file)
    return pd.DataFrame.from_dict(found, orient="index").groupby(level=[0, 1]).mean()


def draw(seconds: pd.Series, losses: pd.Series) -> None:
    figure, axes = plt.subplots(figsize=(7, 4.2), layout="constrained")
    for family, style in {"bnnmc, effort": "o-", LONG: "s", "CatBoost": "^-"}.items():
        own = [method for method in METHODS if method.startswith(family)]
        axes.plot(seconds[own], losses[own], style, label=family.removesuffix(", effort"))
        for method in own if len(own) > 1 else []:
            point, label = (seconds[method], losses[method]), method.split(", ")[1]
            axes.annotate(label, point, (4, 6), textcoords="offset points", fontsize=8)
    axes.set(xscale="log", xlabel="processor seconds", ylabel="CRPS over the long run's")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.1)
    axes.legend(frameon=False)
    figure.savefig(FIGURE, dpi=110)


def loss_against_time():
    found = results()
    losses = found.loss.unstack()[list(TABLES)]
    losses, seconds = losses / losses.loc[LONG], found.seconds.unstack().apply(gmean, axis=1)
    draw(seconds, means := losses.apply(gmean, axis=1))
    yield "CRPS over the long run's", *TABLES, "geometric mean", "seconds"
    for method in METHODS:
        ratios = (f"{ratio:.3f}" for ratio in (*losses.loc[method], means[method]))
        yield method, *ratios, f"{seconds[method]:.1f}"
