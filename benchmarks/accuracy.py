"""Held-out accuracy of the defaults: `python -m benchmarks.accuracy [PART ...]`.

The parts are the UCI sets by name, "slump", "classes", "small" and "variants"; the default is all.
Figures go to output/accuracy.jsonl as they come, and `--resume` skips the fits already there.
`--splits N` takes only the first N splits or seeds of each.
"""

import argparse
import json
import time
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np

import bnnmc
from benchmarks import data, small_tables
from benchmarks.data_sources import UCI_SETS

RESULTS = Path("output/accuracy.jsonl")
SPLITS = {name: table.splits for name, table in UCI_SETS.items()}
# The default has two layers on concrete and wine.
OTHER_DEPTH = {"yacht": (16, 16), "energy": (16, 16), "concrete": 50, "wine": 50}
VARIANT_SPLITS = 3


def timed_fit(model, X, y):
    """Seconds on the clock and of processor time, and whether the fit warned."""
    clock, processor = time.perf_counter(), time.process_time()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X, y)
    return {
        "seconds": time.perf_counter() - clock,
        "cpu seconds": time.process_time() - processor,
        "warned": float(any(w.category is bnnmc.SamplingWarning for w in caught)),
    }


def regression(X, y, X_test, y_test, seed, **settings):
    model = bnnmc.BNNRegressor(random_state=seed, progress=False, **settings)
    cost = timed_fit(model, X, y)
    predictive = model.predictive(X_test)
    lower, upper = predictive.interval(0.9)
    return {
        "rmse": np.sqrt(np.mean((predictive.mean - y_test) ** 2, axis=0)).tolist(),
        "log-likelihood": predictive.logpdf(y_test).mean(),
        "coverage": np.mean((lower <= y_test) & (y_test <= upper), axis=0).tolist(),
    } | cost


def held_out(X, y, test_rows, seed, **settings):
    train = np.delete(np.arange(len(y)), test_rows)
    return regression(X[train], y[train], X[test_rows], y[test_rows], seed, **settings)


def uci_fits(name, n_splits, label="", **settings):
    X, y, tests = data.uci(name)
    for split in range(n_splits):
        yield name + label, split, lambda s=split: held_out(X, y, tests[s], s, **settings)


def variant_fits():
    """On the first splits of the small sets, beside the default on the same splits."""
    for name, hidden in OTHER_DEPTH.items():
        yield from uci_fits(name, VARIANT_SPLITS, ", plain", outcome="real", noise="gaussian")
        yield from uci_fits(name, VARIANT_SPLITS, f", hidden={hidden}", hidden=hidden)


def slump_fits():
    X, Y = data.slump()
    paper = {"hidden": 32, "prior": "jeffreys", "sampler": bnnmc.Metropolis("integrated")}

    def five_folds(settings):
        folds = [np.arange(fold, len(X), 5) for fold in range(5)]
        found = [held_out(X, Y, rows, 0, **settings) for rows in folds]
        sizes = [len(rows) for rows in folds]
        pooled = {key: np.average([f[key] for f in found], 0, sizes).tolist() for key in found[0]}
        squares = np.average(np.square([f["rmse"] for f in found]), 0, sizes)
        return pooled | {"rmse": np.sqrt(squares).tolist()}

    yield "slump", 0, lambda: five_folds({})
    yield "slump, the paper's model", 0, lambda: five_folds(paper)


def classification(X, y, X_test, y_test):
    model = bnnmc.BNNClassifier(random_state=0, progress=False)
    cost = timed_fit(model, X, y)
    return {"error": 1 - model.score(X_test, y_test), "relevance": list(model.relevance_)} | cost


def first_rows(name, n):
    X, y = data.neal(name)
    return X[:n], y[:n], X[n:], y[n:]


def class_fits():
    yield "bdata", 0, lambda: classification(*first_rows("bdata", 300))
    yield "cdata", 0, lambda: classification(*first_rows("cdata", 400))
    for name in ("synth", "Pima"):
        tables = *data.ripley(f"{name}.tr"), *data.ripley(f"{name}.te")
        yield name, 0, lambda tables=tables: classification(*tables)
    for noise in ("auto", "gaussian", "student"):
        yield (
            f"odata, {noise}",
            0,
            lambda n=noise: regression(*first_rows("odata", 100), 0, noise=n),
        )


def small_fits():
    def beside_gaussian_process(make, seed):
        tables = make(np.random.default_rng(seed))
        found = regression(*tables, seed)
        relative = {"rmse / spread": found["rmse"] / tables[3].std()}
        lead = found["log-likelihood"] - small_tables.gaussian_process_score(*tables)
        return found | relative | {"log-likelihood less GP's": lead}

    for name, (make, n_seeds) in small_tables.TABLES.items():
        for seed in range(n_seeds):
            yield name, seed, lambda make=make, seed=seed: beside_gaussian_process(make, seed)


PARTS = {name: lambda name=name: uci_fits(name, SPLITS[name]) for name in SPLITS} | {
    "slump": slump_fits,
    "classes": class_fits,
    "small": small_fits,
    "variants": variant_fits,
}


def summary(fits):
    """Each figure's mean over the splits, with its standard error."""
    cells = []
    for key in fits[0]:
        values = np.array([fit[key] for fit in fits])
        text = " ".join(f"{mean:.4g}" for mean in np.atleast_1d(values.mean(axis=0)))
        if len(fits) > 1 and key in ("rmse", "log-likelihood", "log-likelihood less GP's"):
            text += f" ± {values.std(ddof=1) / np.sqrt(len(fits)):.2g}"
        cells.append(f"{key} {text}")
    return f"{len(fits)} splits; " + "; ".join(cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--resume", action="store_true")
    parser.add_argument("--splits", type=int, default=max(SPLITS.values()))
    arguments = parser.parse_args()
    RESULTS.parent.mkdir(exist_ok=True)
    found = defaultdict(dict)
    if arguments.resume and RESULTS.exists():
        for name, split, figures in map(json.loads, RESULTS.read_text().splitlines()):
            found[name][split] = figures
    for part in arguments.parts or PARTS:
        names = {}
        for name, split, fit in PARTS[part]():
            names[name] = None
            if split < arguments.splits and split not in found[name]:
                found[name][split] = fit()
                with RESULTS.open("a") as results:
                    print(json.dumps([name, split, found[name][split]]), file=results)
        for name in names:
            print(f"{name}: {summary(list(found[name].values()))}", flush=True)
            plain = found.get(name.split(",")[0], {})
            if part == "variants" and set(plain) >= set(found[name]):
                print(f"  the default: {summary([plain[split] for split in found[name]])}")


if __name__ == "__main__":
    main()
