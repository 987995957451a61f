"""The defaults beside the published scores of other models, on ScoringBench's and TabArena's folds.

    python -m benchmarks.tables.published [NAME ...] [--effort 8] [--folds 1]

The tables and scores are in $BNNMC_DATA/published, whose README gives their sources. They are for
scoring, and never for tuning. Each fit goes to output/published.jsonl as it comes, and is not
repeated, so delete that file after a change.
"""

import argparse
import json
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import KFold

import bnnmc
from benchmarks.data import data_path
from benchmarks.tables.splits import catalogue

RESULTS = Path("output/published.jsonl")
PEERS = "TabICLv2", "TabPFN2.6", "RealMLP-tuned", "TabM-tuned"
LEVELS = np.arange(0.5, 200)[:, None] / 200
Folds = Iterator[tuple[np.ndarray, ...]]


class JavaRandom:
    """java.util.Random, with which OpenML's server shuffles."""

    MULTIPLIER = 0x5DEECE66D

    def __init__(self, seed: int) -> None:
        self.state = seed ^ self.MULTIPLIER

    def next_int(self, bound: int) -> int:
        self.state = (self.MULTIPLIER * self.state + 11) % 2**48
        bits = self.state >> 17
        if bound.bit_count() == 1:
            return bits * bound >> 31
        is_biased = bits // bound * bound + bound > 2**31
        return self.next_int(bound) if is_biased else bits % bound


def tabarena_folds(y: np.ndarray, is_stratified: bool) -> Folds:
    """Weka's three folds, which it stratifies by swapping rows until each class is together."""
    order, random = np.arange(len(y)), JavaRandom(0)
    for last in reversed(range(1, len(y))):
        pair = [last, random.next_int(last + 1)]
        order[pair] = order[pair[::-1]]
    if is_stratified:
        place = 0
        while place < len(y):
            for other in place + np.flatnonzero(y[order[place:]] == y[order[place]]):
                order[[place, other]] = order[[other, place]]
                place += 1
        order = np.concatenate([order[k::3] for k in range(3)])
    for train, test in KFold(3).split(order):
        yield order[train], order[test]


def scoringbench_folds(y: np.ndarray) -> Folds:
    for k, sides in enumerate(KFold(5, shuffle=True, random_state=42).split(y)):
        seeds = (np.random.default_rng(42 * 10007 + k + side) for side in (0, 1))
        limited = zip(sides, (2400, 600), seeds, strict=True)
        yield tuple(
            rows if len(rows) <= most else rng.choice(rows, most, replace=False)
            for rows, most, rng in limited
        )


def loss(metric: str, model, X: pd.DataFrame, y: np.ndarray) -> float:
    match metric:
        case "crps":
            quantiles = model.predictive(X).quantile(LEVELS[:, 0])
            return 2 * np.mean((y - quantiles) * (LEVELS - (y < quantiles)))
        case "rmse":
            return metrics.root_mean_squared_error(y, model.predict(X))
        case "log_loss":
            return metrics.log_loss(y, model.predict_proba(X), labels=model.classes_)
    return 1 - metrics.roc_auc_score(y == model.classes_[1], model.predict_proba(X)[:, 1])


def measure(entry: dict, effort: float, n_folds: int, found: dict) -> np.ndarray:
    """(fold, 2): the loss and the processor seconds, on the folds that every peer has."""
    reading = {"keep_default_na": False, "na_values": [""], "parse_dates": entry.get("dates")}
    X = pd.read_csv(data_path(entry["file"]), **reading)
    y, has_classes = X.pop(entry["target"]).to_numpy(), entry["task"] == "classification"
    X = X.astype(dict.fromkeys(entry["categorical"], "category"))
    folds = scoringbench_folds(y) if entry["metric"] == "crps" else tabarena_folds(y, has_classes)
    n_folds = min(n_folds, *(len(entry["published"][peer]) for peer in PEERS))
    keys = [(entry["name"], effort, k) for k in range(n_folds)]
    for key, (train, test) in zip(keys, folds, strict=False):
        if key not in found:
            kind = bnnmc.BNNClassifier if has_classes else bnnmc.BNNRegressor
            model = kind(effort=effort, random_state=0, n_jobs=1, progress=False)
            started = time.process_time()
            with warnings.catch_warnings(action="ignore"):
                own = loss(
                    entry["metric"], model.fit(X.iloc[train], y[train]), X.iloc[test], y[test]
                )
            found[key] = float(own), time.process_time() - started
            with RESULTS.open("a") as results:
                print(json.dumps([key, found[key]]), file=results)
    return np.array([found[key] for key in keys])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--folds", type=int, default=5, metavar="N", help="at most the first N")
    arguments, entries, rows = parser.parse_args(), catalogue("published"), {}
    RESULTS.parent.mkdir(exist_ok=True)
    lines = RESULTS.read_text().splitlines() if RESULTS.exists() else []
    found = {tuple(key): figures for key, figures in map(json.loads, lines)}
    for name in arguments.names or entries:
        entry = entries[name]
        losses, seconds = measure(entry, arguments.effort, arguments.folds, found).T
        theirs = {peer: sum(entry["published"][peer][: len(losses)]) for peer in PEERS}
        group = "classes" if entry["task"] == "classification" else entry["metric"]
        ratios = {peer: losses.sum() / own for peer, own in theirs.items()}
        rows[group, name] = ratios | {"seconds": seconds.mean()}
    table = pd.DataFrame(rows).T
    means = np.exp(np.log(table).groupby(level=0, sort=False).mean())
    print(table.round(2).to_string(), "\nGeometric means", means.round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
