"""The terms whose sum gives a model's outputs."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnmc.data.checks import Floats, refuse_cells
from bnnmc.data.columns import Columns
from bnnmc.data.encoding.encoding import Encoding
from bnnmc.data.settings import check_dtype
from bnnmc.data.stored import Saved, require
from bnnmc.families.family import Family
from bnnmc.model.layout import InputGroup, Layout, hidden_widths

TERMS: dict[str, type["Term"]] = {}


@dataclass(frozen=True)
class Term:
    """It has weights, which it asks the `Layout` for, or else known values in each row.

    Its `str` names it in a plan.
    """

    kind: ClassVar[str]  # its name in a model file

    def __init_subclass__(cls) -> None:
        TERMS[cls.kind] = cls

    def layout_settings(self) -> dict[str, Any]:
        return {}

    @property
    def roles(self) -> dict[int, str]:
        """The columns that it reads itself, which are then no inputs, and what each is to it."""
        return {}

    def check_cells(
        self, columns: Columns, cells: Floats, is_used: NDArray[np.bool_] | bool
    ) -> None:
        """Raises at a used row for which it has no value."""

    def offsets(self, cells: Floats) -> Floats | None:
        """(row, target): known values that add to the outputs."""
        return None

    def offset_slopes(self, cells: Floats) -> dict[int, Floats]:
        """Their derivatives in each of its columns."""
        return {}

    def to_saved(self) -> Saved:
        return {"kind": self.kind} | asdict(self)

    @staticmethod
    def from_saved(saved: Saved) -> "Term":
        return TERMS[saved["kind"]](**{k: v for k, v in saved.items() if k != "kind"})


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


@dataclass(frozen=True)
class Exposure(Term):
    """An offset on a log mean: the log of one column, plus each target's log overall rate."""

    kind = "exposure"

    column: int
    log_rates: tuple[float, ...]

    def __post_init__(self) -> None:
        require(isinstance(self.column, int) and np.isfinite(self.log_rates).all(), "exposure")

    def __str__(self) -> str:
        return "log exposure"

    @property
    def roles(self) -> dict[int, str]:
        return {self.column: "exposure"}

    def check_cells(
        self, columns: Columns, cells: Floats, is_used: NDArray[np.bool_] | bool
    ) -> None:
        column, own = columns[self.column], cells[:, self.column]
        if column.kind not in ("number", "duration"):
            raise ValueError(
                f"the exposure must be numbers or durations, but column {column.name!r} was read "
                f"as {column.kind}: {column.describe(own)}"
            )
        if (is_bad := ~(own > 0) & is_used).any():
            bad = np.outer(is_bad, np.arange(len(columns)) == self.column)
            names = pd.DataFrame(columns=columns.names)
            refuse_cells("X", bad, "an exposure must be known, and above 0", names)

    def offsets(self, cells: Floats) -> Floats:
        return np.log(cells[:, [self.column]]) + self.log_rates

    def offset_slopes(self, cells: Floats) -> dict[int, Floats]:
        return {self.column: 1 / cells[:, self.column]}


def without_roles(cells: Floats, terms: Iterable[Term]) -> Floats:
    """With NaN in the columns that are no inputs, since a term reads them itself."""
    if roles := [column for term in terms for column in term.roles]:
        cells = cells.copy()
        cells[:, roles] = np.nan
    return cells


def lay_out(terms: Iterable[Term], encoding: Encoding, family: Family, dtype: str) -> Layout:
    return Layout(
        inputs=tuple(InputGroup(each.column, each.width, each.sign) for each in encoding.features),
        n_targets=family.n_targets,
        n_outputs=family.n_outputs,
        dtype=check_dtype(dtype),
        n_effects=encoding.n_effects,
        n_missing=encoding.n_missing,
        **{name: value for term in terms for name, value in term.layout_settings().items()},
    )
