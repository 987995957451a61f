"""Ising spin systems: energies, equilibrium and sampling at a temperature."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from bnnmc._core.classical.spins import SpinChain
from bnnmc.classical.spins.compiled import CompiledSystem
from bnnmc.classical.spins.partition import estimate_equilibrium, ladder
from bnnmc.classical.spins.schedules import inverse
from bnnmc.classical.spins.states import (
    ENUMERATED_SPINS,
    Matrix,
    all_energies,
    check_couplings,
    check_spins,
)
from bnnmc.classical.spins.thermodynamics import BoltzmannDistribution, Estimate, Thermodynamics
from bnnmc.data.checks import Floats, as_numbers
from bnnmc.data.settings import Seed, check_choice, check_count, check_positive, seed_sequence
from bnnmc.inference.restarts import run_restarts
from bnnmc.storage.saveable import Saveable


class SpinSystem(Saveable):
    """Spins s in {-1, +1} with energy E(s) = -s'Js/2 - h's.

    `couplings` (J) is a symmetric array or SciPy sparse matrix; its diagonal only adds a constant.
    `fields` (h) is one number for each spin, or one for all.
    """

    def __init__(
        self, couplings: ArrayLike | sparse.sparray, fields: ArrayLike | None = None
    ) -> None:
        self._couplings = check_couplings(couplings)
        n_spins = self._couplings.shape[0]
        values = as_numbers("fields", 0.0 if fields is None else fields)
        if values.shape not in ((), (n_spins,)):
            raise ValueError(f"fields must have shape ({n_spins},), not {values.shape}")
        self._fields = np.full(n_spins, values)
        self._compiled = CompiledSystem(self._couplings, self._fields)

    @property
    def couplings(self) -> Matrix:
        return self._couplings.copy()

    @property
    def fields(self) -> Floats:
        return self._fields.copy()

    @property
    def n_spins(self) -> int:
        return len(self._fields)

    def energy(self, states: ArrayLike) -> float | Floats:
        """The energy of one state, or of each state along the last axis."""
        spins = check_spins("states", states, self.n_spins, allow_rows=True)
        rows = spins.reshape(-1, self.n_spins)
        energies = -np.sum(rows * (rows @ self._couplings / 2 + self._fields), axis=1)
        return float(energies[0]) if spins.ndim == 1 else energies.reshape(spins.shape[:-1])

    def thermodynamics(
        self,
        temperature: float = 1.0,
        *,
        method: str = "auto",
        n_runs: int = 64,
        n_steps: int | None = None,
        n_jobs: int | None = None,
        progress: bool | str = "auto",
        random_state: Seed = None,
    ) -> Thermodynamics:
        """log Z, mean energy, free energy and entropy, each a float with a `stderr`.

        `method` is "exact" (enumeration), "ais" (annealed importance sampling: `n_runs` runs of
        `n_steps` sweeps, by default as many as it takes) or "auto": exact up to 20 spins.
        """
        temperature = check_positive("temperature", temperature)
        check_choice("method", method, ("auto", "exact", "ais"))
        n_runs, seed = check_count("n_runs", n_runs, 2), seed_sequence(random_state)
        n_steps = None if n_steps is None else check_count("n_steps", n_steps)
        if method == "exact" or (method == "auto" and self.n_spins <= ENUMERATED_SPINS):
            energies = all_energies(self._couplings, self._fields)
            return BoltzmannDistribution(energies, temperature)._summary()
        result = estimate_equilibrium(
            self._compiled, temperature, n_runs, n_steps, n_jobs, progress, seed
        )
        if not result.reliable:
            advice = "a few runs decide this estimate of log Z: raise n_steps or n_runs"
            warnings.warn(advice, ConvergenceWarning, stacklevel=2)
        return result

    def log_partition(self, temperature: float = 1.0, **options: Any) -> Estimate:
        """log Z, as a float that has `stderr` and `reliable`. Takes `thermodynamics`' options."""
        return self.thermodynamics(temperature, **options).log_partition

    def sample(
        self,
        n_samples: int = 1,
        temperature: float = 1.0,
        *,
        sampler: str = "metropolis",
        n_chains: int = 4,
        n_warmup: int = 500,
        thin: int = 1,
        start: ArrayLike | None = None,
        n_jobs: int | None = None,
        progress: bool | str = "auto",
        random_state: Seed = None,
    ) -> NDArray[np.int64]:
        """States of shape (n_samples, n_spins), chain after chain, by "metropolis" or "gibbs".

        A chain makes `n_warmup` sweeps, then keeps a state every `thin` sweeps. Without a `start`
        it begins at random and spends the first half of its warm-up cooling to `temperature`.
        """
        n_samples = check_count("n_samples", n_samples)
        n_chains = min(check_count("n_chains", n_chains), n_samples)
        n_warmup, thin = check_count("n_warmup", n_warmup, 0), check_count("thin", thin)
        gibbs = check_choice("sampler", sampler, ("metropolis", "gibbs")) == "gibbs"
        beta = float(inverse(check_positive("temperature", temperature)))
        warmup, n_each = np.full(n_warmup, beta), -(-n_samples // n_chains)
        if start is None:
            hot, _ = self._compiled.cooling_range()
            warmup[: n_warmup // 2] = ladder(beta, hot, n_warmup // 2)[1:]
        else:
            start = check_spins("start", start, self.n_spins)

        def draw(chain: SpinChain) -> NDArray[np.int64]:
            chain.run(warmup)
            return chain.draw(beta, n_each, thin).astype(np.int64)

        draws = run_restarts(
            partial(self._compiled.chain, start=start, gibbs=gibbs),
            draw,
            seed_sequence(random_state).spawn(n_chains),
            steps_each=n_warmup + n_each * thin,
            label="Sampling spins",
            n_jobs=n_jobs,
            progress=progress,
        )
        return np.concatenate(draws)[:n_samples]

    def _saved_state(self) -> dict[str, Any]:
        return {"couplings": self._couplings, "fields": self._fields}

    def _restore(self, state: dict[str, Any]) -> None:
        SpinSystem.__init__(self, **state)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._couplings, self._fields)

    def __repr__(self) -> str:
        n_pairs = ((self._couplings != 0).sum() - np.count_nonzero(self._couplings.diagonal())) // 2
        return f"SpinSystem({self.n_spins:,} spins, {n_pairs:,} coupled pairs)"
