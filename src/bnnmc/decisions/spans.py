"""The values that each input may take: the user's `bounds`, or else those of the training rows."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Integral
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import qmc

from bnnmc.data.checks import Floats
from bnnmc.data.columns import Column, Columns
from bnnmc.data.columns.category import unseen
from bnnmc.data.decades import Scale
from bnnmc.data.parsing.times import DAY
from bnnmc.data.unusual import warn_if_far
from bnnmc.decisions.ranges import Range
from bnnmc.estimators.fit import Fit

Bounds: TypeAlias = Mapping[str | int, object] | Sequence[object] | np.ndarray | None

AMOUNTS = ("number", "duration")  # the kinds of column whose 0 is not arbitrary


@dataclass(frozen=True)
class Span:
    """Cells from `low` to `high`: all of them, those a `step` apart, or just the `choices`."""

    low: float
    high: float
    step: float = 0
    choices: Floats | None = None  # sorted
    is_ordered: bool = True  # whether close cells mean similar values
    scale: Scale = field(default_factory=Scale)  # linear or log, for distances and spacing

    @classmethod
    def among(cls, cells: Floats, is_ordered: bool = True) -> "Span":
        choices = np.unique(cells)
        scale = Scale.of(choices) if is_ordered else Scale()
        return cls(choices[0], choices[-1], 0, choices, is_ordered, scale)

    @classmethod
    def of_range(cls, given: Range, usual: Scale) -> "Span":
        """It ends on its last step. The `usual` scale serves unless one is stated."""
        scale = usual if given.log is None else Scale(given.low) if given.log else Scale()
        span = cls(given.low, given.high, given.step or 0, scale=scale)
        if not span.step:
            return span
        last = math.floor((span.high - span.low) / span.step + 1e-9)
        return replace(span, high=float(span._after(np.array(last))))

    def _after(self, n_steps: Floats) -> Floats:
        """Rounded, so that three steps of 0.1 are 0.3."""
        places = (-int(Decimal(repr(float(v))).as_tuple().exponent) for v in (self.low, self.step))
        cells = self.low + n_steps * self.step
        return np.round(cells, max(places)) if self.step % 1 or self.low % 1 else cells

    @property
    def varies(self) -> bool:
        return bool(self.low < self.high)

    @property
    def count(self) -> float:
        if self.choices is not None:
            return len(self.choices)
        if not self.varies:
            return 1
        return round((self.high - self.low) / self.step) + 1 if self.step else math.inf

    @property
    def width(self) -> float:
        """The distance from `low` to `high` on the span's scale."""
        return float(np.ptp(self.scale.positions(np.array([self.low, self.high]))))

    def spread(self, unit: Floats) -> Floats:
        """Map values in [0, 1] to cells, uniformly on the span's scale."""
        if self.scale.is_log and self.choices is None:
            ends = np.array([self.low - self.step / 2, self.high + self.step / 2])
            start, end = self.scale.positions(ends)
            return self.nearest(self.scale.cells(start + unit * (end - start)))
        if self.count == math.inf:
            return np.minimum(self.low + unit * (self.high - self.low), self.high)
        places = np.minimum(np.floor(unit * self.count), self.count - 1)
        if self.choices is None:
            return self._after(places)
        return self.choices[places.astype(int)]

    def values(self) -> Floats:
        """All the cells of a span whose `count` is finite."""
        return self._after(np.arange(self.count)) if self.choices is None else self.choices

    def grid(self, n: int) -> Floats:
        """Up to `n` cells from end to end; or all the choices."""
        cells = self.scale.spaced(self.low, self.high, n) if self.choices is None else self.choices
        return np.unique(self.nearest(cells))

    def nearest(self, cells: Floats) -> Floats:
        if self.choices is not None:
            own, wanted = self.scale.positions(self.choices), self.scale.positions(cells)
            return self.choices[np.searchsorted((own[1:] + own[:-1]) / 2, wanted)]
        if self.step:
            cells = self._after(np.round((cells - self.low) / self.step))
        return np.clip(cells, self.low, self.high)

    def rounded(self, cell: float, decimals: int) -> float:
        value = round(cell, decimals)
        if self.scale.is_log and not self.low <= value <= self.high:  # rounded past an end
            value = round(value + math.copysign(10.0**-decimals, cell - value), decimals)
        return float(self.nearest(np.array(value)))

    def covers(self, cells: Floats) -> NDArray[np.bool_]:
        if np.isnan(self.low):
            return np.ones(len(cells), bool)
        if self.choices is not None:
            return np.isin(cells, self.choices)
        return (self.low <= cells) & (cells <= self.high)


def even_points(n: int, n_axes: int, rng: np.random.Generator) -> Floats:
    """(n, axis) Sobol points in the unit cube. `n` is a power of 2."""
    return qmc.Sobol(n_axes, seed=rng).random(n)


