"""The interface of a family: how targets follow from a network's outputs."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import FIELDS, Kind
from bnnmc.data.scaling import Scaling
from bnnmc.data.stored import Saved


class Parameters:
    """A family's own parameters, which end a state. This base class has none."""

    @property
    def free(self) -> NDArray[np.bool_]:
        """Which are inferred."""
        return np.zeros(0, dtype=bool)

    def start(self) -> Floats:
        return np.zeros(0)

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        """(n, parameter) from their prior."""
        return np.zeros((n, 0))

    def ranges(self, y: Floats) -> Floats:
        """(parameter, 2): the ends of a grid's axes, given the latent targets."""
        if len(self.free):
            raise ValueError("a grid cannot cover this kind of noise: fit by MCMC")
        return np.zeros((0, 2))

    def unpack(self, values: Floats) -> Floats:
        """(draw, parameter) values, in the form that predictions use."""
        return values

    def named_draws(self, values: Floats) -> dict[str, Floats]:
        """Those that `posterior_.draws` shows beside the noise's sd and covariance."""
        return {}


class Family(ABC):
    """Fitted to the units of one table."""

    kind: ClassVar[str]  # its name in a model file
    targets: Scaling  # from `functions` to the user's units

    @property
    @abstractmethod
    def n_targets(self) -> int:
        """The number of outputs that locate the targets. Any others describe the noise."""

    @property
    def n_outputs(self) -> int:
        return self.n_targets

    @property
    def n_columns(self) -> int:
        """Of `y`."""
        return len(self.targets.scale)

    @property
    def parameters(self) -> Parameters:
        return Parameters()

    @property
    def outputs_are_means(self) -> bool:
        """Whether the first outputs are means, or logits, as they are in the paper."""
        return True

    @abstractmethod
    def refusal(self, kind: Kind) -> str | None:
        """Why it does not take row fields of this kind, or None if it does."""

    def check_takes(self, fields: Collection[str]) -> None:
        for name in fields:
            if reason := self.refusal(FIELDS[name].kind):
                raise ValueError(f"{name} {reason}")

    @abstractmethod
    def core(self, network: Network, rows: Dataset) -> Likelihood:
        """The compiled likelihood of `standardized` rows."""

    @abstractmethod
    def functions(self, outputs: Floats, parameters: Floats) -> Floats:
        """Standardised means or class probabilities, from outputs; all (draw, ..., row)."""

    @abstractmethod
    def function_slopes(self, outputs: Floats, parameters: Floats, which: int) -> Floats:
        """The derivatives of one of the `functions` in the outputs, shaped as those are."""

    @abstractmethod
    def latent_moments(self, outputs: Floats, parameters: Floats) -> tuple[Floats, Floats]:
        """Each draw's means and noise variances as (draw, target, row).

        They are on the scale of `standardized` targets, where rows are most alike, and so where
        chains and designs are best compared.
        """

    @abstractmethod
    def to_saved(self) -> Saved: ...

    @classmethod
    @abstractmethod
    def from_saved(cls, saved: Saved) -> Self: ...

    def check_rows(self, rows: Dataset) -> None:
        """Raises unless stored training rows suit it."""
        self.check_takes(rows.fields)

    def standardized(self, rows: Dataset) -> Dataset:
        """With the targets and fields as `core` takes them."""
        return rows

    def log_jacobians(self, rows: Dataset) -> Floats:
        """What each row's log density needs, to be in the user's units as the rows are."""
        return np.zeros(len(rows))

    def is_conjugate(self, rows: Dataset) -> bool:
        """Whether `standardized` rows share one Gaussian noise, so output weights are Gaussian."""
        return False
