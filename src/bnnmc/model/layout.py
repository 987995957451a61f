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
from bnnmc.data.encoding.lookups import Lookups
from bnnmc.data.settings import check_choice, check_count

MAX_WEIGHTS = 5_000_000
MAX_UNITS = 4096

Number = TypeVar("Number", np.float64, np.intp)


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

    @property
    def end(self) -> int:
        return self.first + self.n_rows * self.n_columns

    def of(self, states: NDArray[Number]) -> NDArray[Number]:
        """A view of (..., value) states as (..., row, column)."""
        values = states[..., self.first : self.end]
        return values.reshape(*states.shape[:-1], self.n_rows, self.n_columns)


class InputGroup(NamedTuple):
    """Adjacent inputs that come from one column and share a scale."""

    column: int
    width: int = 1
    sign: int = 0  # of their effect, if that is monotone
    is_main: bool = False  # its column's first group
    factor: float = 1.0  # on the scale of their weights into the hidden units
    linear_factor: float = 1.0  # and on the linear path
    is_unshrunk: bool = False  # on the linear path


class Block(NamedTuple):
    """Evenly spaced weights that every prior and constraint treats alike."""

    # As in Constraint.group; or "feature" (from a column's further inputs), "linear" (from the
    # inputs straight to the outputs), "unshrunk" (the same for a treatment) or "lookup"
    # (categories' effects and missing cells).
    role: str
    depth: int
    which: int  # the column, the group of inputs or the output, where the role has them
    weights: NDArray[np.intp]
    describes_noise: bool = False  # it leads to an output that is no target's mean
    sign: int = 0  # that a monotone input needs of them
    column: int | None = None  # that they come from, in the first layer
    factor: float = 1.0  # on their inferred scale

    @property
    def is_output(self) -> bool:
        return self.role in ("output", "output_bias")


@dataclass(frozen=True)
class Layout:
    """In order: the first layer, the linear path, the other hidden layers, the looked-up values
    and the output layer. The metric's dense blocks lead, and what may be integrated out is last.
    """

    inputs: tuple[InputGroup, ...]
    hidden: tuple[int, ...]
    n_targets: int  # the first outputs; any others describe the noise
    n_outputs: int
    activation: str
    dtype: str
    has_linear_path: bool = False
    n_effects: int = 0
    n_missing: int = 0

    def __post_init__(self) -> None:
        check_choice("activation", self.activation, ACTIVATIONS)
        if self.n_weights > MAX_WEIGHTS:
            raise ValueError(
                f"the network would have {self.n_weights:,} weights and the limit is "
                f"{MAX_WEIGHTS:,}: use fewer hidden units or inputs"
            )

    @cached_property
    def widths(self) -> tuple[int, ...]:
        return sum(group.width for group in self.inputs), *self.hidden, self.n_outputs

    @property
    def linear_path(self) -> Matrix:
        """It has no biases, and no columns if there is no such path."""
        n_inputs, n_units = self.widths[:2]
        return Matrix((n_inputs + 1) * n_units, n_inputs, self.n_targets * self.has_linear_path)

    @cached_property
    def matrices(self) -> list[Matrix]:
        """Of the layers."""
        found, first = [Matrix(0, self.widths[0] + 1, self.widths[1])], self.linear_path.end
        for n_in, n_out in pairwise(self.widths[1:]):
            if len(found) == len(self.hidden):
                first += self.n_effects + self.n_missing
            found.append(Matrix(first, n_in + 1, n_out))
            first = found[-1].end
        return found

    @property
    def missing_cells(self) -> range:
        return range(self.matrices[-1].first - self.n_missing, self.matrices[-1].first)

    @property
    def effects(self) -> range:
        return range(self.missing_cells.start - self.n_effects, self.missing_cells.start)

    @property
    def n_weights(self) -> int:
        return self.matrices[-1].end

    @property
    def n_products(self) -> int:
        """The weights that every row is multiplied by."""
        return self.n_weights - self.n_effects - self.n_missing

    @property
    def is_monotone(self) -> bool:
        return any(group.sign for group in self.inputs)

    def fan_in(self, depth: int) -> int:
        """The terms of unit size that a unit sums. Beside a linear path, each group is one."""
        return len(self.inputs) if depth == 0 and self.has_linear_path else self.widths[depth]

    def layers(self, states: NDArray[Number]) -> list[NDArray[Number]]:
        """Each layer of (..., value) states as (..., n_in + 1, n_out), with the biases last."""
        return [matrix.of(states) for matrix in self.matrices]

    def layer_indices(self) -> list[NDArray[np.intp]]:
        return self.layers(np.arange(self.n_weights))

    def blocks(self) -> Iterator[Block]:
        """An input is monotone if its own weights have one sign, and all later are positive."""
        indices, onward = np.arange(self.n_weights), int(self.is_monotone)
        *hidden, output = self.layers(indices)
        cuts = np.cumsum([group.width for group in self.inputs])
        for k, (group, rows) in enumerate(
            zip(self.inputs, np.split(hidden[0], cuts), strict=False)
        ):
            role, which = ("input", group.column) if group.is_main else ("feature", k)
            yield Block(role, 0, which, rows.ravel(), False, group.sign, group.column, group.factor)
        for depth, layer in enumerate(hidden):
            if depth:
                yield Block("hidden", depth, 0, layer[:-1].ravel(), sign=onward)
            yield Block("bias", depth, 0, layer[-1])
        if self.has_linear_path:
            paths = zip(self.inputs, np.split(self.linear_path.of(indices), cuts), strict=False)
            for k, (group, rows) in enumerate(paths):
                yield Block(
                    "unshrunk" if group.is_unshrunk else "linear",
                    0,
                    k,
                    rows.ravel(),
                    sign=group.sign,
                    factor=group.linear_factor,
                )
        if len(looked_up := indices[self.effects.start : self.missing_cells.stop]):
            yield Block("lookup", 0, 0, looked_up)
        for k in range(self.n_outputs):
            of_noise = k >= self.n_targets
            yield Block("output", len(hidden), k, output[:-1, k], of_noise, onward * (not of_noise))
            yield Block("output_bias", len(hidden), k, output[-1:, k], of_noise)

    def network(
        self, inputs: Floats, lookups: Lookups | None = None, offsets: Floats | None = None
    ) -> Network:
        if lookups is not None:
            shifts = np.where(lookups.indices < 0, 0, self.effects.start)
            lookups = lookups._replace(indices=lookups.indices + shifts)
        return Network(self, inputs, lookups, offsets)

    def __str__(self) -> str:
        return f"a {'-'.join(map(str, self.widths))} {self.activation} network"
