"""Replays five pools of real experiments: how many of the best designs does each method find?

    python -m benchmarks.pools [POOL ...] [--methods bnnmc gp random] [--seeds 10]

Repeated designs are averaged. A replay starts from 10 random designs, the same for each method,
and chooses 40 more, one at a time. Its score is the share of the pool's best 5% that it then holds.
Each replay is added to output/pools.jsonl as it ends, and is not run again. "gp" is BoTorch's
default Gaussian process with log expected improvement, and needs `pip install botorch`.
"""

import math
import time
import warnings

import numpy as np
import pandas as pd

from benchmarks.data import data_path
from benchmarks.replays import replayed

POOLS = {"agnp": -1, "autoam": 1, "crossed_barrel": 1, "p3ht": 1, "perovskite": -1}  # 1: maximise
N_START, N_MORE, BEST_SHARE = 10, 40, 0.05


def load_pool(name):
    """Distinct designs, their mean results, and the sign that makes higher better."""
    table = pd.read_csv(data_path(f"tables/{name}.csv"))
    *inputs, target = table.columns
    table = table.groupby(inputs, as_index=False).mean()
    return table[inputs], table[target], POOLS[name]


def by_network(X, y, rest, sign, seed):
    import bnnmc

    model = bnnmc.BNNRegressor(random_state=seed).fit(X, y)
    goal = "max" if sign > 0 else "min"
    return bnnmc.suggest(model, rest, goal=goal, random_state=seed).index[0]


def by_gaussian_process(X, y, rest, sign, seed):
    import torch
    from botorch.acquisition import LogExpectedImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    pool = pd.concat([X, rest])
    unit = torch.tensor(((pool - pool.min()) / (pool.max() - pool.min())).to_numpy(float))
    values = torch.tensor(sign * y.to_numpy(float))[:, None]
    process = SingleTaskGP(unit[: len(X)], values)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(process.likelihood, process))
    with torch.no_grad():
        scores = LogExpectedImprovement(process, values.max())(unit[len(X) :, None])
    return rest.index[int(scores.argmax())]


def at_random(X, y, rest, sign, seed):
    return np.random.default_rng([seed, len(X)]).choice(rest.index)


METHODS = {"bnnmc": by_network, "gp": by_gaussian_process, "random": at_random}


def replay(X, y, sign, choose, seed):
    """The share of the best designs that were found, and the median seconds for a choice."""
    run = np.random.default_rng(seed).choice(X.index, N_START, replace=False).tolist()
    seconds = []
    for _ in range(N_MORE):
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            run.append(int(choose(X.loc[run], y.loc[run], X.drop(run), sign, seed)))
        seconds.append(time.perf_counter() - start)
    best = (sign * y).nlargest(math.ceil(BEST_SHARE * len(y))).index
    return {"found": best.isin(run).mean(), "seconds": np.median(seconds), "rows": run}


def report(results):
    """Markdown: the mean share ± its standard error (the number of seeds)."""
    table = pd.DataFrame(results)
    found = table.groupby(["pool", "method"])["found"].agg(["mean", "sem", "count"])
    cells = found.apply(lambda row: "{:.2f} ± {:.2f} ({:.0f})".format(*row), axis=1).unstack()
    cells.loc["mean"] = found["mean"].unstack().mean(skipna=False).map("{:.2f}".format)
    cells.loc["seconds a step"] = table.groupby("method")["seconds"].median().map("{:.2f}".format)
    rows = [
        ["Pool", *cells.columns],
        ["---"] * (cells.shape[1] + 1),
        *cells.fillna("").itertuples(),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main(argv=None):
    def play(name, choose, seed):
        return replay(*load_pool(name), choose, seed)

    results = replayed(argv, __doc__, "pool", POOLS, METHODS, "output/pools.jsonl", play, "found")
    print(report(results))


if __name__ == "__main__":
    main()
