"""The cost of a whole step, beside BlackJAX's, and what a second thread adds."""

import subprocess
import tempfile
import time
import warnings
from itertools import product
from pathlib import Path

import bnnmc
from benchmarks.shapes import NOISE_SD, SHAPES, problem, steps_for
from benchmarks.speed.processes import best_time, run_python
from bnnmc._core.base import kernels

STEPS_A_MOVE = 200
SAMPLERS = {
    "metropolis": bnnmc.Metropolis("sampled", step=1e-3, adapt=False, n_steps=STEPS_A_MOVE),
    "leapfrog": bnnmc.HMC(STEPS_A_MOVE, step=1e-3, adapt=False),
}
DTYPES = "float32", "float64"


def fitter(kind, shape, dtype, n_chains=1, n_jobs=1, work=1e10):
    """A function that makes a whole fit through the public interface, and counts its steps."""
    hidden, X, y, _, _ = problem(shape)
    model = bnnmc.BNNRegressor(
        hidden,
        prior=bnnmc.GaussianPrior(1),
        noise=bnnmc.GaussianNoise(NOISE_SD),
        sampler=SAMPLERS[kind],
        n_chains=n_chains,
        n_warmup=0,
        n_draws=4,
        thin=max(1, steps_for(shape, work) // (4 * STEPS_A_MOVE)),
        dtype=dtype,
        n_jobs=n_jobs,
        progress=False,
        random_state=0,
    )

    def fit():
        with warnings.catch_warnings(action="ignore", category=bnnmc.SamplingWarning):
            return int(model.fit(X, y).posterior_.stats["n_steps"].sum())

    return fit


def blackjax_seconds(kind, shape, dtype):
    widths = [""] + ["--xla_cpu_prefer_vector_width=512"] * ("avx512" in kernels.supported())
    arguments = "-m", "benchmarks.peers.blackjax_steps", kind, shape, dtype
    return min(float(run_python(*arguments, one_core=True, XLA_FLAGS=w).output) for w in widths)


def peak_rate(instruction_set):
    flags = ["-mavx2", "-mfma"] if instruction_set == "avx2" else ["-march=native"]
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder) / "peak", Path(__file__).with_name("peak.c")
        subprocess.run(["cc", "-O2", *flags, "-o", program, source], check=True)
        return float(subprocess.check_output([program]))


def operations(kind, shape):
    """In the matrix products alone: activations are not counted."""
    rows, inputs, hidden, outputs = SHAPES[shape]
    first, second = 2 * rows * (inputs + 1) * hidden, 2 * rows * (hidden + 1) * outputs
    return first + second if kind == "metropolis" else 2 * first + 3 * second


def step_costs():
    """On the widest instruction set, and on AVX2 beside the same figures of the peer."""
    widest = kernels.in_use()
    names = [widest, "avx2"] if widest == "avx512" else [widest]
    peaks = {name: peak_rate(name) for name in names}
    yield "µs a step (lead)", *SHAPES, "share of peak: C, D"
    for kind, dtype in product(SAMPLERS, DTYPES):
        peer = {shape: blackjax_seconds(kind, shape, dtype) for shape in SHAPES}
        yield f"{kind}, {dtype}: BlackJAX", *(f"{t * 1e6:.4g}" for t in peer.values()), ""
        for name in names:
            kernels.use(name)
            ours = {shape: seconds_a_step(kind, shape, dtype) for shape in SHAPES}
            # A trajectory's gradients are in float32 for either dtype.
            peak = peaks[name] / (2 if (kind, dtype) == ("metropolis", "float64") else 1)
            shares = ", ".join(f"{operations(kind, s) / ours[s] / peak:.0%}" for s in "CD")
            cells = (f"{t * 1e6:.4g} (**{peer[s] / t:.1f}x**)" for s, t in ours.items())
            yield f"bnnmc, {name}", *cells, f"{shares} of {peak / 1e9:.0f} GFLOP/s"
    kernels.use(widest)


def seconds_a_step(kind, shape, dtype):
    fit = fitter(kind, shape, dtype)
    return best_time(fit) / fit()


def thread_gain(kind, shape, n_chains):
    fits = [fitter(kind, shape, "float32", n_chains, n_jobs, work=6e10) for n_jobs in (1, 2)]
    alone, shared = (best_time(fit, time.perf_counter) for fit in fits)
    return alone / shared


def thread_gains():
    yield "two threads against one", "speed"
    yield "two Metropolis chains, shape C", f"{thread_gain('metropolis', 'C', 2):.2f}x"
    for kind in SAMPLERS:
        yield f"one chain, shape D, {kind}", f"{thread_gain(kind, 'D', 1):.2f}x"
