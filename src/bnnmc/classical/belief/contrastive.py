"""Contrastive divergence: the likelihood's gradient, with a short Gibbs run as negative phase."""

import numpy as np

from bnnmc._core.base.random import RandomStream
from bnnmc._core.classical.units import bernoulli, product
from bnnmc.classical.belief.ascent import Schedule, ascend
from bnnmc.classical.belief.layer import Layer, PackedLayer
from bnnmc.classical.belief.units import Reals


class Contrast:
    """CD-k, whose chains start at the data, or persistent CD, whose chains span the updates."""

    def __init__(self, layer: Layer, n_steps: int, persistent: bool, random: RandomStream) -> None:
        self.layer = PackedLayer(layer)
        self.n_steps = n_steps
        self.persistent = persistent
        self.random = random
        self.chains = np.empty((0, len(layer.hidden_bias)), layer.weights.dtype)
        self.fantasies = np.empty((0, len(layer.visible_bias)), layer.weights.dtype)
        self.weight_gradient = np.empty_like(layer.weights)

    def gradients(self, data: Reals) -> list[Reals]:
        """Estimate the gradients of the mean log-likelihood, in the order of `parameters()`.

        The next call overwrites the first of them.
        """
        layer, n = self.layer, len(data)
        layer.refresh()
        if self.persistent and len(self.chains):
            visible = np.concatenate([data, self._fantasise(self.chains)])
            hidden = layer.upward(visible)
            self.chains = self._activate(hidden)[n:]
        else:
            from_data = layer.upward(data)
            visible = np.concatenate([data, self._fantasise(self._start_chains(data, from_data))])
            from_fantasies = layer.upward(self.fantasies)
            self.chains = self._activate(from_fantasies)
            hidden = np.concatenate([from_data, from_fantasies])

        signs = np.full(len(visible), -1 / len(self.fantasies), data.dtype)
        signs[:n] = 1 / n
        hidden_gradient = signs @ hidden
        hidden *= signs[:, None]
        product(visible.T, hidden, out=self.weight_gradient)
        own = layer.units.gradients(data, self.fantasies)
        return [self.weight_gradient, signs @ visible, hidden_gradient, *own]

    def _start_chains(self, data: Reals, inputs: Reals) -> Reals:
        """Sample CD's first hidden states. Overwrites `inputs` with p(hidden | data)."""
        return self._activate(inputs)

    def _activate(self, inputs: Reals) -> Reals:
        """Sample hidden states. Overwrites `inputs` with their probabilities."""
        return bernoulli(inputs, self.layer.hidden_bias, self.random, np.empty_like(inputs))

    def _fantasise(self, hidden: Reals) -> Reals:
        visible = self.layer.sample_visible(hidden, self.random)
        self.fantasies = self.layer.gibbs(visible, self.n_steps - 1, self.random)
        return self.fantasies

    def train(self, data: Reals, schedule: Schedule, label: str) -> None:
        ascend(self.layer.parameters(), self.gradients, [data], schedule, self.random, label)

    def train_on_draws(self, probabilities: Reals, schedule: Schedule, label: str) -> None:
        """Train on binary states, drawn afresh from `probabilities` for each batch."""

        def gradients(batch: Reals) -> list[Reals]:
            is_on = self.random.uniform(batch.size).reshape(batch.shape) < batch
            return self.gradients(is_on.astype(batch.dtype))

        ascend(self.layer.parameters(), gradients, [probabilities], schedule, self.random, label)
