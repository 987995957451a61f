"""The partition function of an RBM, and samples from it, by annealing from independent units."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import logsumexp

from bnnmc._core.base.random import RandomStream
from bnnmc._core.classical.units import bernoulli, softplus_sums
from bnnmc.classical.belief.layer import Layer, PackedLayer
from bnnmc.classical.belief.units import BinaryUnits, Reals
from bnnmc.data.checks import Floats
from bnnmc.inference.progress import progress_bar
from bnnmc.inference.smc.tempering import (
    MIN_EFFECTIVE_RUNS,
    LogNormalizer,
    estimate_log_normalizer,
)

MAX_ENUMERATED_UNITS = 20  # a million states, which take about as long as an estimate
STATES_AT_ONCE = 1024  # bounds memory


def exact_log_partition(layer: Layer) -> LogNormalizer | None:
    """Sum over the states of the smaller binary layer. None if there are too many."""
    layer = layer.astype(float)
    n_visible, n_units = layer.weights.shape
    free_energy: Callable[[Reals], Floats] = layer.hidden_free_energy
    if isinstance(layer.units, BinaryUnits) and n_visible < n_units:
        n_units, free_energy = n_visible, layer.free_energy
    if n_units > MAX_ENUMERATED_UNITS:
        return None
    codes = np.arange(2**n_units).reshape(-1, min(2**n_units, STATES_AT_ONCE), 1)
    energies = [free_energy((block >> np.arange(n_units) & 1).astype(float)) for block in codes]
    return LogNormalizer(float(logsumexp(-np.concatenate(energies))))


@dataclass
class Path:
    """An annealing path from independent units with biases `start` (beta = 0) to `layer` (1).

    Salakhutdinov and Murray (2008). A `start` that fits the data's means shortens the way.
    """

    layer: Layer
    start: Reals
    random: RandomStream

    def __post_init__(self) -> None:
        self.layer = PackedLayer(self.layer)

    def log_partition(self, n_runs: int, n_steps: int, progress: bool | str) -> LogNormalizer:
        """Estimate log Z by annealed importance sampling, which is biased low."""
        log_weights = self._anneal(self._first_states(n_runs), _betas(n_steps), progress)
        return estimate_log_normalizer(log_weights, self._log_start())

    def reverse_log_partition(
        self, rows: Reals, n_steps: int, progress: bool | str
    ) -> LogNormalizer:
        """The mean of `reverse_runs`: biased high if `rows` are typical of the model."""
        each = self.reverse_runs(rows, n_steps, progress)
        stderr = float(each.std(ddof=1)) / len(each) ** 0.5
        return LogNormalizer(float(each.mean()), stderr, len(each), len(each) >= MIN_EFFECTIVE_RUNS)

    def reverse_runs(self, rows: Reals, n_steps: int, progress: bool | str) -> Floats:
        """A log Z from each row, by annealing back (RAISE; Burda, Grosse and Salakhutdinov, 2015).

        It gives an unbiased estimate of the probability that forward annealing ends at the row.
        """
        visible = self.layer.gibbs(rows, 1, self.random)
        return self._log_start() - self._anneal(visible, _betas(n_steps)[::-1], progress)

    def sample(self, n_samples: int, n_steps: int) -> Reals:
        """Final states of independent chains, annealed at first so that they reach every mode."""
        visible = self._first_states(n_samples)
        for beta in _betas(n_steps // 2)[1:]:
            visible = self._gibbs_step(self.layer.upward(visible), beta)
        return self.layer.gibbs(visible, n_steps - n_steps // 2, self.random)

    def _anneal(self, visible: Reals, betas: list[float], progress: bool | str) -> Floats:
        """Log-weights for the ratio of the last beta's Z to the first's."""
        log_weights = np.zeros(len(visible))
        with progress_bar(progress, len(betas) - 1, "partition function") as bar:
            for before, beta in pairwise(betas):
                inputs = self.layer.upward(visible)
                log_weights += self._log_density(visible, inputs, beta)
                log_weights -= self._log_density(visible, inputs, before)
                visible = self._gibbs_step(inputs, beta)
                bar.update()
        return log_weights

    def _log_start(self) -> float:
        no_inputs = np.zeros((1, len(self.start)), self.start.dtype)
        visible = self.layer.units.tempered(0).log_normaliser(no_inputs, self.start)[0]
        return float(visible + len(self.layer.hidden_bias) * np.log(2))

    def _first_states(self, n: int) -> Reals:
        no_inputs = np.zeros((n, len(self.start)), self.start.dtype)
        return self.layer.units.tempered(0).sample(no_inputs, self.start, self.random)

    def _visible_bias(self, beta: float) -> Reals:
        return self.start + beta * (self.layer.visible_bias - self.start)

    def _log_density(self, visible: Reals, inputs: Reals, beta: float) -> Floats:
        own = self.layer.units.tempered(beta).log_measure(visible)
        own += visible @ self._visible_bias(beta)
        return own + softplus_sums(beta * inputs, beta * self.layer.hidden_bias)

    def _gibbs_step(self, inputs: Reals, beta: float) -> Reals:
        inputs *= beta
        hidden = bernoulli(inputs, beta * self.layer.hidden_bias, self.random, inputs)
        hidden *= beta
        units = self.layer.units.tempered(beta)
        return units.sample(self.layer.downward(hidden), self._visible_bias(beta), self.random)


def _betas(n_steps: int) -> list[float]:
    """Inverse temperatures, closer together near 1, where the chains mix slowly."""
    return (1 - np.linspace(1, 0, n_steps + 1) ** 2).tolist()
