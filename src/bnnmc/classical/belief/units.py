"""Kinds of unit. Given its total input x, a unit has p(state) ∝ exp(x state + log_measure(state)).

Methods take a table of `inputs`, one row for each pattern, add `bias`, and may overwrite the table.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from bnnmc._core.base.random import RandomStream
from bnnmc._core.classical.units import bernoulli, logistic, softplus_sums
from bnnmc.data.checks import Floats

Reals = NDArray[np.floating[Any]]


def draw_classes(scores: Reals, random: RandomStream) -> NDArray[np.intp]:
    """A column for each row, with the softmax of its `scores` as the probabilities."""
    gumbel = -np.log(-np.log(random.uniform(scores.size)))
    return np.argmax(scores + gumbel.reshape(scores.shape), axis=1)


@dataclass
class BinaryUnits:
    """Units that are 0 or 1."""

    def mean(self, inputs: Reals, bias: Reals) -> Reals:
        return logistic(inputs, bias)

    def sample(self, inputs: Reals, bias: Reals, random: RandomStream) -> Reals:
        return bernoulli(inputs, bias, random, inputs)

    def log_normaliser(self, inputs: Reals, bias: Reals) -> Floats:
        return softplus_sums(inputs, bias)

    def log_measure(self, states: Reals) -> Floats:
        return np.zeros(len(states))

    def independent_bias(self, data: Reals) -> Reals:
        """The biases that fit `data` without weights, kept finite by half a count each way."""
        return logit((data.sum(axis=0, dtype=float) + 0.5) / (len(data) + 1)).astype(data.dtype)

    def tempered(self, beta: float) -> "Units":
        """The units a fraction `beta` of the way from an untrained model to this one."""
        return self

    def given_noisy(self, seen: Reals, noise: Reals) -> tuple["Units", Reals]:
        """Posterior units and their extra input, given values flipped with probability `noise`."""
        return self, (1 - 2 * seen) * logit(noise)

    def parameters(self) -> list[Reals]:
        return []

    def gradients(self, data: Reals, fantasies: Reals) -> list[Reals]:
        return []


@dataclass
class LabelledUnits(BinaryUnits):
    """Binary units, then a unit for each class, exactly one of which is on. For training only."""

    n_classes: int

    def sample(self, inputs: Reals, bias: Reals, random: RandomStream) -> Reals:
        labels = slice(-self.n_classes, None)
        classes = draw_classes(inputs[:, labels] + bias[labels], random)
        states = super().sample(inputs, bias, random)
        states[:, labels] = classes[:, None] == np.arange(self.n_classes)
        return states


@dataclass
class GaussianUnits:
    """Real units for standardised data, each with a precision of its own."""

    log_precision: Reals

    def mean(self, inputs: Reals, bias: Reals) -> Reals:
        inputs += bias
        inputs *= np.exp(-self.log_precision)
        return inputs

    def sample(self, inputs: Reals, bias: Reals, random: RandomStream) -> Reals:
        states = self.mean(inputs, bias)
        states += random.normal(states.size).reshape(states.shape) * np.exp(-self.log_precision / 2)
        return states

    def log_normaliser(self, inputs: Reals, bias: Reals) -> Floats:
        return np.square(inputs + bias, dtype=float) @ np.exp(-self.log_precision) / 2

    def log_measure(self, states: Reals) -> Floats:
        constant = np.sum(self.log_precision - np.log(2 * np.pi), dtype=float)
        return (constant - np.square(states, dtype=float) @ np.exp(self.log_precision)) / 2

    def independent_bias(self, data: Reals) -> Reals:
        return data.mean(axis=0)

    def tempered(self, beta: float) -> "Units":
        return GaussianUnits(np.log1p(beta * np.expm1(self.log_precision)))

    def given_noisy(self, seen: Reals, noise: Reals) -> tuple["Units", Reals]:
        """Posterior units and their extra input, given values with errors of sd `noise`."""
        return GaussianUnits(np.logaddexp(self.log_precision, -2 * np.log(noise))), seen / noise**2

    def parameters(self) -> list[Reals]:
        return [self.log_precision]

    def gradients(self, data: Reals, fantasies: Reals) -> list[Reals]:
        excess = np.square(fantasies).mean(axis=0) - np.square(data).mean(axis=0)
        return [np.exp(self.log_precision) * excess / 2]


Units = BinaryUnits | GaussianUnits
