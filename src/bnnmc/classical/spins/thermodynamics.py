"""The Boltzmann distribution over a list of energies, and the results of `thermodynamics`."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bnnmc.data.checks import as_numbers
from bnnmc.data.settings import Seed, check_count, check_positive, seed_sequence
from bnnmc.results.tables import Number, PrintsAsTable, Table

QUANTITIES = "log_partition", "mean_energy", "free_energy", "entropy"


class Estimate(float):
    """A float that knows its standard error.

    Parameters
    ----------
    value : float
        The estimate.
    stderr : float
        Its standard error, which is zero if it is exact.
    reliable : bool
        False if too few runs stand behind it for `stderr` to be trusted.

    Examples
    --------
    >>> bnnmc.Estimate(1.5, stderr=0.02)
    1.5 ± 0.02
    """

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
class Thermodynamics(PrintsAsTable):
    """A system in equilibrium, from `SpinSystem.thermodynamics`.

    Attributes
    ----------
    temperature : float
    log_partition, mean_energy, free_energy, entropy : Estimate
        Each is a float with a `stderr`. Entropy is in nats.
    exact : bool
        Whether all states were enumerated.

    Examples
    --------
    >>> found = bnnmc.SpinSystem([[0, 1], [1, 0]]).thermodynamics()
    >>> found.exact, found.entropy.stderr
    (True, 0.0)
    """

    temperature: float
    log_partition: Estimate
    mean_energy: Estimate
    free_energy: Estimate
    entropy: Estimate
    exact: bool

    @property
    def reliable(self) -> bool:
        """Whether enough runs stand behind the estimates for their errors to be trusted."""
        return self.log_partition.reliable

    def summary(self) -> Table:
        """The four quantities, with any standard errors.

        Returns
        -------
        Table

        Examples
        --------
        >>> bnnmc.SpinSystem([[0, 1], [1, 0]]).thermodynamics().summary().to_frame().shape
        (4, 1)
        """
        figures = {name: getattr(self, name) for name in QUANTITIES}
        rows = [
            (name, Number(x, "{:.6g}") if self.exact else Number(x, "{:.6g} ± {:.2g}", x.stderr))
            for name, x in figures.items()
        ]
        how = "exact" if self.exact else "estimated" if self.reliable else "unreliable"
        return Table.of(f"Equilibrium at temperature {self.temperature:g} ({how})", ("", ""), rows)


class BoltzmannDistribution(PrintsAsTable):
    """p(i) = exp(-energies[i] / temperature) / Z.

    Parameters
    ----------
    energies : array-like of shape (states,)
        The energy of each state.
    temperature : float
        Positive, in the units of the energy.

    Attributes
    ----------
    probabilities : ndarray of shape (states,)
    log_partition, mean_energy, free_energy, entropy : float
        Entropy is in nats.

    See Also
    --------
    SpinSystem : States that are too many to list.

    Examples
    --------
    >>> bnnmc.BoltzmannDistribution([0, np.log(3)]).probabilities
    array([0.75, 0.25])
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
        """Z, which may overflow where `log_partition` does not."""
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_partition))

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> NDArray[np.int64]:
        """Independent draws of the index of a state.

        Parameters
        ----------
        n_samples : int
            How many.
        random_state : int or NumPy generator, optional
            Fixes the result.

        Returns
        -------
        ndarray of shape (n_samples,)

        Examples
        --------
        >>> bnnmc.BoltzmannDistribution([1000, 0]).sample(3)
        array([1, 1, 1])
        """
        generator = np.random.default_rng(seed_sequence(random_state))
        count = check_count("n_samples", n_samples)
        return generator.choice(self.energies.size, count, p=self.probabilities)

    def summary(self) -> Table:
        """The log partition function, the mean and free energies, and the entropy.

        Returns
        -------
        Table

        Examples
        --------
        >>> bnnmc.BoltzmannDistribution([0, 1]).summary().to_frame().shape
        (4, 1)
        """
        return self._thermodynamics().summary()

    def _thermodynamics(self) -> Thermodynamics:
        log_partition, mean, free, entropy = (Estimate(getattr(self, name)) for name in QUANTITIES)
        return Thermodynamics(self.temperature, log_partition, mean, free, entropy, exact=True)
