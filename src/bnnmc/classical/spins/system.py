"""Ising spin systems: energies, equilibrium and sampling at a temperature."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.classical.spins import Couplings, SpinChain
from bnnmc.classical.spins.partition import estimate_equilibrium, ladder
from bnnmc.classical.spins.schedules import cooling_range, inverse, uphill
from bnnmc.classical.spins.states import (
    ENUMERATED_SPINS,
    all_energies,
    check_couplings,
    check_spins,
)
from bnnmc.classical.spins.thermodynamics import BoltzmannDistribution, Estimate, Thermodynamics
from bnnmc.data.checks import Floats, as_numbers
from bnnmc.data.settings import Seed, check_choice, check_count, check_positive, seed_sequence
from bnnmc.inference.restarts import run_restarts
from bnnmc.storage.saveable import Saveable

MAX_EXACT_SPINS = 25  # needs 1.3 GB
SPARSE_SHARE = 0.15  # of nonzero couplings; above it, adding whole rows in vectors is quicker
PROBED_FLIPS = 500


class SpinSystem(Saveable):
    """Spins s in {-1, +1} with energy E(s) = -s'Js/2 - h's.

    `couplings` (J) is a symmetric array or SciPy sparse matrix; its diagonal only adds a constant.
    `fields` (h) is one number for each spin, or one for all.
    """

    def __init__(self, couplings: Any, fields: ArrayLike | None = None) -> None:
        self._couplings = check_couplings(couplings)
        n_spins = self._couplings.shape[0]
        values = as_numbers("fields", 0.0 if fields is None else fields)
        if values.shape not in ((), (n_spins,)):
            raise ValueError(f"fields must have shape ({n_spins},), not {values.shape}")
        self._fields = np.full(n_spins, values)
        with np.errstate(over="ignore"):
            self._strongest_pulls = abs(self._couplings).sum(axis=1) + np.abs(self._fields)
            if np.isinf(4 * self._strongest_pulls.sum()):
                raise ValueError("couplings and fields are so large that the energy overflows")
        self._offset = -float(self._couplings.diagonal().sum()) / 2
        self._compiled = _compile(self._couplings, self._fields)

    @property
    def couplings(self) -> Any:
        return self._couplings.copy()

    @property
    def fields(self) -> Floats:
        return self._fields.copy()

    @property
    def n_spins(self) -> int:
        return len(self._fields)

    def energy(self, states: ArrayLike) -> Any:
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
            return self._enumerate(temperature)._summary()
        result = estimate_equilibrium(self, temperature, n_runs, n_steps, n_jobs, progress, seed)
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
            warmup[: n_warmup // 2] = ladder(beta, self._cooling_range()[0], n_warmup // 2)[1:]
        else:
            start = check_spins("start", start, self.n_spins)

        def draw(chain: SpinChain) -> NDArray[np.int64]:
            chain.run(warmup)
            return chain.draw(beta, n_each, thin).astype(np.int64)

        draws = run_restarts(
            partial(self._chain, start=start, gibbs=gibbs),
            draw,
            seed_sequence(random_state).spawn(n_chains),
            steps_each=n_warmup + n_each * thin,
            label="Sampling spins",
            n_jobs=n_jobs,
            progress=progress,
        )
        return np.concatenate(draws)[:n_samples]

    def _enumerate(self, temperature: float) -> BoltzmannDistribution:
        if self.n_spins > MAX_EXACT_SPINS:
            raise ValueError(
                f"method='exact' takes at most {MAX_EXACT_SPINS} spins, not {self.n_spins}: "
                "use method='ais'"
            )
        dense = self._couplings.toarray() if sparse.issparse(self._couplings) else self._couplings
        return BoltzmannDistribution(all_energies(dense, self._fields), temperature)

    def _chain(
        self, seed: np.random.SeedSequence, stop: StopFlag, start: Any = None, gibbs: bool = False
    ) -> SpinChain:
        """A chain at `start`, or at a random state. Its energies leave out `_offset`."""
        chain = SpinChain(self._compiled, RandomStream(seed), gibbs, stop)
        chain.start_at(np.zeros(self.n_spins) if start is None else start)
        return chain

    def _cooling_range(self) -> tuple[float, float]:
        """Temperatures that melt and freeze the system, from flips at random states and minima."""
        largest, climbs = 0.0, []
        # A fixed seed makes the range a property of the system.
        chain = self._chain(np.random.SeedSequence(0), StopFlag())
        for _ in range(min(1 + PROBED_FLIPS // self.n_spins, 20)):
            largest = max(largest, float(np.abs(chain.rises).max()))
            chain.descend()
            climbs.append(uphill(chain.rises, 1e-12 * self._strongest_pulls))
            chain.start_at(np.zeros(self.n_spins))
        return cooling_range(largest / 5, np.concatenate(climbs))

    def _saved_state(self) -> dict[str, Any]:
        return {"couplings": self._couplings, "fields": self._fields}

    def _restore(self, state: dict[str, Any]) -> None:
        SpinSystem.__init__(self, **state)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._couplings, self._fields)

    def __repr__(self) -> str:
        n_pairs = ((self._couplings != 0).sum() - np.count_nonzero(self._couplings.diagonal())) // 2
        return f"SpinSystem({self.n_spins:,} spins, {n_pairs:,} coupled pairs)"


def _compile(couplings: Any, fields: Floats) -> Couplings:
    is_sparse, diagonal = sparse.issparse(couplings), couplings.diagonal()
    if diagonal.any():
        couplings = couplings - (sparse.diags_array(diagonal) if is_sparse else np.diag(diagonal))
    if (couplings != 0).sum() > SPARSE_SHARE * len(fields) ** 2:
        dense = couplings.toarray() if is_sparse else couplings
        return Couplings(fields, np.ascontiguousarray(dense))
    rows = sparse.csr_array(couplings)
    return Couplings(fields, rows.data, rows.indptr, rows.indices)
