"""The terms whose sum gives a model's outputs."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnmc.data.checks import Floats, refuse_cells
from bnnmc.data.columns import Columns
from bnnmc.data.dataset import Dataset
from bnnmc.data.encoding.encoding import Encoding
from bnnmc.data.fields import Fields
from bnnmc.data.settings import check_dtype
from bnnmc.data.stored import Saved, require
from bnnmc.families.family import Family
from bnnmc.model.layout import InputGroup, Layout, hidden_widths

TERMS: dict[str, type["Term"]] = {}


@dataclass(frozen=True, eq=False)
class Term:
    """It has weights, which it asks the `Layout` for; or known values in each row; or sampled ones.

    Its `str` names it in a plan.
    """

    kind: ClassVar[str]  # its name in a model file

    def __init_subclass__(cls) -> None:
        TERMS[cls.kind] = cls

    def layout_settings(self) -> dict[str, Any]:
        return {}

    @property
    def read_columns(self) -> tuple[int, ...]:
        """Those that it reads itself."""
        return ()

    @property
    def roles(self) -> dict[int, str]:
        """Those of them that are no inputs, and what each is to it."""
        return {}

    @property
    def notes(self) -> dict[int, str]:
        """Any further words on a column, for `inputs_`."""
        return {}

    def check_cells(
        self, columns: Columns, cells: Floats, is_used: NDArray[np.bool_] | bool
    ) -> None:
        """Raises at a used row for which it has no value."""

    def check_rows(self, columns: Columns, rows: Dataset) -> None:
        """The same for rows to fit, with their targets."""
        self.check_cells(columns, rows.X, rows.is_informative)

    def adjusted(self, inputs: InputGroup) -> InputGroup:
        """A feature's inputs, with any change to their prior."""
        return inputs

    @property
    def input_groups(self) -> tuple[InputGroup, ...]:
        """Of its own `inputs`."""
        return ()

    def inputs(self, cells: Floats) -> Floats:
        """(row, input): any that it adds after the encoding's."""
        return cells[:, :0]

    def offsets(self, cells: Floats) -> Floats | None:
        """(row, target): known values that add to the outputs."""
        return None

    def known_outputs(self, cells: Floats) -> Floats:
        """(row, output): any that the family finds after the network's."""
        return cells[:, :0]

    def column_slopes(self, cells: Floats, slopes: Floats) -> dict[int, Floats]:
        """(draw, row) derivatives in its columns, from those in all (draw, output, row) outputs."""
        return {}

    def fields(self, cells: Floats) -> Fields:
        """Any row fields that its columns stand for."""
        return {}

    def to_saved(self) -> Saved:
        return {"kind": self.kind} | asdict(self)

    @classmethod
    def restored(cls, fields: Saved, columns: Columns) -> "Term":
        return cls(**fields)

    @staticmethod
    def from_saved(saved: Saved, columns: Columns) -> "Term":
        term = TERMS[saved["kind"]].restored(
            {k: v for k, v in saved.items() if k != "kind"}, columns
        )
        require(all(type(j) is int and 0 <= j < len(columns) for j in term.read_columns), "terms")
        return term


@dataclass(frozen=True)
class Perceptron(Term):
    """The paper's equation 2, on the encoded inputs."""

    kind = "network"

    hidden: tuple[int, ...]
    activation: str

    def __str__(self) -> str:
        return "network"

    def layout_settings(self) -> dict[str, Any]:
        return {"hidden": hidden_widths(self.hidden), "activation": self.activation}


@dataclass(frozen=True)
class LinearPath(Term):
    """A linear regression on the same inputs."""

    kind = "linear"

    def __str__(self) -> str:
        return "linear path"

    def layout_settings(self) -> dict[str, Any]:
        return {"has_linear_path": True}


@dataclass(frozen=True)
class Bends(Term):
    """Changes of the units' slopes beyond the training range: see extrapolation.py."""

    kind = "bends"

    lines: tuple[int, ...]  # among the encoded inputs
    lows: tuple[float, ...]
    highs: tuple[float, ...]
    rough: tuple[int, ...]  # the inputs that are steps or ramps
    amplitude: float  # the sd of a change, over that of the slopes themselves

    def __post_init__(self) -> None:
        numbers = np.array([self.lines, self.lows, self.highs, [self.amplitude] * len(self.lines)])
        are_indices = all(type(k) is int for k in (*self.lines, *self.rough))
        require(np.isfinite(numbers).all() and are_indices, "bends")

    def __str__(self) -> str:
        return "bends beyond the data"

    def distances(self, inputs: Floats) -> Floats:
        """(row, end): how far each row lies below each low, and then above each high."""
        own = inputs[:, self.lines]
        return np.maximum(np.hstack([self.lows - own, own - self.highs]), 0)


def refuse_values(columns: Columns, column: int, is_bad: NDArray[np.bool_], problem: str) -> None:
    """Raises at the first bad row of one column."""
    if is_bad.any():
        bad = np.outer(is_bad, np.arange(len(columns)) == column)
        refuse_cells("X", bad, problem, pd.DataFrame(columns=columns.names))


def without_roles(cells: Floats, terms: Iterable[Term]) -> Floats:
    """With NaN in the columns that are no inputs, since a term reads them itself."""
    if roles := [column for term in terms for column in term.roles]:
        cells = cells.copy()
        cells[:, roles] = np.nan
    return cells


def with_fields(rows: Dataset, terms: Iterable[Term]) -> Dataset:
    """With the row fields that the terms' columns stand for, unless the rows have their own."""
    found = {name: values for term in terms for name, values in term.fields(rows.X).items()}
    return replace(rows, fields={**found, **rows.fields}) if found else rows


def is_idle(encoding: Encoding, terms: Iterable[Term]) -> bool:
    """Whether the other terms leave the network nothing to learn but a level and a trend."""
    first, *others = encoding.features
    main = InputGroup(first.column, is_main=True)
    return not others and (
        first.kind == "constant" or any(t.adjusted(main).factor < 1 for t in terms)
    )


def lay_out(terms: Sequence[Term], encoding: Encoding, family: Family, dtype: str) -> Layout:
    inputs, seen = [], set()
    for feature in encoding.features:
        group = InputGroup(feature.column, feature.width, feature.sign, feature.column not in seen)
        seen.add(feature.column)
        for term in terms:
            group = term.adjusted(group)
        inputs.append(group)
    return Layout(
        inputs=(*inputs, *(group for term in terms for group in term.input_groups)),
        n_targets=family.n_targets,
        n_outputs=family.n_outputs,
        dtype=check_dtype(dtype),
        n_effects=encoding.n_effects,
        n_missing=encoding.n_missing,
        **{name: value for term in terms for name, value in term.layout_settings().items()},
    )
