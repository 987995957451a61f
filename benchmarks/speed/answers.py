"""The time to an answer: effective draws a second, and a fit from a cold process."""

import tempfile
from pathlib import Path

import numpy as np
from scipy.special import logsumexp

import bnnmc
from benchmarks.shapes import PLAIN, problem
from benchmarks.speed.processes import best_time, run_python
from bnnmc.results.diagnostics import rhat_and_ess

PEERS = {
    "NumPyro, centred": ("benchmarks.peers.numpyro_nuts", "centred"),
    "NumPyro, not centred": ("benchmarks.peers.numpyro_nuts", "noncentred"),
    "PyMC with nutpie": ("benchmarks.peers.pymc_nutpie", "noncentred"),
}
WARMUP, DRAWS = 150, 300
SEEDS = 7  # of which the median is given: on shape C some chains find a second mode

COLD_FIT = """
import bnnmc
from benchmarks.shapes import PLAIN, problem
hidden, X, y, _, _ = problem("A")
bnnmc.BNNRegressor(hidden, n_warmup=200, n_draws=200, random_state=0, **PLAIN).fit(X, y)
"""


def median_ess(function_draws):
    return np.median(rhat_and_ess(function_draws)[1])


def peer_run(name, shape, *lengths, one_core):
    module, form = PEERS[name]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "draws.npz"
        finished = run_python("-m", module, shape, form, *lengths, path, one_core=one_core)
        return dict(np.load(path)), finished


def held_out(draws, X, y):
    """A peer's function draws, and its mean log-likelihood."""
    hidden = np.tanh(X @ draws["w"] + draws["b"][:, :, None])
    means, root = hidden @ draws["v"] + draws["c"][:, :, None], draws["root"]
    white = np.linalg.solve(root, np.swapaxes(y - means, 2, 3))
    volume = np.linalg.slogdet(root * np.sqrt(2 * np.pi))[1][..., None]
    log_density = (-(white**2).sum(axis=2) / 2 - volume).reshape(-1, len(y))
    return means, np.mean(logsumexp(log_density, axis=0) - np.log(len(log_density)))


def own_run(shape, seed):
    hidden, X, y, X_test, y_test = problem(shape)
    run = {"n_warmup": WARMUP, "n_draws": DRAWS, "n_jobs": 1, "progress": False}
    model = bnnmc.BNNRegressor(hidden, random_state=seed, **run, **PLAIN)
    seconds = best_time(lambda: model.fit(X, y), rounds=2)  # a first fit also imports
    ess = median_ess(model.function_draws(X_test))
    return ess / seconds, seconds, ess, model.predictive(X_test).logpdf(y_test).mean()


def effective_draws():
    yield "", "seconds", "compiling", "ESS", "ESS/s", "with compiling", "log-lik.", "bnnmc's lead"
    for shape in "BC":
        _, _, _, X_test, y_test = problem(shape)
        runs = sorted(own_run(shape, seed) for seed in range(SEEDS))
        ours, seconds, ess, score = runs[SEEDS // 2]
        rates = f"{ours:.0f} ({runs[0][0]:.0f} to {runs[-1][0]:.0f})"
        yield f"{shape}: bnnmc", f"{seconds:.2f}", "", f"{ess:.0f}", rates, "", f"{score:.3f}", ""
        for name in PEERS:
            n_chains = 2 if name.startswith("NumPyro") else 1
            draws, _ = peer_run(name, shape, n_chains, WARMUP, DRAWS, one_core=True)
            means, score = held_out(draws, X_test, y_test)
            ess, sampling, compiling = median_ess(means), draws["sampling"], draws["compiling"]
            figures = sampling, compiling, ess, ess / sampling, ess / (sampling + compiling)
            lead = f"**{ours * sampling / ess:.0f}x**"
            yield f"{shape}: {name}", *(f"{x:.3g}" for x in figures), f"{score:.3f}", lead


def cold_starts():
    yield "from a cold process", "seconds", "MiB"
    runs = {
        "`bnnmc --help`": lambda: run_python("-m", "bnnmc", "--help"),
        "bnnmc": lambda: run_python("-c", COLD_FIT),
    }
    for name in list(PEERS)[1:]:
        runs[name] = lambda name=name: peer_run(name, "A", 4, 200, 200, one_core=False)[1]
    for name, run in runs.items():
        finished = min(run(), run(), key=lambda finished: finished.seconds)
        yield name, f"{finished.seconds:.2f}", f"{finished.mebibytes:.0f}"
