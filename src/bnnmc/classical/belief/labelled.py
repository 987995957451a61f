"""An RBM whose last visible units are a label, which can be summed out exactly."""

import numpy as np

from bnnmc._core.base.random import RandomStream
from bnnmc._core.classical.units import logistic, softplus_sums
from bnnmc.classical.belief.contrastive import Contrast
from bnnmc.classical.belief.layer import Layer
from bnnmc.classical.belief.units import LabelledUnits, Reals, draw_classes
from bnnmc.data.checks import Floats

# One label unit is on among many features: from small weights it would take hundreds of epochs
# to have any influence.
LABEL_WEIGHT_SD = 1.0


def untrained_top(data: Reals, n_hidden: int, n_classes: int, random: RandomStream) -> Layer:
    """The initial top RBM, for `data` whose last columns are one-hot labels."""
    layer = Layer.untrained(data, n_hidden, LabelledUnits(n_classes), random)
    weights = layer.weights[-n_classes:]
    weights[:] = LABEL_WEIGHT_SD * random.normal(weights.size).reshape(weights.shape)
    return layer


def label_scores(layer: Layer, n_classes: int, inputs: Reals) -> Floats:
    """Minus each label's free energy, up to a constant. `inputs` come from the features alone."""
    biases = layer.hidden_bias + layer.weights[-n_classes:]
    sums = np.column_stack([softplus_sums(inputs, bias) for bias in biases])
    return sums + layer.visible_bias[-n_classes:]


class LabelledContrast(Contrast):
    """CD-k whose chains first redraw the label, given the features alone.

    Gibbs steps hardly ever change a label, since the hidden units remember it. The extra step
    leaves the model's distribution invariant, and makes the gradient's term for
    p(label | features) exact at any k.
    """

    def __init__(self, layer: Layer, n_classes: int, n_steps: int, random: RandomStream) -> None:
        # Persistent chains would keep their labels, and so misjudge the classes.
        super().__init__(layer, n_steps, False, random)
        self.n_classes = n_classes

    def _start_chains(self, data: Reals, inputs: Reals) -> Reals:
        weights = self.layer.weights[-self.n_classes :]
        others = inputs - data[:, -self.n_classes :] @ weights
        logistic(inputs, self.layer.hidden_bias)
        scores = label_scores(self.layer, self.n_classes, others)
        others += weights[draw_classes(scores, self.random)]
        return self._activate(others)