def spread(spans: Sequence[Span], unit: Floats) -> Floats:
    """(row, column) cells, from an axis of the unit cube for each span that varies."""
    cells = np.tile([float(span.low) for span in spans], (len(unit), 1))
    for axis, j in enumerate(varying(spans)):
        cells[:, j] = spans[j].spread(unit[:, axis])
    return cells


def varying(spans: Sequence[Span]) -> list[int]:
    return [j for j, span in enumerate(spans) if span.varies]


def read_bounds(fit: Fit, bounds: Bounds, may_be_new: bool = False) -> list[Span]:
    """With `may_be_new`, they may name categories that the model has not seen."""
    columns, training = fit.model.columns, fit.model.distinct.X
    spans = [training_span(column, own) for column, own in zip(columns, training.T, strict=True)]
    for j, given in by_position(columns, bounds, "bounds").items():
        if given is not None:
            spans[j] = _given_span(columns[j], given, spans[j].step, training[:, j], may_be_new)
    warn_if_far(columns, fit.extremes, np.array([(span.low, span.high) for span in spans]).T)
    return spans


def by_position(columns: Columns, given: Bounds, setting: str) -> dict[int, object]:
    """Key a setting by column position, given a dict by name or position, or a full list."""
    if given is None:
        return {}
    if isinstance(given, Mapping | pd.Series):
        found = {columns.position(name, setting): entry for name, entry in given.items()}
        if len(found) < len(given):
            raise ValueError(f"{setting} gives a column twice, by its name and by its position")
        return found
    is_list = isinstance(given, list | tuple | np.ndarray)
    if not is_list or len(given) != len(columns):
        raise ValueError(
            f"{setting} must be a dict by column, or a list with an entry for each of the "
            f"{len(columns)} columns, not {given!r}"
        )
    return dict(enumerate(given))


def training_span(column: Column, cells: Floats) -> Span:
    seen = cells[~np.isnan(cells)]
    if len(seen) == 0:
        return Span(np.nan, np.nan)
    if column.categories is not None:
        return Span.among(seen, is_ordered=False)
    steps = [1.0] if column.kind == "number" else [DAY, 60.0, 1.0]
    step = next((step for step in steps if not (seen % step).any()), 0)
    return Span(seen.min(), seen.max(), step, scale=scale_of(column, seen))


def scale_of(column: Column, cells: Floats) -> Scale:
    return Scale.of(cells) if column.kind in AMOUNTS else Scale()


def read_values(
    column: Column, values: Collection[object], setting: str, may_be_new: bool = False
) -> Floats:
    """The cells of values that the user gave for one column, with none missing."""
    where, listed = f"{setting}[{column.name!r}]", list(values)
    if column.kind == "unused":
        raise ValueError(f"{where}: the model leaves this column out")
    try:
        cells = column.read(pd.Series(listed, name=column.name, dtype=object).infer_objects())
    except (TypeError, ValueError):
        cells = np.full(1, np.nan)
    if len(cells) == 0 or np.isnan(cells).any():
        kind = {"ordered": "category", "number": "finite number"}.get(column.kind, column.kind)
        raise ValueError(f"{where} must give a {kind} for every value, not {values!r}")
    may_be_new &= column.kind == "category"  # a new level has no place in an order
    if column.categories is not None and cells.max() >= len(column.categories) and not may_be_new:
        raise ValueError(f"{where}: {unseen(listed[cells.argmax()], column.categories)}")
    return cells


def listed_values(given: object) -> list[object]:
    """An entry of `bounds` that is one value or several, as a list."""
    return [given] if isinstance(given, str) or not isinstance(given, Collection) else list(given)


def _given_span(
    column: Column, given: object, step: float, training: Floats, may_be_new: bool
) -> Span:
    has_order = column.categories is None
    if isinstance(given, Range):
        if column.kind != "number":
            raise ValueError(f"bounds[{column.name!r}]: a Range needs a column of numbers")
        return Span.of_range(given, Scale.of_range(given.low, given.high, training))
    if isinstance(given, range) and column.kind == "number" and given:
        low, high = sorted([given[0], given[-1]])
        return Span(low, high, abs(given.step), scale=Scale.of_range(low, high, training))
    if isinstance(given, str) or not isinstance(given, Collection):
        given = [given]
    cells = read_values(column, given, "bounds", may_be_new)
    if not has_order or len(cells) != 2 or isinstance(given, set | frozenset):
        return Span.among(cells, has_order)
    low, high = cells.tolist()
    if low > high or math.isinf(high - low):
        raise ValueError(f"bounds[{column.name!r}] must be (low, high), not {given!r}")
    is_exact = column.kind != "number" or all(isinstance(end, Integral) for end in given)
    keeps_step = is_exact and step and not (cells % step).any()
    scale = Scale.of_range(low, high, training) if column.kind in AMOUNTS else Scale()
    return Span(low, high, step if keeps_step else 0, scale=scale)
