"""The layers of a deep belief network, and passes up and down them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from bnnmc._core.base.random import RandomStream
from bnnmc._core.classical.units import logistic
from bnnmc.classical.belief.labelled import label_scores
from bnnmc.classical.belief.layer import Layer
from bnnmc.classical.belief.units import BinaryUnits, Reals
from bnnmc.data.checks import Floats


@dataclass
class Stack:
    """Directed layers with untied up and down weights, under an RBM that also sees the label."""

    recognition: list[Layer]
    generative: list[Layer]
    top: Layer
    n_classes: int

    def for_prediction(self) -> "Stack":
        """The recognition layers in float64, so that predictions do not depend on batching."""
        recognition = [layer.astype(float) for layer in self.recognition]
        return Stack(recognition, [], self.top.astype(float), self.n_classes)

    def features(self, below: Reals, depth: int) -> Reals:
        """The mean activity of hidden layer `depth`. The top one's is averaged over the labels."""
        for layer in self.recognition[: depth + 1]:
            below = layer.hidden_mean(below)
        if depth < len(self.recognition):
            return below
        inputs = below @ self.top.weights[: -self.n_classes]
        posterior = softmax(label_scores(self.top, self.n_classes, inputs), axis=1)
        mean = np.zeros_like(inputs)
        for weight, bias in zip(posterior.T, self._hidden_biases(), strict=True):
            mean += weight[:, None] * logistic(inputs.copy(), bias)
        return mean

    def class_scores(self, data: Reals) -> Floats:
        """Minus the top RBM's free energy with each label, up to a constant."""
        features = self.features(data, len(self.recognition) - 1)
        return label_scores(
            self.top, self.n_classes, features @ self.top.weights[: -self.n_classes]
        )

    def clamped(self, label: int) -> Layer:
        """The top RBM over the features alone, given the label."""
        features = slice(-self.n_classes)
        weights, bias = self.top.weights[features], self.top.visible_bias[features]
        return Layer(weights, bias, self._hidden_biases()[label], BinaryUnits())

    def generate(self, above: Reals, mean: bool, random: RandomStream) -> Reals:
        """One pass down from the top RBM's features."""
        bottom, *middle = self.generative
        for layer in reversed(middle):
            above = layer.sample_visible(above, random)
        return bottom.visible_mean(above) if mean else bottom.sample_visible(above, random)

    def _hidden_biases(self) -> Reals:
        return self.top.hidden_bias + self.top.weights[-self.n_classes :]
