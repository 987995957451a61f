"""A spin system's equilibrium by annealed importance sampling (Neal, 2001)."""

import math

import numpy as np
from scipy.special import softmax

from bnnmc._core.classical.spins import SpinChain
from bnnmc.classical.spins.compiled import CompiledSystem
from bnnmc.classical.spins.schedules import inverse
from bnnmc.classical.spins.thermodynamics import Estimate, Thermodynamics
from bnnmc.data.checks import Floats
from bnnmc.inference.restarts import run_restarts
from bnnmc.inference.smc.tempering import effective_sample_size, estimate_log_normalizer

LADDER_LENGTHS = (250, 1000, 4000, 16000)  # fourfold, so the failed tries add only a third


def ladder(beta: float, hot: float, n_steps: int) -> Floats:
    """Inverse temperatures from 0 to `beta`: even steps while above `hot`, then even ratios."""
    span = np.logaddexp(0, math.log(beta) + math.log(hot))
    betas = np.exp(np.linspace(0, span, n_steps + 1) - math.log(hot)) - math.exp(-math.log(hot))
    betas[0], betas[-1] = 0, beta
    return betas


def estimate_equilibrium(
    system: CompiledSystem,
    temperature: float,
    n_runs: int,
    n_steps: int | None,
    n_jobs: int | None,
    progress: bool | str,
    seed: np.random.SeedSequence,
) -> Thermodynamics:
    """Without `n_steps`, lengthen the ladder until the effective sample size is half the runs."""
    beta, hot = float(inverse(temperature)), system.cooling_range()[0]
    for length in LADDER_LENGTHS if n_steps is None else (n_steps,):
        betas = ladder(beta, hot, length)

        def climb(chain: SpinChain, betas: Floats = betas) -> tuple[float, float]:
            energies = np.append(chain.energy, chain.run(betas[1:]))
            return -np.diff(betas) @ energies[:-1], energies[-1]

        runs = run_restarts(
            system.chain,
            climb,
            seed.spawn(n_runs),
            steps_each=length,
            label=f"log Z, {length} temperatures",
            n_jobs=n_jobs,
            progress=progress,
        )
        log_weights, energies = np.array(runs).T
        if effective_sample_size(log_weights) >= n_runs / 2:
            break
    return _summarize(log_weights, energies, temperature, system.n_spins, system.offset)


def _summarize(
    log_weights: Floats, energies: Floats, temperature: float, n_spins: int, offset: float
) -> Thermodynamics:
    log_z = estimate_log_normalizer(log_weights, log_start=n_spins * math.log(2))
    weights = len(log_weights) * softmax(log_weights)
    mean_energy = np.mean(weights * energies)
    # Each run's first-order effect on the estimates, whose errors are correlated.
    on_energy = weights * (energies - mean_energy) / temperature
    on_entropy = weights - 1 + on_energy
    energy_error, entropy_error = np.std([on_energy, on_entropy], 1, ddof=1) / len(weights) ** 0.5
    return Thermodynamics(
        temperature,
        Estimate(log_z.value - offset / temperature, log_z.stderr, log_z.reliable),
        Estimate(mean_energy + offset, temperature * energy_error, log_z.reliable),
        Estimate(offset - temperature * log_z.value, temperature * log_z.stderr, log_z.reliable),
        Estimate(log_z.value + mean_energy / temperature, entropy_error, log_z.reliable),
        exact=False,
    )
