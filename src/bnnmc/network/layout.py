"""Which blocks of weights a network has, and where each lies in the vector that samplers move."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.network.perceptron import ACTIVATIONS, Network
from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_choice, check_count

MAX_WEIGHTS = 5_000_000
MAX_UNITS = 4096

Number = TypeVar("Number", np.float64, np.intp)


def default_hidden(n_rows: int) -> tuple[int, ...]:
    """Depth pays once there are rows to support it. One layer samples better when noise is tiny."""
    return (50,) if n_rows < 800 else (16, 16) if n_rows < 2000 else (32, 32)


def hidden_widths(hidden: Any) -> tuple[int, ...]:
    """One width, or several, as a width for each layer."""
    widths = hidden if isinstance(hidden, list | tuple) or np.ndim(hidden) == 1 else [hidden]
    if len(widths) == 0:
        raise ValueError("hidden must give at least one layer")
    return tuple(check_count("hidden", width, maximum=MAX_UNITS) for width in widths)


class Matrix(NamedTuple):
    """A layer's weights: a row for each unit below and one of biases, a column for each above."""

    first: int
    n_rows: int
    n_columns: int

    def of(self, states: NDArray[Number]) -> NDArray[Number]:
        """A view of (..., value) states as (..., row, column)."""
        values = states[..., self.first : self.first + self.n_rows * self.n_columns]
        return values.reshape(*states.shape[:-1], self.n_rows, self.n_columns)


class Block(NamedTuple):
    """Evenly spaced weights that every prior and constraint treats alike."""

    role: str  # as in Constraint.group
    depth: int
    which: int  # the input column or the output, where the role has them
    weights: NDArray[np.intp]
    describes_noise: bool = False  # it leads to an output that is no target's mean

    @property
    def is_output(self) -> bool:
        return self.role in ("output", "output_bias")


@dataclass(frozen=True)
class Layout:
    """The layers' weights lie one after another, from the inputs to the outputs."""

    source: tuple[int, ...]  # the user's column that each input comes from
    hidden: tuple[int, ...]
    n_targets: int  # the first outputs; any others describe the noise
    n_outputs: int
    activation: str
    dtype: str

    def __post_init__(self) -> None:
        check_choice("activation", self.activation, ACTIVATIONS)
        if self.n_weights > MAX_WEIGHTS:
            raise ValueError(
                f"the network would have {self.n_weights:,} weights and the limit is "
                f"{MAX_WEIGHTS:,}: use fewer hidden units or inputs"
            )

    @property
    def widths(self) -> tuple[int, ...]:
        return len(self.source), *self.hidden, self.n_outputs

    @cached_property
    def matrices(self) -> list[Matrix]:
        found, first = [], 0
        for n_in, n_out in pairwise(self.widths):
            found.append(Matrix(first, n_in + 1, n_out))
            first += (n_in + 1) * n_out
        return found

    @property
    def n_weights(self) -> int:
        first, n_rows, n_columns = self.matrices[-1]
        return first + n_rows * n_columns

    def layers(self, states: NDArray[Number]) -> list[NDArray[Number]]:
        """Each layer of (..., value) states as (..., n_in + 1, n_out), with the biases last."""
        return [matrix.of(states) for matrix in self.matrices]

    def layer_indices(self) -> list[NDArray[np.intp]]:
        return self.layers(np.arange(self.n_weights))

    def blocks(self) -> Iterator[Block]:
        *hidden, output = self.layer_indices()
        columns, starts = np.unique(self.source, return_index=True)
        for column, rows in zip(columns, np.split(hidden[0][:-1], starts[1:]), strict=True):
            yield Block("input", 0, int(column), rows.ravel())
        for depth, layer in enumerate(hidden):
            if depth:
                yield Block("hidden", depth, 0, layer[:-1].ravel())
            yield Block("bias", depth, 0, layer[-1])
        for k in range(self.n_outputs):
            yield Block("output", len(hidden), k, output[:-1, k], k >= self.n_targets)
            yield Block("output_bias", len(hidden), k, output[-1:, k], k >= self.n_targets)

    def named(self, weights: Floats) -> dict[str, Floats]:
        """Each layer's weights and biases, from (..., weight)."""
        *hidden, output = self.layers(weights)
        n = self.n_targets
        layers = {f"hidden{depth + 1 if depth else ''}": a for depth, a in enumerate(hidden)}
        layers |= {"output": output[..., :n], "log_sd": output[..., n:]}
        return {
            f"{name}_{kind}": layer[..., rows, :]
            for name, layer in layers.items()
            for kind, rows in (("weights", slice(-1)), ("biases", -1))
            if layer.size
        }

    def network(self, inputs: Floats) -> Network:
        return Network(self, inputs)

    def __str__(self) -> str:
        return f"a {'-'.join(map(str, self.widths))} {self.activation} network"
