"""A feed-forward copy of a belief network, trained on the labels by back-propagation."""

from copy import deepcopy
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import logit, softmax

from bnnmc._core.base.random import RandomStream
from bnnmc._core.classical.units import logistic
from bnnmc.classical.belief.ascent import Schedule, ascend
from bnnmc.classical.belief.stack import Stack
from bnnmc.classical.belief.units import BinaryUnits, Reals


@dataclass
class FeedForward:
    """Logistic layers, then a linear one that scores the classes."""

    weights: list[Reals]
    biases: list[Reals]

    @classmethod
    def unrolled(cls, stack: Stack) -> "FeedForward":
        """Initialise so that class scores match the stack's, to first order in label weights."""
        recognition, top, n_classes = stack.recognition, stack.top, stack.n_classes
        features, labels = top.weights[:-n_classes], top.weights[-n_classes:]
        typical = labels.mean(axis=0)
        weights = [layer.weights for layer in recognition] + [features]
        biases = [layer.hidden_bias for layer in recognition] + [top.hidden_bias + typical]
        weights.append(np.ascontiguousarray((labels - typical).T))
        biases.append(top.visible_bias[-n_classes:])
        return cls(deepcopy(weights), deepcopy(biases))

    def for_prediction(self) -> "FeedForward":
        return FeedForward(
            [weights.astype(float) for weights in self.weights],
            [bias.astype(float) for bias in self.biases],
        )

    def train(
        self, data: Reals, labels: Reals, dropout: float, schedule: Schedule, random: RandomStream
    ) -> None:
        slope = partial(self.gradients, dropout=dropout, random=random)
        ascend(
            self.weights + self.biases, slope, [data, labels], schedule, random, "discriminative"
        )

    def class_scores(self, below: Reals) -> Reals:
        for weights, bias in zip(self.weights[:-1], self.biases, strict=False):
            below = logistic(below @ weights, bias)
        return below @ self.weights[-1] + self.biases[-1]

    def gradients(
        self, data: Reals, labels: Reals, dropout: float, random: RandomStream
    ) -> list[Reals]:
        """Gradients of the labels' mean log-probability, with dropout in every layer."""
        kept = [data * _dropout_mask(data, dropout, random)]
        slopes = []
        for weights, bias in zip(self.weights[:-1], self.biases, strict=False):
            activity = logistic(kept[-1] @ weights, bias)
            kept.append(activity * _dropout_mask(activity, dropout, random))
            slopes.append(kept[-1] * (1 - activity))
        scores = kept[-1] @ self.weights[-1] + self.biases[-1]
        errors = [(labels - softmax(scores, axis=1)) / len(data)]
        for weights, slope in zip(self.weights[:0:-1], slopes[::-1], strict=True):
            errors.insert(0, errors[0] @ weights.T * slope)
        for_weights = [below.T @ error for below, error in zip(kept, errors, strict=True)]
        return for_weights + [error.sum(axis=0) for error in errors]


def _dropout_mask(activity: Reals, rate: float, random: RandomStream) -> Reals:
    """Zero with probability `rate`, and one on average."""
    odds = np.full(activity.shape[1], logit(1 - rate), activity.dtype)
    mask = BinaryUnits().sample(np.zeros_like(activity), odds, random)
    mask /= 1 - rate
    return mask
