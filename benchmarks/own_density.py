"""How often `bnnmc.sample` is right, and how often it says that it has converged.

`python -m benchmarks.own_density [SEEDS [NAME ...]]` prints a row for each density.
It needs a C compiler.
"""

import ctypes
import subprocess
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import LowLevelCallable, integrate, stats

import bnnmc
from bnnmc.data.checks import Floats

DOUBLES = ctypes.POINTER(ctypes.c_double)
CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int, DOUBLES, DOUBLES, ctypes.c_void_p)
LEVELS = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
# A run is wrong if the share of draws below a true quantile is off by this many standard errors of
# 400 independent draws, or if an sd that exists is off by this share.
MOST_ERRORS, MOST_SD_ERROR = 3, 0.15
# The limits of the checks were chosen on earlier seeds.
FIRST_SEED = 100


class Density(NamedTuple):
    function: str  # in own_density.c
    parameters: Any
    start: Any
    marginals: dict[int, Any]  # SciPy distributions, by coordinate
    bounds: Any = None


def normal(mean: Any, sd: Any, correlation: float = 0) -> Density:
    mean, sd = np.broadcast_arrays(np.atleast_1d(mean), sd)
    marginals = {i: stats.norm(mean[i], sd[i]) for i in (0, -1)}
    return Density("normal", [correlation, *mean, *sd], np.zeros(len(mean)), marginals)


def student(df: float, size: int = 1) -> Density:
    return Density("student", [df], np.zeros(size), {0: stats.t(df)})


def gamma(shape: float, scale: float = 1, declared: bool = True) -> Density:
    start, bounds = ([0], [(0, None)]) if declared else ([1], None)
    return Density(
        "gamma_density", [shape, scale], start, {0: stats.gamma(shape, 0, scale)}, bounds
    )


def beta(a: float, b: float) -> Density:
    return Density("beta", [a, b], [1], {0: stats.beta(a, b)}, [(0, 1)])


def half_normal(size: int, declared: bool) -> Density:
    bounds = [(0, None)] * size if declared else None
    return Density("half_normal", [], np.zeros(size), {0: stats.halfnorm()}, bounds)


def funnel(size: int, sd: float = 3) -> Density:
    return Density("funnel", [sd], np.zeros(size), {0: stats.norm(0, sd)})


def rosenbrock(steepness: float) -> Density:
    return Density("rosenbrock", [steepness], [0, 0], {0: stats.norm(1)})


def two_modes(at: float, lower_sd: float = 1) -> Density:
    edges = np.linspace(-at - 6, at + 6, 4001)
    heights = np.diff(stats.norm.cdf(edges, -at, lower_sd) + stats.norm.cdf(edges, at))
    starts = at * np.array([[-1.5], [-0.5], [0.5], [1.5]])
    return Density(
        "two_modes", [at, lower_sd], starts, {0: stats.rv_histogram((heights, edges), density=True)}
    )


def eight_schools(centered: bool) -> Density:
    """Rubin's data. Everything but tau integrates out exactly."""
    y, errors = np.array([[28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18.0]])
    edges = np.linspace(0, 80, 1601)
    variances = errors**2 + edges[:, None] ** 2
    precision, shift = (1 / variances).sum(1) + 1 / 25, (y / variances).sum(1)
    deviance = (np.log(variances) + y**2 / variances).sum(1) + np.log(precision)
    height = np.exp((shift**2 / precision - deviance) / 2) / (25 + edges**2)
    mass = np.diff(integrate.cumulative_trapezoid(height, edges, initial=0))
    tau = stats.rv_histogram((mass, edges), density=True)
    start, bounds = [1] + [0] * 9, [(0, None)] + [(None, None)] * 9
    return Density("eight_schools", [centered, *y, *errors], start, {0: tau}, bounds)


def spread(size: int) -> Floats:
    return np.random.default_rng(0).uniform(-10, 10, (4, size))


