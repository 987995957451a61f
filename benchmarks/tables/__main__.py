"""The defaults beside the best peer on each table: `python -m benchmarks.tables [NAME ...]`.

The loss is the CRPS, or for classes the log loss. The two censored tables get a log-likelihood,
to set beside `benchmarks.peers.lifelines_aft`. Each result goes to output/tables.jsonl as it
comes, and `--resume` skips those already there. `--catboost` also times five CatBoost fits, and
gives both one thread.
"""

import argparse
import json
from pathlib import Path

from scipy.stats import gmean

from benchmarks.tables.scores import score
from benchmarks.tables.splits import catalogue, peer_losses, read

RESULTS = Path("output/tables.jsonl")


def measured(entry: dict, with_catboost: bool) -> dict:
    table, is_regression = read(entry), entry["task"] == "regression"
    if not with_catboost or entry["event"]:
        return score(table, is_regression)
    from benchmarks.peers.catboost_tables import seconds

    return score(table, is_regression, n_jobs=1) | {"peer seconds": seconds(table, is_regression)}


def main():
    entries, peers = catalogue(), peer_losses()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--resume", action="store_true")
    parser.add_argument("--catboost", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(entries):
        parser.error(f"no table {', '.join(sorted(unknown))}: choose from {', '.join(entries)}")
    RESULTS.parent.mkdir(exist_ok=True)
    is_resumed = arguments.resume and RESULTS.exists()
    found = dict(map(json.loads, RESULTS.read_text().splitlines())) if is_resumed else {}
    ratios, times = {"regression": [], "classification": []}, []
    print("| Table | Loss over the best peer's | Peer | 90% cover | Seconds | Over CatBoost |")
    for name in arguments.names or entries:
        task = entries[name]["task"]
        if name not in found:
            found[name] = measured(entries[name], arguments.catboost)
            with RESULTS.open("a") as results:
                print(json.dumps([name, found[name]]), file=results)
        figures = found[name]
        if "loss" not in figures:
            print(f"{name}: censored log-likelihood {figures['log-likelihood']:.3f}", flush=True)
            continue
        best = min(peers[name], key=peers[name].get)
        ratios[task].append(ratio := figures["loss"] / peers[name][best])
        cover = f"{figures['cover']:.0%}" if "cover" in figures else ""
        cells = [name, f"{ratio:.2f}", best, cover, f"{figures['seconds']:.1f}"]
        if "peer seconds" in figures:
            times.append(figures["seconds"] / figures["peer seconds"])
            cells.append(f"{times[-1]:.1f}x")
        print(f"| {' | '.join(cells)} |", flush=True)
        if figures.get("negative"):
            print(f"{name}: {figures['negative']:.1%} of intervals start below 0")
    for task, each in ratios.items():
        if each:
            print(
                f"{task}, {len(each)} tables: geometric mean {gmean(each):.3f}, "
                f"worst {max(each):.2f}, ahead on {sum(ratio < 1 for ratio in each)}"
            )
    if times:
        print(f"time over CatBoost's: geometric mean {gmean(times):.2f}, worst {max(times):.1f}")


if __name__ == "__main__":
    main()
