"""The up-down algorithm (Hinton, Osindero and Teh, 2006): wake-sleep under a top-level RBM."""

from dataclasses import replace

import numpy as np

from bnnmc._core.base.random import RandomStream
from bnnmc._core.classical.units import product
from bnnmc.classical.belief.ascent import Schedule, ascend
from bnnmc.classical.belief.labelled import LabelledContrast
from bnnmc.classical.belief.stack import Stack
from bnnmc.classical.belief.units import Reals


class UpDown:
    """The `recognition` layers are used only upwards, the `generative` ones only downwards."""

    def __init__(self, stack: Stack, n_gibbs_steps: int, random: RandomStream) -> None:
        self.recognition = stack.recognition
        self.stack = stack
        # Copies stored by hidden unit, so that passes down and their gradients skip the idle ones.
        self.generative = [
            replace(layer, weights=layer.weights.copy(order="F")) for layer in stack.generative
        ]
        self.top = LabelledContrast(stack.top, stack.n_classes, n_gibbs_steps, random)
        self.random = random

    def train(self, data: Reals, labels: Reals, schedule: Schedule) -> None:
        tables = [data, labels]
        try:
            ascend(self.parameters(), self.gradients, tables, schedule, self.random, "up-down")
        finally:
            for layer, trained in zip(self.stack.generative, self.generative, strict=True):
                layer.weights[:] = trained.weights

    def parameters(self) -> list[Reals]:
        down = [
            values for layer in self.generative for values in (layer.weights.T, layer.visible_bias)
        ]
        up = [values for layer in self.recognition for values in (layer.weights, layer.hidden_bias)]
        return down + self.top.layer.parameters() + up

    def gradients(self, data: Reals, labels: Reals) -> list[Reals]:
        down, features = self.wake(data)
        top = self.top.gradients(np.hstack([features, labels]))
        return down + top + self.sleep(self.top.fantasies[:, : features.shape[1]])

    def wake(self, below: Reals) -> tuple[list[Reals], Reals]:
        """Sample upwards. Returns the generative layers' gradients and the top features."""
        gradients = []
        for up, down in zip(self.recognition, self.generative, strict=True):
            above = up.sample_hidden(below, self.random)
            error = (below - down.visible_mean(above)) / len(below)
            gradients += [product(above.T, error), error.sum(axis=0)]
            below = above
        return gradients, below

    def sleep(self, above: Reals) -> list[Reals]:
        """Sample downwards. Returns the recognition layers' gradients."""
        gradients: list[Reals] = []
        for up, down in zip(self.recognition[::-1], self.generative[::-1], strict=True):
            below = down.sample_visible(above, self.random)
            error = (above - up.hidden_mean(below)) / len(above)
            gradients[:0] = [product(below.T, error), error.sum(axis=0)]
            above = below
        return gradients
