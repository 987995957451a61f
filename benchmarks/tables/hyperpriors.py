"""Where the posteriors of the prior's scales lie over the tuning tables, for empirical Bayes.

    python -m benchmarks.tables.hyperpriors [--every N]

For each kind of scale it prints the factor from the hyperprior's median to the posteriors'
geometric mean, and the width that their spread implies. A hyperprior that suits the tables has a
factor near 1 and its own width. Try a change with `benchmarks.tables.tuning` before keeping it,
since short chains stay near their starts. Each table's figures go to output/hyperpriors.jsonl as
they come.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import bnnmc
from benchmarks.tables.simulated import tuning_tables

RESULTS = Path("output/hyperpriors.jsonl")
LOG_CAUCHY_SD = np.pi / 2


def moments(table, is_regression: bool) -> list[dict]:
    """Of each log scale about its prior median, on the first fold."""
    kind, (train, _) = (
        bnnmc.BNNRegressor if is_regression else bnnmc.BNNClassifier,
        next(table.folds()),
    )
    with warnings.catch_warnings(action="ignore"):
        fit = kind(random_state=0, progress=False).fit(table.X.iloc[train], table.y[train])._fit
    prior, found = fit.model.prior, []
    logs = fit.states()[..., prior.n_weights :]
    for k, scale in enumerate(prior.scales):
        own = (
            logs[..., k] - scale.log_median - (logs[..., scale.parent] if scale.parent >= 0 else 0)
        )
        name, *which = scale.name.split()
        if name == "output_scales" and int(which[0]) >= fit.model.family.n_targets:
            name = "noise_scales"
        if scale.width:
            about = {"task": kind.__name__, "scale": name, "its width": scale.width}
            found.append(about | {"mean": own.mean(), "square": np.mean(own**2)})
    return found


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth table")
    tables = dict(list(tuning_tables().items())[:: parser.parse_args().every])
    RESULTS.parent.mkdir(exist_ok=True)
    found = dict(map(json.loads, RESULTS.read_text().splitlines())) if RESULTS.exists() else {}
    for name, (table, is_regression) in tables.items():
        if name not in found:
            found[name] = moments(table(), is_regression)
            with RESULTS.open("a") as results:
                print(json.dumps([name, found[name]]), file=results)
    rows = pd.DataFrame(each | {"table": name} for name in tables for each in found[name])
    means = rows.groupby(["task", "scale", "table"]).mean().groupby(["task", "scale"]).mean()
    means["factor"] = np.exp(means["mean"])
    means["implied width"] = np.sqrt(means["square"] - means["mean"] ** 2) / LOG_CAUCHY_SD
    print(means[["factor", "its width", "implied width"]].round(2).to_string())


if __name__ == "__main__":
    main()
