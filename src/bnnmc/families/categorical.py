"""The family of class labels: a logistic or softmax likelihood."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from bnnmc._core.likelihoods import categorical
from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Kind
from bnnmc.data.scaling import Scaling
from bnnmc.data.settings import check_count
from bnnmc.data.stored import Saved, require
from bnnmc.families.family import Family

MAX_CLASSES = 1000
FOR_REGRESSION = "is for regression, and not for classes"


@dataclass(frozen=True)
class Categorical(Family):
    """Two classes share one output, the log-odds; more have one each."""

    kind = "categorical"
    n_classes: int
    targets: Scaling = field(default_factory=lambda: Scaling.identity(1))

    def __post_init__(self) -> None:
        check_count("the number of classes", self.n_classes, 2, MAX_CLASSES)

    def refusal(self, kind: Kind) -> str:
        return FOR_REGRESSION

    @property
    def n_targets(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    def core(self, network: Network, rows: Dataset) -> Likelihood:
        return categorical.Categorical(network, rows.y[:, 0], rows.weights)

    def functions(self, outputs: Floats, parameters: Floats) -> Floats:
        if self.n_classes == 2:
            outputs = np.concatenate([np.zeros_like(outputs), outputs], axis=1)
        odds = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def function_slopes(self, outputs: Floats, parameters: Floats, which: int) -> Floats:
        chances = self.functions(outputs, parameters)
        slopes = chances[:, [which]] * ((np.arange(self.n_classes) == which)[:, None] - chances)
        return np.ascontiguousarray(slopes[:, -self.n_outputs :])

    def latent_moments(self, outputs: Floats, parameters: Floats) -> tuple[Floats, Floats]:
        """Those of each class's indicator."""
        chances = self.functions(outputs, parameters)
        return chances, chances * (1 - chances)

    def check_rows(self, rows: Dataset) -> None:
        super().check_rows(rows)
        require(np.isin(rows.y, range(self.n_classes)).all(), "labels")

    def to_saved(self) -> Saved:
        return {"n_classes": self.n_classes}

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        return cls(saved["n_classes"])
