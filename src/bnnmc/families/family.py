"""What the rest of the package may ask of a kind of observation."""

from abc import ABC, abstractmethod
from typing import ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows
from bnnmc.data.scaling import Scaling
from bnnmc.data.stored import Saved
from bnnmc.families.covariance import CovariancePrior
from bnnmc.network.priors import Prior

FAMILIES: dict[str, type["Family"]] = {}


class Family(ABC):
    """How targets follow from a network's outputs, fitted to the units of one table.

    Its parameters are the last values of a state. The defaults here suit a family that has none.
    """

    kind: ClassVar[str]  # its name in a model file
    targets: Scaling  # from `functions` to the user's units
    noise: CovariancePrior | None = None
    # Whether the outputs that describe the noise start small, so that the means are fitted first.
    starts_quiet: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            FAMILIES[cls.kind] = cls

    @property
    @abstractmethod
    def n_targets(self) -> int:
        """The outputs that locate the targets."""

    @property
    def n_outputs(self) -> int:
        return self.n_targets

    @property
    def outputs_are_means(self) -> bool:
        """Whether the first outputs are what they are in the paper: means, or else logits."""
        return True

    @abstractmethod
    def core(self, network: Network, rows: Rows) -> Likelihood:
        """The compiled likelihood of standardised rows."""

    @abstractmethod
    def functions(self, outputs: Floats, parameters: Floats) -> Floats:
        """Standardised means or class probabilities, from outputs; all (draw, ..., row)."""

    @abstractmethod
    def function_slopes(self, outputs: Floats, parameters: Floats, which: int) -> Floats:
        """The derivatives of one of the `functions` in the outputs, shaped as those are."""

    @abstractmethod
    def to_saved(self) -> Saved: ...

    @classmethod
    @abstractmethod
    def from_saved(cls, saved: Saved, rows: Rows) -> Self:
        """Raises unless it is sound, and suits these training rows."""

    def standardized(self, rows: Rows) -> Rows:
        """With the targets as `core` takes them."""
        return rows

    def log_jacobians(self, rows: Rows) -> Floats:
        """What each row's log density needs, to be in the user's units as the rows are."""
        return np.zeros(len(rows))

    def log_jacobian(self, rows: Rows) -> float:
        """Their weighted sum."""
        return float((rows.weights * self.log_jacobians(rows)).sum())

    def is_conjugate(self, rows: Rows) -> bool:
        """Whether every row has the same Gaussian noise, so that the output layer is Gaussian."""
        return False

    @property
    def free(self) -> NDArray[np.bool_]:
        """Which parameters are inferred."""
        return np.zeros(0, dtype=bool) if self.noise is None else self.noise.free

    def start(self) -> Floats:
        return np.zeros(0) if self.noise is None else self.noise.start()

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        """(n, parameter) from the prior."""
        return np.zeros((n, 0)) if self.noise is None else self.noise.draw(rng, n)

    def ranges(self, rows: Rows) -> Floats:
        """(parameter, 2): the ends of a grid's axes."""
        return np.zeros((0, 2)) if self.noise is None else self.noise.ranges(rows.y)

    def unpack(self, parameters: Floats) -> Floats:
        """(draw, parameter) values of states, in the form that the other methods take."""
        return parameters

    def named_draws(self, values: Floats, outputs: Floats, shares: Floats) -> dict[str, Floats]:
        """For `posterior_.draws`, from (draw, parameter) values, and rows' outputs and shares."""
        return {}


class Observations(Protocol):
    """A user's choice of family, before it has met the data."""

    def _family(self, rows: Rows, standardize: bool, prior: Prior) -> Family:
        """Raises at targets that it cannot describe."""
