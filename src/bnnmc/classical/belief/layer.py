"""One restricted Boltzmann machine: its parameters, conditionals and free energy."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from bnnmc._core.base.random import RandomStream
from bnnmc._core.classical.units import Factor, bernoulli, logistic, product, softplus_sums
from bnnmc.classical.belief.units import GaussianUnits, Reals, Units
from bnnmc.data.checks import Floats

INITIAL_WEIGHT_SD = 0.01  # breaks the hidden units' symmetry without saturating any


@dataclass
class Layer:
    """p(v, h) ∝ exp(v'Wh + a'v + b'h + units.log_measure(v)), with h binary."""

    weights: Reals  # (visible, hidden)
    visible_bias: Reals
    hidden_bias: Reals
    units: Units

    @classmethod
    def untrained(cls, data: Reals, n_hidden: int, units: Units, random: RandomStream) -> "Layer":
        weights = INITIAL_WEIGHT_SD * random.normal(data.shape[1] * n_hidden).reshape(-1, n_hidden)
        hidden_bias = np.zeros(n_hidden, data.dtype)
        return cls(weights.astype(data.dtype), units.independent_bias(data), hidden_bias, units)

    def parameters(self) -> list[Reals]:
        return [self.weights, self.visible_bias, self.hidden_bias, *self.units.parameters()]

    def astype(self, dtype: DTypeLike) -> "Layer":
        weights, visible, hidden, *own = (
            values.astype(dtype, order="C") for values in self.parameters()
        )
        return Layer(weights, visible, hidden, GaussianUnits(*own) if own else self.units)

    def upward(self, visible: Reals) -> Reals:
        """The hidden units' inputs, without their biases."""
        return product(visible, self.weights)

    def downward(self, hidden: Reals) -> Reals:
        return product(hidden, self.weights.T)

    def hidden_mean(self, visible: Reals) -> Reals:
        return logistic(self.upward(visible), self.hidden_bias)

    def visible_mean(self, hidden: Reals) -> Reals:
        return self.units.mean(self.downward(hidden), self.visible_bias)

    def sample_hidden(self, visible: Reals, random: RandomStream) -> Reals:
        inputs = self.upward(visible)
        return bernoulli(inputs, self.hidden_bias, random, inputs)

    def sample_visible(self, hidden: Reals, random: RandomStream) -> Reals:
        return self.units.sample(self.downward(hidden), self.visible_bias, random)

    def gibbs(self, visible: Reals, n_steps: int, random: RandomStream) -> Reals:
        for _ in range(n_steps):
            visible = self.sample_visible(self.sample_hidden(visible, random), random)
        return visible

    def free_energy(self, visible: Reals) -> Floats:
        """Minus the log of the unnormalised probability of each row."""
        own = self.units.log_measure(visible) + visible @ self.visible_bias
        return -own - softplus_sums(visible @ self.weights, self.hidden_bias)

    def hidden_free_energy(self, hidden: Reals) -> Floats:
        summed_out = self.units.log_normaliser(hidden @ self.weights.T, self.visible_bias)
        return -summed_out - hidden @ self.hidden_bias


class PackedLayer(Layer):
    """A view of `layer` with packed copies of its weights, which speed up repeated products."""

    def __init__(self, layer: Layer) -> None:
        super().__init__(layer.weights, layer.visible_bias, layer.hidden_bias, layer.units)
        self._up, self._down = Factor(self.weights), Factor(self.weights.T)

    def refresh(self) -> None:
        """Call this when the weights have changed."""
        self._up.refresh()
        self._down.refresh()

    def upward(self, visible: Reals) -> Reals:
        return self._up.times(visible)

    def downward(self, hidden: Reals) -> Reals:
        return self._down.times(hidden)
