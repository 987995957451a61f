"""The command line of benchmarks that play each problem with each method and seed."""

import argparse
import json
from itertools import product
from pathlib import Path


def replayed(argv, doc, kind, problems, methods, results_file, play, score):
    """All saved results. Each new `play(name, method, seed)` is saved as it ends."""
    parser = argparse.ArgumentParser(description=doc.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar=kind.upper(), help=", ".join(problems))
    parser.add_argument("--methods", nargs="+", choices=methods, default=list(methods))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--results", type=Path, default=Path(results_file))
    args = parser.parse_args(argv)
    if unknown := set(args.names) - set(problems):
        parser.error(f"no such {kind}: {', '.join(sorted(unknown))}")
    args.results.parent.mkdir(parents=True, exist_ok=True)
    args.results.touch()
    results = [json.loads(line) for line in args.results.read_text().splitlines()]
    for seed, name, method in product(range(args.seeds), args.names or problems, args.methods):
        key = {kind: name, "method": method, "seed": seed}
        if not any(key.items() <= result.items() for result in results):
            results.append(key | play(name, methods[method], seed))
            with args.results.open("a") as file:
                print(json.dumps(results[-1]), file=file)
            print(f"{name}, {method}, seed {seed}: {results[-1][score]:.4g}", flush=True)
    return results
