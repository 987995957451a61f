"""How good the evidence is, and what `compare` makes of it: `python -m benchmarks.evidence`."""

import argparse
import time
import warnings

import numpy as np

import bnnmc
from benchmarks import quadrature
from benchmarks.data import slump


def network(seed: int = 0, **settings) -> bnnmc.BNNRegressor:
    plain = {"inputs": "standard", "outcome": "real", "noise": "gaussian"}
    return bnnmc.BNNRegressor(random_state=seed, n_jobs=1, progress=False, **plain | settings)


def exponential(n_rows: int = 100, noise: float = 0.05) -> tuple[np.ndarray, np.ndarray]:
    x = np.linspace(0, 5, n_rows)
    return x[:, None], np.exp(-x) + noise * np.random.default_rng(0).normal(size=n_rows)


def sine(n_rows: int = 100, noise: float = 0.1) -> tuple[np.ndarray, np.ndarray]:
    x = np.linspace(0, 2 * np.pi, n_rows)
    return x[:, None], np.sin(x) + noise * np.random.default_rng(0).normal(size=n_rows)


def two_units(n_rows: int = 100) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 2))
    hidden = np.tanh(X @ [[1.5, -0.5], [0.5, 2.0]] + [0.5, -0.5])
    return X, hidden @ [1.0, -0.8] + 0.1 * rng.normal(size=n_rows)


def report(label: str, found: list[bnnmc.Evidence]) -> None:
    values = np.array([one.log_evidence for one in found])
    stated = np.sqrt(np.mean([one.stderr**2 for one in found]))
    spread = f"{values.std(ddof=1):.3f}" if len(found) > 1 else "-"
    print(
        f"  {label}: {values.mean():.3f}, stated error {stated:.3f}, spread {spread}, "
        f"{sum(one.reliable for one in found)} of {len(found)} reliable",
        flush=True,
    )


def against_quadrature(n_seeds: int) -> None:
    X, y = exponential(20, 0.1)
    for prior in "gaussian", "jeffreys":
        exact = quadrature.integrate(network(hidden=1, prior=prior), X, y, n_cells=120).log_evidence
        found = [bnnmc.evidence(network(s, hidden=1, prior=prior), X, y) for s in range(n_seeds)]
        report(f"{prior} prior (quadrature {exact:.3f})", found)
        print(f"    largest error {max(abs(one.log_evidence - exact) for one in found):.3f}")


def units_for_sine(n_seeds: int) -> None:
    for units in 1, 2, 3, 4:
        found = [bnnmc.evidence(network(s, hidden=units), *sine()) for s in range(n_seeds)]
        report(f"{units} units", found)


def wide_on_sine(n_seeds: int) -> None:
    for units in 16, 50:
        found = [bnnmc.evidence(network(s, hidden=units), *sine()) for s in range(n_seeds)]
        report(f"{units} units", found)


def known_network(n_seeds: int) -> None:
    models = {f"{units} units": network(hidden=units) for units in (1, 2, 32)}
    for seed in range(n_seeds):
        print(bnnmc.compare(models, *two_units(), random_state=seed, progress=False))


def wide_on_slump(n_seeds: int) -> None:
    for seed in range(n_seeds):
        found = bnnmc.evidence(network(seed, hidden=64), *slump())
        print(f"  {found.log_evidence:.1f} ± {found.stderr:.1f}: {found.reason or 'reliable'}")


def three_methods(n_seeds: int) -> None:
    X, y = exponential()
    for seed in range(n_seeds):
        model = network(seed, hidden=1, prior="jeffreys", sampler="metropolis")
        grid = bnnmc.grid_posterior(model, X, y)
        print(f"  grid: {grid.probabilities[grid.points[:, 0] > 0].sum():.3f} on one branch")
        reference = grid.predictive(X, noise=False)
        for name, found in {
            "importance sampling": bnnmc.importance_sample(model, X, y),
            "independence chain": bnnmc.independence_chain(model, X, y),
            "Metropolis": model.fit(X, y),
        }.items():
            other = found.predictive(X, noise=False)
            shift = np.abs((other.mean - reference.mean) / reference.std).max()
            ratio = np.abs(other.std / reference.std - 1).max()
            print(f"  {name}: the function's mean within {shift:.2f} sd, its sd within {ratio:.1%}")


# Each with its usual number of seeds.
PARTS = {
    "quadrature": (against_quadrature, 12),
    "sine": (units_for_sine, 3),
    "wide": (wide_on_sine, 4),
    "known": (known_network, 1),
    "slump": (wide_on_slump, 2),
    "methods": (three_methods, 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seeds", type=int)
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "The evidence is unreliable")  # it is printed instead
    for name in args.only:
        run, n_seeds = PARTS[name]
        print(name, flush=True)
        started = time.process_time()
        run(args.seeds or n_seeds)
        print(f"  {time.process_time() - started:.1f} CPU seconds", flush=True)


if __name__ == "__main__":
    main()
