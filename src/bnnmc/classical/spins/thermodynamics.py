"""The Boltzmann distribution over a list of energies, and what describes any equilibrium."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bnnmc.data.checks import as_numbers
from bnnmc.data.settings import Seed, check_count, check_positive, seed_sequence


class Estimate(float):
    """A float that knows its standard error, which is zero if it is exact."""

    stderr: float
    reliable: bool

    def __new__(cls, value: float, stderr: float = 0.0, reliable: bool = True) -> "Estimate":
        estimate = super().__new__(cls, value)
        estimate.stderr, estimate.reliable = float(stderr), bool(reliable)
        return estimate

    def __str__(self) -> str:
        return repr(float(self))  # so that text files and f-strings get a plain number

    def __repr__(self) -> str:
        words = f"{self:.8g} ± {self.stderr:.2g}" if self.stderr else str(self)
        return words if self.reliable else f"{words} (unreliable)"


@dataclass(frozen=True, repr=False)
class Thermodynamics:
    """A system in equilibrium. Each quantity is a float with a `stderr`; entropy is in nats."""

    temperature: float
    log_partition: Estimate
    mean_energy: Estimate
    free_energy: Estimate
    entropy: Estimate
    exact: bool

    @property
    def reliable(self) -> bool:
        return self.log_partition.reliable

    def __repr__(self) -> str:
        names = ("log_partition", "mean_energy", "free_energy", "entropy")
        how = "exact" if self.exact else "estimated"
        lines = (f"  {name:<15}{getattr(self, name)!r}" for name in names)
        return "\n".join([f"Equilibrium at temperature {self.temperature:g} ({how})", *lines])


class BoltzmannDistribution:
    """p(i) = exp(-energies[i] / temperature) / Z.

    Has `probabilities`, `partition` (Z, which may overflow), `log_partition`, `mean_energy`,
    `free_energy` and `entropy` (in nats).
    """

    def __init__(self, energies: ArrayLike, temperature: float = 1.0) -> None:
        self.temperature = check_positive("temperature", temperature)
        self.energies = np.array(as_numbers("energies", energies))
        if self.energies.ndim != 1 or self.energies.size == 0:
            raise ValueError(
                f"energies must be a list of numbers, not of shape {self.energies.shape}"
            )
        # Measured from the ground state, nothing overflows and the entropy does not cancel.
        ground = float(self.energies.min())
        excess = self.energies - ground
        with np.errstate(over="ignore"):
            weights = np.exp(excess / -self.temperature)
        self.probabilities = weights / weights.sum()
        log_total, mean_excess = math.log(weights.sum()), float(self.probabilities @ excess)
        self.log_partition = log_total - ground / self.temperature
        self.mean_energy = ground + mean_excess
        self.free_energy = ground - self.temperature * log_total
        self.entropy = log_total + mean_excess / self.temperature

    @property
    def partition(self) -> float:
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_partition))

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> NDArray[np.int64]:
        """Independent draws of the index of a state."""
        generator = np.random.default_rng(seed_sequence(random_state))
        count = check_count("n_samples", n_samples)
        return generator.choice(self.energies.size, count, p=self.probabilities)

    def _summary(self) -> Thermodynamics:
        values = (self.log_partition, self.mean_energy, self.free_energy, self.entropy)
        log_partition, mean_energy, free_energy, entropy = map(Estimate, values)
        return Thermodynamics(
            self.temperature, log_partition, mean_energy, free_energy, entropy, exact=True
        )

    def __repr__(self) -> str:
        return f"BoltzmannDistribution over {self.energies.size:,} states\n{self._summary()}"
