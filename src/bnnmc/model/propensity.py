"""A treatment: its own unshrunk effect, and its propensity as a further input.

A shrinking prior would rather let a treatment stand for its confounders than fit them in full.
Given the propensity too, it has no such reason (Hahn, Murray and Carvalho 2020).
"""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.columns import Columns
from bnnmc.data.encoding.encoding import Encoding
from bnnmc.data.encoding.slopes import cell_gradients
from bnnmc.data.stored import Saved, require, stored_floats
from bnnmc.model.layout import InputGroup, Layout, hidden_widths
from bnnmc.model.terms import Term, refuse_values

ROWS_AT_ONCE = 8192
LEAST_CHANCE = 0.1  # of an arm, over its share of all rows: for equal arms, a propensity of 0.05
LEAST_DOSE_TAIL = 0.01


@dataclass(frozen=True, eq=False)
class Treatment(Term):
    """Its inputs are the mean, over the draws of a smaller network, of each arm's chance.

    The first of two arms has none. A dose has no `arms`, and its input is its expected value.
    """

    kind = "treatment"

    column: int
    arms: tuple[float, ...]
    encoding: Encoding | None  # of the confounders, if there are any
    hidden: tuple[int, ...]
    draws: Floats  # (draw, weight)
    centres: Floats  # the arms' shares; or the dose's mean, sd, and the share of that sd left over

    def __post_init__(self) -> None:
        stored_floats(self.centres, (len(self.arms) or 3,), "treatments")
        require(len(self.arms) != 1, "treatments")
        if self.encoding is not None:
            stored_floats(
                self.draws, (max(len(self.draws), 1), self._layout.n_weights), "treatments"
            )

    def __str__(self) -> str:
        return "treatment" + " and its propensity" * (self.encoding is not None)

    @property
    def read_columns(self) -> tuple[int, ...]:
        return (self.column,)

    @property
    def notes(self) -> dict[int, str]:
        return {self.column: str(self)}

    def check_cells(
        self, columns: Columns, cells: Floats, is_used: NDArray[np.bool_] | bool
    ) -> None:
        is_bad = np.isnan(cells[:, self.column]) & is_used
        refuse_values(columns, self.column, is_bad, "a treatment must be known")

    @property
    def _width(self) -> int:
        return len(self.arms) if len(self.arms) > 2 else 1

    @cached_property
    def _layout(self) -> Layout:
        assert self.encoding is not None
        inputs = tuple(InputGroup(each.column, each.width) for each in self.encoding.features)
        shape = hidden_widths(self.hidden), self._width, self._width, "tanh", "float64"
        return Layout(inputs, *shape, has_linear_path=True, n_effects=self.encoding.n_effects)

    def adjusted(self, inputs: InputGroup) -> InputGroup:
        is_own = inputs.column == self.column and inputs.is_main
        return inputs._replace(is_unshrunk=True) if is_own else inputs

    @property
    def input_groups(self) -> tuple[InputGroup, ...]:
        own = InputGroup(self.column, self._width, is_unshrunk=True)
        return (own,) * (self.encoding is not None)

    def _network(self, cells: Floats) -> Network:
        assert self.encoding is not None
        # The other columns would seed the values of missing cells.
        is_read = np.isin(range(cells.shape[1]), [each.column for each in self.encoding.features])
        return self._layout.network(*self.encoding.encode(np.where(is_read, cells, np.nan)))

    def _means(self, outputs: Floats) -> Floats:
        if len(self.arms) > 2:
            return special.softmax(outputs, axis=1)
        return special.expit(outputs) if self.arms else outputs

    def _expected(self, cells: Floats) -> Floats:
        """(row, input), before they are centred."""
        if self.encoding is None:
            return np.tile(self.centres[-self._width :] if self.arms else 0.0, (len(cells), 1))
        chunks = (cells[k : k + ROWS_AT_ONCE] for k in range(0, len(cells), ROWS_AT_ONCE))
        each = (self._means(self._network(own).outputs(self.draws)) for own in chunks)
        # Summed in order, so that the other rows change no digit.
        return np.hstack([sum(own) / len(own) for own in each]).T

    @property
    def _gain(self) -> float:
        """They are not standardised, so that after randomising they are all but constant."""
        return 2.0 if self.arms else 1.0

    def inputs(self, cells: Floats) -> Floats:
        if self.encoding is None:
            return cells[:, :0]
        centres = self.centres[-self._width :] if self.arms else 0
        return self._gain * (self._expected(cells) - centres)

    def cell_gradients(self, cells: Floats, of_inputs: Floats) -> Floats:
        """(draw, row, column), from derivatives in its (draw, input, row) inputs."""
        assert self.encoding is not None
        network, found = self._network(cells), np.zeros((len(of_inputs), *cells.shape))
        means = self._means(network.outputs(self.draws))
        for k in range(self._width):
            slopes = np.broadcast_to(np.eye(self._width)[k, :, None], means.shape)
            slopes = means[:, [k]] * (slopes - means) if self.arms else slopes
            own = network.input_gradients(self.draws, np.ascontiguousarray(slopes))
            jacobian = cell_gradients(self.encoding, cells, own.mean(axis=0, keepdims=True))
            found += self._gain * of_inputs[:, k, :, None] * np.nan_to_num(jacobian)
        return found

    def overlaps(self, cells: Floats, values: Floats) -> NDArray[np.bool_]:
        """Whether rows like each of these got all the values."""
        expected = self._expected(cells)
        if not self.arms:
            centre, sd, left = self.centres
            tails = 2 * special.ndtr(-np.abs((values - centre) / sd - expected) / left)
            return tails.min(axis=1) >= LEAST_DOSE_TAIL
        chances = expected if len(self.arms) > 2 else np.hstack([1 - expected, expected])
        is_usual = chances >= LEAST_CHANCE * self.centres
        return np.all(is_usual @ np.equal.outer(self.arms, values), axis=1)

    def to_saved(self) -> Saved:
        saved = {each.name: getattr(self, each.name) for each in fields(self)}
        return (
            {"kind": self.kind} | saved | {"encoding": self.encoding and self.encoding.to_saved()}
        )

    @classmethod
    def restored(cls, fields: Saved, columns: Columns) -> "Treatment":
        saved = fields["encoding"]
        own: Saved = {"encoding": saved and Encoding.from_saved(saved, columns)}
        return cls(**fields | own)