EASY = {
    "normal": normal(0, 1),
    "normal, 20 coordinates": normal(np.zeros(20), 1),
    "correlation 0.9": normal([0, 0], 1, 0.9),
    "sds from 1e-6 to 1e6": normal(np.ones(5), np.logspace(-6, 6, 5)),
    "start 1e12 sds away": normal([1e6, -1e6], [1e-6, 1e3], 0.5),
    "Student, 8 degrees": student(8),
    "exponential, bounds": gamma(1),
    "exponential of mean 1e-6, bounds": gamma(1, 1e-6),
    "gamma(0.5), bounds": gamma(0.5),
    "beta(0.5, 3), bounds": beta(0.5, 3),
    "5 half-normals, bounds": half_normal(5, declared=True),
    "normal, spread starts": normal(np.zeros(5), 1, 0.5)._replace(start=spread(5)),
    "eight schools, non-centred, spread starts": eight_schools(centered=False)._replace(
        start=abs(spread(10))
    ),
    "exponential, no bounds": gamma(1, declared=False),
    "eight schools, non-centred": eight_schools(centered=False),
}
HARD = {
    "funnel, 2 coordinates": funnel(2),
    "funnel, 3 coordinates": funnel(3),
    "funnel, 10 coordinates": funnel(10),
    "funnel half as deep, 3 coordinates": funnel(3, 1.5),
    "funnel half as deep, 10 coordinates": funnel(10, 1.5),
    "eight schools, centred": eight_schools(centered=True),
    "Rosenbrock, mild": rosenbrock(1),
    "Rosenbrock, steep": rosenbrock(100),
    "Cauchy": student(1),
    "Cauchy, 5 coordinates": student(1, 5),
    "Student, 2 degrees": student(2),
    "correlation 0.999999": normal([0, 0], 1, 0.999999),
    "modes 8 sds apart": two_modes(4),
    "modes 40 sds apart": two_modes(20),
    "a narrow and a wide mode": two_modes(5, 0.1),
    "gamma(0.5), no bounds": gamma(0.5, declared=False),
    "5 half-normals, no bounds": half_normal(5, declared=False),
}


def is_right(draws: Floats, truth: Any) -> bool:
    below = np.mean(draws.reshape(-1, 1) < truth.ppf(LEVELS), axis=0)
    errors = np.abs(below - LEVELS) / np.sqrt(LEVELS * (1 - LEVELS) / 400)
    sd_error = abs(draws.std() / truth.std() - 1) if np.isfinite(truth.std()) else 0
    return bool(errors.max() < MOST_ERRORS and sd_error < MOST_SD_ERROR)


@cache
def library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_suffix(".c"), f"{folder}/densities.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", built, "-lm"], check=True)
        return ctypes.CDLL(built)


def trial(density: Density, sampler: str, seed: int) -> tuple[bool, list[str]]:
    """Whether a default run is right, and its problems."""
    parameters = np.array(density.parameters, dtype=float)
    function = CALLBACK((density.function, library()))
    compiled = LowLevelCallable(function, parameters.ctypes.data_as(ctypes.c_void_p))
    settings = {"bounds": density.bounds, "n_jobs": 1, "random_state": seed}
    with warnings.catch_warnings(action="ignore"):
        found = bnnmc.sample(compiled, density.start, sampler, **settings)
    x = found.draws["x"]
    right = all(is_right(x[..., i], truth) for i, truth in density.marginals.items())
    return right, found.diagnostics.problems


def main(n_seeds: str = "20", *names: str) -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + int(n_seeds))
    print("| Density | HMC | Metropolis |\n| --- | --- | --- |")
    for name in names or EASY | HARD:
        cells = []
        for sampler in "hmc", "metropolis":
            runs = [trial((EASY | HARD)[name], sampler, seed) for seed in seeds]
            right, converged = np.array([(is_so, not problems) for is_so, problems in runs]).T
            cells.append(f"{right.sum()}, {converged.sum()}, {np.sum(converged & ~right)}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
