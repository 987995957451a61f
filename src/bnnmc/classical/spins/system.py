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

    Parameters
    ----------
    couplings : array-like or sparse matrix of shape (spins, spins)
        J, which is symmetric. Its diagonal only adds a constant.
    fields : float or array-like of shape (spins,), optional
        h, for all spins or for each. By default 0.

    See Also
    --------
    anneal : Finds a state of low energy.
    BoltzmannMachine : Learns the couplings from data.

    Notes
    -----
    Enumeration takes up to 25 spins. An estimate from under 20 effective runs is not `reliable`,
    and warns. A narrow, deep well that no run finds is missed without a warning, so compare two
    values of `n_steps` when it matters.

    Successive samples are correlated, strongly so when cold. A Metropolis sweep skips each spin
    with probability 1/16, since spins that cost nothing to flip would otherwise make the chain
    cycle.

    References
    ----------
    - Metropolis et al. (1953). Equation of state calculations by fast computing machines. Journal
      of Chemical Physics 21.
    - Neal (2001). Annealed importance sampling. Statistics and Computing 11.

    Examples
    --------
    >>> bnnmc.SpinSystem([[0, 1], [1, 0]], fields=0.5)
    SpinSystem(2 spins, 1 coupled pairs)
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
        """A copy of J: (spins, spins), sparse if it was given so."""
        return self._couplings.copy()

    @property
    def fields(self) -> Floats:
        """A copy of h: (spins,)."""
        return self._fields.copy()

    @property
    def n_spins(self) -> int:
        """The number of spins."""
        return len(self._fields)

    def energy(self, states: ArrayLike) -> float | Floats:
        """The energy of one state, or of each of many.

        Parameters
        ----------
        states : array-like of shape (..., spins)
            Values of -1 and +1.

        Returns
        -------
        float, or ndarray of shape (...)

        Examples
        --------
        >>> bnnmc.SpinSystem([[0, 1], [1, 0]]).energy([[1, 1], [1, -1]])
        array([-1.,  1.])
        """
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
        """log Z, the mean energy, the free energy and the entropy, each with a standard error.

        Parameters
        ----------
        temperature : float
            Positive, in the units of the energy.
        method : {"auto", "exact", "ais"}
            Enumeration, or annealed importance sampling. "auto" is exact up to 20 spins.
        n_runs : int
            The runs of annealed importance sampling.
        n_steps : int, optional
            The sweeps in each run. By default, as many as it takes for half of the runs to count.
        n_jobs : int, optional
            Threads, which do not affect the result. By default, one for each core.
        progress : bool or "auto"
            Whether to show a bar. "auto" shows one only if the work lasts.
        random_state : int or NumPy generator, optional
            Fixes the result.

        Returns
        -------
        Thermodynamics

        Examples
        --------
        >>> round(bnnmc.SpinSystem([[0, 1], [1, 0]]).thermodynamics().mean_energy, 3)
        -0.762
        """
        temperature = check_positive("temperature", temperature)
        check_choice("method", method, ("auto", "exact", "ais"))
        n_runs, seed = check_count("n_runs", n_runs, 2), seed_sequence(random_state)
        n_steps = None if n_steps is None else check_count("n_steps", n_steps)
        if method == "exact" or (method == "auto" and self.n_spins <= ENUMERATED_SPINS):
            energies = all_energies(self._couplings, self._fields)
            return BoltzmannDistribution(energies, temperature)._thermodynamics()
        result = estimate_equilibrium(
            self._compiled, temperature, n_runs, n_steps, n_jobs, progress, seed
        )
        if not result.reliable:
            advice = "a few runs decide this estimate of log Z: raise n_steps or n_runs"
            warnings.warn(advice, ConvergenceWarning, stacklevel=2)
        return result

    def log_partition(self, temperature: float = 1.0, **options: Any) -> Estimate:
        """The log of the partition function Z.

        Parameters
        ----------
        temperature : float
            Positive, in the units of the energy.
        **options
            Those of `thermodynamics`.

        Returns
        -------
        Estimate
            A float that has `stderr` and `reliable`.

        Examples
        --------
        >>> round(bnnmc.SpinSystem([[0, 1], [1, 0]]).log_partition(), 3)
        1.82
        """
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
        """States from the equilibrium, by Markov chains.

        Parameters
        ----------
        n_samples : int
            How many.
        temperature : float
            Positive, in the units of the energy.
        sampler : {"metropolis", "gibbs"}
            The rule by which a spin flips.
        n_chains : int
            Independent chains, which share the samples.
        n_warmup : int
            The sweeps that each chain makes before it keeps a state.
        thin : int
            The sweeps between kept states.
        start : array-like of shape (spins,), optional
            Without it, a chain begins at random and cools during half of its warm-up.
        n_jobs : int, optional
            Threads, which do not affect the result. By default, one for each core.
        progress : bool or "auto"
            Whether to show a bar. "auto" shows one only if the work lasts.
        random_state : int or NumPy generator, optional
            Fixes the result.

        Returns
        -------
        ndarray of shape (n_samples, spins)
            One chain after another.

        Examples
        --------
        >>> bnnmc.SpinSystem([[0, 1], [1, 0]]).sample(100, temperature=2.0).shape
        (100, 2)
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
