"""Compare variants of the default on $BNNMC_DATA/tuning and on simulated tables. None is scored.

    python -m benchmarks.tables.tuning today --every 5
    python -m benchmarks.tables.tuning longer --every 5 --set run.warmup=80 --against today

Each result goes to output/tuning.jsonl under the variant's name as it comes, and is not measured
again. `--set` changes a constant of bnnmc/planning/defaults.py, and `--with` a setting.
"""

import argparse
import ast
import json
from pathlib import Path

import numpy as np

from benchmarks.tables.scores import score
from benchmarks.tables.simulated import tuning_tables

RESULTS = Path("output/tuning.jsonl")


def assignment(text: str) -> tuple[str, object]:
    name, value = text.split("=", 1)
    return name, ast.literal_eval(value)


def saved() -> dict[tuple[str, str, int], dict]:
    lines = RESULTS.read_text().splitlines() if RESULTS.exists() else []
    return {tuple(key): figures for key, figures in map(json.loads, lines)}


def geometric_mean(ratios: np.ndarray) -> str:
    """Of (table, seed) ratios, with its standard error over the tables."""
    logs = np.log(ratios).mean(axis=1)
    error = logs.std(ddof=1) / np.sqrt(len(logs)) if len(logs) > 1 else np.nan
    ends = f"tables from {np.exp(logs.min()):.2f} to {np.exp(logs.max()):.2f}"
    return f"{np.exp(logs.mean()):.3f} ± {error:.3f}, {ends}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("variant")
    parser.add_argument("--tables", nargs="+", metavar="NAME")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth table")
    parser.add_argument("--seeds", type=int, default=1, metavar="N")
    for option, name in (("--set", "defaults"), ("--with", "settings")):
        parser.add_argument(option, dest=name, type=assignment, nargs="+", default=[])
    parser.add_argument("--against", metavar="VARIANT", help="one that has been measured")
    arguments = parser.parse_args()
    entries, variant = tuning_tables(), arguments.variant
    names, seeds = arguments.tables or list(entries)[:: arguments.every], range(arguments.seeds)
    found = saved()
    if arguments.against and any(
        (arguments.against, n, s) not in found for n in names for s in seeds
    ):
        parser.error(f"first measure {arguments.against} on these tables and seeds")
    RESULTS.parent.mkdir(exist_ok=True)
    for key in [(variant, name, seed) for name in names for seed in seeds]:
        if key not in found:
            table, is_regression = entries[key[1]]
            settings = {"random_state": key[2], "n_jobs": 1} | dict(arguments.settings)
            found[key] = score(table(), is_regression, dict(arguments.defaults), **settings)
            with RESULTS.open("a") as results:
                print(json.dumps([key, found[key]]), file=results)
        print(*key[1:], f"{found[key]['loss']:.4g}", f"{found[key]['seconds']:.2f} s", flush=True)
    for figure in ("loss", "seconds") if arguments.against else ():
        ours, theirs = (
            np.array([[found[each, name, seed][figure] for seed in seeds] for name in names])
            for each in (variant, arguments.against)
        )
        print(f"{figure} over {arguments.against}'s: {geometric_mean(ours / theirs)}")


if __name__ == "__main__":
    main()
