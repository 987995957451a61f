"""Simulated campaigns: failed runs, the honesty of `best`, and the time of a suggestion.

python -m benchmarks.campaigns {failures,optimism,seconds} [--seeds N]
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd

import bnnmc
from benchmarks.fronts import PROBLEMS


def failures(seeds):
    """The gain rises into a corner where every run fails. 12 first runs, then 6 batches of 4."""
    bounds = {"heat": (60.0, 160.0), "acid": (1.0, 10.0), "time": (0.0, 1.0)}

    def results(runs, rng):
        gain = runs.heat / 4 + 3 * runs.acid - 20 * (runs.time - 0.6) ** 2
        fails = runs.heat + 6 * runs.acid > 165
        return runs.assign(gain=gain + rng.normal(0, 1, len(runs)), truth=gain, fails=fails)

    for seed in range(seeds):
        for is_told in False, True:
            rng = np.random.default_rng(seed)
            book = results(bnnmc.design(bounds, 12, random_state=seed), rng)
            for _ in range(6):
                done, failed = book[~book.fails], book[book.fails] if is_told else None
                model = bnnmc.BNNRegressor(random_state=rng).fit(done[list(bounds)], done.gain)
                new = bnnmc.suggest(model, bounds=bounds, n=4, failed=failed, random_state=rng)
                book = pd.concat([book, results(new, rng)])
            found = {"failed": book.fails[12:].mean(), "best": book.truth[~book.fails].max()}
            yield {"case": "failed= given" if is_told else "failures dropped", **found}


def optimism(seeds):
    """Random smooth functions of 4 inputs with sd 1, from 30 noisy runs. One is held below 0."""
    bounds = dict.fromkeys("abcd", (0.0, 1.0))
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        waves, phases = rng.normal(0, 1.5, (2, 4, 50)), rng.uniform(0, 7, (2, 1, 50))

        def truth(X, waves=waves, phases=phases):
            return np.cos(X[list(bounds)].to_numpy() @ waves + phases).sum(axis=2).T / 5

        X = bnnmc.design(bounds, 30, random_state=seed)
        usual = truth(X).mean(axis=0), truth(X).std(axis=0)
        for noise in 0.2, 0.7:
            Y = (truth(X) - usual[0]) / usual[1] + rng.normal(0, noise, (30, 2))
            model = bnnmc.BNNRegressor(random_state=seed).fit(X, Y)
            recipe = bnnmc.best(model, {0: "max"}, {1: (None, 0.5)}, bounds=bounds)
            gain, waste = (truth(recipe)[0] - usual[0]) / usual[1]
            yield {
                "case": f"noise {noise}",
                "gain": gain,
                "optimism": recipe.y0_mean[0] - gain,
                "of the best run": Y[:, 0].max()
                - ((truth(X) - usual[0]) / usual[1])[Y[:, 0].argmax(), 0],
                "90% cover": recipe.y0_lower[0] <= gain <= recipe.y0_upper[0],
                "stated chance": recipe.chance[0],
                "true chance": np.mean(waste + rng.normal(0, noise, 10_000) <= 0.5),
            }


def seconds(seeds):
    """A suggestion of 4 from 100 noisy rows, and the fit before it."""
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        X = rng.random((100, 5))
        Y = PROBLEMS["vehicle_safety"].function(X)
        Y += rng.normal(0, 0.1, Y.shape) * Y.std(axis=0)
        for n_goals, n_failed in (1, 0), (2, 0), (3, 0), (3, 20):
            start = time.perf_counter()
            model = bnnmc.BNNRegressor(random_state=seed).fit(X, Y[:, :n_goals])
            fitted, failed = time.perf_counter(), rng.random((n_failed, 5)) ** 3
            goal = dict.fromkeys(range(n_goals), "min")
            bnnmc.suggest(model, n=4, goal=goal, failed=failed, random_state=seed)
            times = {"fit": fitted - start, "suggest": time.perf_counter() - fitted}
            yield {"case": f"{n_goals} goals, {n_failed} failed", **times}


def main(argv=None):
    studies = {each.__name__: each for each in (failures, optimism, seconds)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=studies)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args(argv)
    with warnings.catch_warnings(action="ignore"):
        table = pd.DataFrame(studies[args.study](args.seeds))
    print(table.groupby("case").agg(["mean", "sem"]).astype(float).round(3).T)


if __name__ == "__main__":
    main()
