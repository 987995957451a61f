"""How good the evidence is, and what `compare` makes of it: `python -m benchmarks.evidence`."""

import argparse
import time
import warnings

import numpy as np
from scipy import stats

import bnnmc
from benchmarks import quadrature
from benchmarks.data import slump
from bnnmc._core.base.buffers import StopFlag
from bnnmc.inference.smc import long_runs
from bnnmc.inference.smc.marginal_likelihood import WORK
from bnnmc.inference.smc.tempering import estimate_log_normalizer
from bnnmc.model.model import Model
from bnnmc.planning.defaults import DEFAULTS
from bnnmc.selection.arguments import model_of


def network(seed: int = 0, **settings) -> bnnmc.BNNRegressor:
    plain = {"inputs": "standard", "outcome": "real", "noise": "gaussian", "n_jobs": 1}
    return bnnmc.BNNRegressor(random_state=seed, progress=False, **plain | settings)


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
        clock, processor = time.perf_counter(), time.process_time()
        found = bnnmc.evidence(network(seed, hidden=64, n_jobs=None), *slump())
        clock, processor = time.perf_counter() - clock, time.process_time() - processor
        print(
            f"  {found.log_evidence:.2f} ± {found.stderr:.2f}, fit {found.log_likelihood:.0f}, "
            f"{clock:.0f} s, {processor:.0f} CPU s: {found.reason or 'reliable'}",
            flush=True,
        )


def simulated(seed: int) -> tuple[Model, np.ndarray]:
    """The slump network on targets from its own prior, and the state that made them.

    The noise's prior is a tenth as wide as usual, so that the data say as much as the real ones.
    """
    (X, y), rng = slump(), np.random.default_rng(seed)
    X = (X - X.mean(axis=0)) / X.std(axis=0)

    def model_for(y: np.ndarray) -> Model:
        estimator = network(hidden=64, standardize=False)
        estimator._defaults = DEFAULTS.changed({"noise.variance_prior": (0.5, 50.0)})
        return model_of(estimator, X, y, None, {})[1].with_output_weights("integrated")

    model = model_for(y)
    state = model.draw_prior(rng, 1)
    first, second = model.layout.layers(state[0, : model.layout.n_weights])
    noise = model.family.parameters.core().matrices(state[:, model.noise_start :])[0]
    means = np.tanh(X @ first[:-1] + first[-1]) @ second[:-1] + second[-1]
    return model_for(means + rng.multivariate_normal(np.zeros(3), noise, len(X))), state


def from_both_sides(n_seeds: int, n_rungs: int = 1500) -> None:
    """Bidirectional Monte Carlo (Grosse, Ghahramani and Adams 2015).

    The state that made the data is an exact posterior draw. Runs back from it err high on average,
    as surely as runs from the prior err low, so the truth lies between them.
    """
    for seed in range(n_seeds):
        (model, state), seeds = simulated(seed), np.random.SeedSequence(seed)
        found = long_runs.anneal(model, seeds, 0.03, 1, 1, False, persists=True)
        smc, ladder = long_runs.prepare(model, seeds, WORK, False)
        levels, steps = (np.concatenate(each) for each in zip(*ladder.rungs(n_rungs), strict=True))
        above = []
        for run_seed in seeds.spawn(long_runs.N_RUNS):
            run = smc.begin_at(state, run_seed, StopFlag())[0]
            run.temper(levels[-1:], steps[-1:])
            before = run.log_evidence
            run.temper(np.append(levels[-2::-1], 0), steps[::-1].copy())
            above.append(before - run.log_evidence)
        back, below = estimate_log_normalizer(-np.array(above)), found.log_evidences
        print(
            f"  {found.log_evidence:.2f} ± {found.stderr:.2f}, and backwards {-back.value:.2f} ± "
            f"{back.stderr:.2f}; bounds {below.mean():.2f} ± {stats.sem(below):.2f} and "
            f"{np.mean(above):.2f} ± {stats.sem(above):.2f}; "
            f"the runs {'agree' if found.agree else 'disagree'}",
            flush=True,
        )


def three_methods(n_seeds: int) -> None:
    X, y = exponential()
    for seed in range(n_seeds):
        model = network(seed, hidden=1, prior="jeffreys", sampler=bnnmc.Metropolis("integrated"))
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
    "simulated": (from_both_sides, 3),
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
