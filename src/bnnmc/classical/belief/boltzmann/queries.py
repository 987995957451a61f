"""The conditional distribution of a Boltzmann machine's free units, given the clamped ones."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnnmc.classical.spins.annealing import anneal
from bnnmc.classical.spins.states import ENUMERATED_SPINS, all_energies, numbered_states
from bnnmc.classical.spins.system import SpinSystem
from bnnmc.classical.spins.thermodynamics import BoltzmannDistribution
from bnnmc.data.checks import Floats
from bnnmc.data.settings import Seed

AVERAGED_CHAINS, AVERAGED_SWEEPS = 32, 100  # many short chains, since each may stay in one mode


@dataclass(frozen=True)
class Machine:
    """Fitted parameters. All queries reuse `seed`, so no row's answer depends on its batch."""

    weights: Floats
    biases: Floats
    seed: int
    n_jobs: int | None

    def free(self) -> "Clamped":
        return Clamped(self, np.zeros(len(self.biases)))

    def each(self, patterns: Floats, query: Callable[["Clamped"], float | Floats]) -> Floats:
        distinct, which = np.unique(patterns, axis=0, return_inverse=True)
        return np.array([query(Clamped(self, pattern)) for pattern in distinct])[which.ravel()]

    def log_probabilities(self, patterns: Floats) -> Floats:
        return self.each(patterns, Clamped.log_partition) - self.free().log_partition()


class Clamped:
    """The free units (0 in `pattern`) as a spin system, in which clamped units act as fields.

    Answers are exact for a few free units, and sampled for more.
    """

    def __init__(self, machine: Machine, pattern: Floats) -> None:
        self.pattern, self.free = pattern, pattern == 0
        self.seed = machine.seed
        self.quietly: dict[str, Any] = {"n_jobs": machine.n_jobs, "progress": False}
        pull = machine.weights @ pattern
        self.clamped_energy = -float(pattern @ (pull / 2 + machine.biases))
        self.couplings = machine.weights[np.ix_(self.free, self.free)]
        self.fields = (machine.biases + pull)[self.free]
        self.n_free = len(self.fields)
        self.exact = self.n_free <= ENUMERATED_SPINS

    def log_partition(self) -> float:
        if self.exact:
            return self._distribution().log_partition - self.clamped_energy
        log_z = self._system().log_partition(random_state=self.seed, **self.quietly)
        return log_z - self.clamped_energy

    def means(self) -> Floats:
        if not self.exact:
            states = self._system().sample(
                AVERAGED_CHAINS * AVERAGED_SWEEPS,
                n_chains=AVERAGED_CHAINS,
                n_warmup=AVERAGED_SWEEPS,
                random_state=self.seed,
                **self.quietly,
            )
            # Each unit's mean given the others is less noisy than its state.
            return self._fill(np.tanh(states @ self.couplings + self.fields).mean(axis=0))
        means, probabilities = np.empty(self.n_free), self._distribution().probabilities
        for unit in reversed(range(self.n_free)):
            down, up = probabilities.reshape(2, -1)
            means[unit], probabilities = up.sum() - down.sum(), down + up
        return self._fill(means.clip(-1, 1))

    def likeliest(self, n_visible: int) -> Floats:
        """The likeliest visible units; when sampled, those of the lowest state found."""
        if not self.exact:
            lowest = anneal(self._system(), random_state=self.seed, **self.quietly)
            return self._fill(lowest.state)[:n_visible]
        # The visible units are the low bits of a state's number.
        n_patterns = 2 ** int(self.free[:n_visible].sum())
        marginal = self._distribution().probabilities.reshape(-1, n_patterns).sum(axis=0)
        return self._fill(numbered_states(np.array(marginal.argmax()), self.n_free))[:n_visible]

    def draws(self, n_draws: int, seed: Seed) -> Floats:
        """Independent states: when sampled, each is the end of a chain of its own."""
        if self.exact:
            numbers = self._distribution().sample(n_draws, seed)
            return self._fill(numbered_states(numbers, self.n_free))
        states = self._system().sample(n_draws, n_chains=n_draws, random_state=seed, **self.quietly)
        return self._fill(states.astype(np.float64))

    def _distribution(self) -> BoltzmannDistribution:
        return BoltzmannDistribution(all_energies(self.couplings, self.fields))

    def _system(self) -> SpinSystem:
        return SpinSystem(self.couplings, self.fields)

    def _fill(self, free_values: Floats) -> Floats:
        filled = np.tile(self.pattern, (*free_values.shape[:-1], 1))
        filled[..., self.free] = free_values
        return filled
