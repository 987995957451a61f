"""The shape of a network, and where each weight lies in the flat vector that samplers move."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_count

MAX_WEIGHTS = 5_000_000
MAX_UNITS = 4096


def default_hidden(n_rows: int) -> tuple[int, ...]:
    """Depth pays once there are rows to support it. One layer samples better when noise is tiny."""
    return (50,) if n_rows < 800 else (16, 16) if n_rows < 2000 else (32, 32)


def hidden_widths(hidden: Any) -> tuple[int, ...]:
    """One width, or several, as a width for each layer."""
    widths = hidden if isinstance(hidden, list | tuple) or np.ndim(hidden) == 1 else [hidden]
    if len(widths) == 0:
        raise ValueError("hidden must give at least one layer")
    return tuple(check_count("hidden", width, maximum=MAX_UNITS) for width in widths)


@dataclass(frozen=True)
class Architecture:
    widths: tuple[int, ...]  # from the inputs to the outputs
    activation: str
    dtype: str

    def __post_init__(self) -> None:
        if self.n_weights > MAX_WEIGHTS:
            raise ValueError(
                f"the network would have {self.n_weights:,} weights and the limit is "
                f"{MAX_WEIGHTS:,}: use fewer hidden units or inputs"
            )

    @property
    def n_weights(self) -> int:
        return sum((n_in + 1) * n_out for n_in, n_out in pairwise(self.widths))

    @property
    def hidden(self) -> tuple[int, ...]:
        return self.widths[1:-1]

    def layers(self, states: NDArray[Any]) -> list[NDArray[Any]]:
        """Each layer of (..., value) states as (..., n_in + 1, n_out), with the biases last."""
        found, start = [], 0
        for n_in, n_out in pairwise(self.widths):
            end = start + (n_in + 1) * n_out
            found.append(states[..., start:end].reshape(*states.shape[:-1], n_in + 1, n_out))
            start = end
        return found

    def layer_indices(self) -> list[NDArray[np.int64]]:
        return self.layers(np.arange(self.n_weights))

    def network(self, X: Floats) -> Network:
        return Network(self.widths, self.activation, self.dtype, X)
