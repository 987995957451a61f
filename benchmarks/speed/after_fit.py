"""What follows a fit: adding rows, and answering one query. Times are of one core."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import bnnmc
from benchmarks.shapes import synthetic

NEW_SHARE = 0.2


def default_model(seed):
    return bnnmc.BNNRegressor(n_jobs=1, progress=False, random_state=seed)


def timed(work, *arguments):
    started = time.process_time()
    with warnings.catch_warnings(action="ignore", category=bnnmc.DataWarning):
        return work(*arguments), time.process_time() - started


def updates():
    yield "rows", "update", "fresh fit", "log density, update", "fresh", "gap", "between two fits"
    for n_rows in (100, 1250):
        X, y, X_test, y_test = synthetic(n_rows, 8, 1)
        n = round((1 - NEW_SHARE) * n_rows)
        updated, seconds = timed(default_model(0).fit(X[:n], y[:n]).update, X[n:], y[n:])
        fresh, fresh_seconds = timed(default_model(1).fit, X, y)
        found, wanted = updated.predictive(X_test), fresh.predictive(X_test)
        means = found.mean, default_model(2).fit(X, y).predict(X_test)
        gaps = (np.sqrt(np.mean(((mean - wanted.mean) / wanted.std) ** 2)) for mean in means)
        scores = (f"{each.logpdf(y_test).mean():.3f}" for each in (found, wanted))
        times = f"{seconds:.1f} s", f"{fresh_seconds:.1f} s"
        yield f"{n:,} + {n_rows - n}", *times, *scores, *(f"{gap:.2f} sd" for gap in gaps)


def milliseconds(model, row):
    def answer():
        predictive = model.predictive(row)
        return predictive.mean, predictive.interval(0.9)

    with warnings.catch_warnings(action="ignore"):
        return 1e3 * min(timeit.repeat(answer, number=5, repeat=40, timer=time.process_time)) / 5


def one_row():
    yield "target", "file", "draws", "MB", "ms, from an array", "from a frame"
    X, y, X_test, _ = synthetic(150, 8, 1)
    kinds = {"real": (y, "auto"), "positive": (np.exp(y), "auto")}
    kinds["positive, mixture of 2"] = np.exp(y), bnnmc.MixtureNoise(2)
    for name, (target, noise) in kinds.items():
        fitted = default_model(0).set_params(noise=noise).fit(X, target)
        for slim in (False, True):
            with tempfile.TemporaryDirectory() as folder:
                fitted.save(path := Path(folder, "model.bnn"), slim=slim)
                model, size = bnnmc.load(path), path.stat().st_size / 1e6
            rows = X_test[:1], pd.DataFrame(X_test[:1])
            draws = f"{model.function_draws(rows[0]).size:,}"
            times = (f"{milliseconds(model, row):.1f}" for row in rows)
            yield name, "slim" if slim else "ordinary", draws, f"{size:.1f}", *times


def cold_prediction():
    """In processor time, the best of five runs that take turns."""
    yield "from a cold process", "seconds", "over the imports"
    X, y, X_test, _ = synthetic(150, 8, 1)
    X, X_test = (pd.DataFrame(each).add_prefix("x") for each in (X, X_test))
    with tempfile.TemporaryDirectory() as folder:
        default_model(0).fit(X, y).save(model := Path(folder, "model.bnn"))
        X_test[:10].to_csv(rows := Path(folder, "rows.csv"), index=False)
        commands = {
            '`python -c "import sklearn.base, pandas"`': ("-c", "import sklearn.base, pandas"),
            "`bnnmc predict` on ten rows": ("-m", "bnnmc", "predict", model, rows),
        }
        rounds = [[child_seconds(*each) for each in commands.values()] for _ in range(5)]
    best = np.min(rounds, axis=0)
    for name, seconds in zip(commands, best, strict=True):
        yield name, f"{seconds:.2f}", f"{seconds / best[0]:.2f}x"


def child_seconds(*arguments):
    before = os.times()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    after = os.times()
    return (after.children_user + after.children_system) - (
        before.children_user + before.children_system
    )
