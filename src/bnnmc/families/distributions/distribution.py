"""The interface of a distribution: the latent values, given the network's outputs."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Kind
from bnnmc.data.stored import Saved
from bnnmc.families.components import Components
from bnnmc.families.family import Parameters


class Distribution(ABC):
    """Its `str` names it for `outcome_`. The defaults suit targets that are independent."""

    kind: ClassVar[str]  # its name in a model file

    @property
    @abstractmethod
    def parameters(self) -> Parameters: ...

    @property
    def outputs_each(self) -> int:
        """The network's outputs for each target. The first is its location."""
        return 1

    @property
    def is_centred(self) -> bool:
        """Whether that location is the latent mean."""
        return True

    @property
    def is_correlated(self) -> bool:
        """If so, its unpacked parameters are scale matrices, and it has one component."""
        return False

    @abstractmethod
    def refusal(self, kind: Kind) -> str | None:
        """Why it does not take row fields of this kind, or None if it does."""

    @abstractmethod
    def core(self, network: Network, latent: Dataset) -> Likelihood:
        """The compiled likelihood of `latent_rows`."""

    def is_conjugate(self, latent: Dataset) -> bool:
        return False

    @abstractmethod
    def components(self, outputs: Floats, parameters: Floats, target: int) -> Components:
        """From (draw, output, row) outputs, and unpacked parameters."""

    @abstractmethod
    def to_saved(self) -> Saved: ...

    @classmethod
    @abstractmethod
    def from_saved(cls, saved: Saved, n_targets: int) -> Self: ...
