"""Inputs that follow a distribution: one of scipy's, or a chance for each of some values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bnnmc.data.checks import Floats, as_numbers, joined, warn_of_data
from bnnmc.data.columns import Column
from bnnmc.data.unusual import far_cells
from bnnmc.decisions.spans import Span, listed_values, read_values
from bnnmc.estimators.fit import Fit

EDGE = 1e-10  # each tail ends at this probability, so that every value is finite
# There is a warning if a tail of this probability lies this many training ranges beyond the data.
FAR_TAIL, FAR = 1e-3, 0.25


@dataclass(frozen=True, kw_only=True)
class Distribution(Span):
    """A span that is not covered evenly."""

    quantiles: Callable[[Floats], Floats]

    @classmethod
    def weighted(cls, cells: Floats, weights: Floats) -> "Distribution":
        choices, which = np.unique(cells[weights > 0], return_inverse=True)
        ends = np.cumsum(np.bincount(which, weights[weights > 0]))[:-1] / weights.sum()
        return cls(
            choices[0],
            choices[-1],
            choices=choices,
            quantiles=lambda unit: choices[np.searchsorted(ends, unit, side="right")],
        )

    def spread(self, unit: Floats) -> Floats:
        return self.quantiles(np.clip(unit, EDGE, 1 - EDGE))


def is_distribution(entry: object) -> bool:
    """Whether it is meant as one, though it may not be one that will do."""
    return isinstance(entry, Mapping) or any(hasattr(entry, n) for n in ("ppf", "icdf", "rvs"))


def read_distribution(column: Column, entry: object, setting: str) -> Distribution:
    where = f"{setting}[{column.name!r}]"
    if isinstance(entry, Mapping):
        cells = read_values(column, list(entry), setting)
        chances = as_numbers(f"the chances in {where}", list(entry.values()))
        if chances.ndim > 1 or (chances < 0).any() or not chances.any():
            raise ValueError(f"{where} must give each value a chance of 0 or more, not {entry!r}")
        return Distribution.weighted(cells, chances)
    if column.kind == "unused":
        raise ValueError(f"{where}: the model leaves this column out")
    if column.kind != "number" and column.categories is None:
        raise ValueError(
            f"{where} is a distribution of numbers, but the column holds {column.kind}s: give a "
            "range, a list of values, or a dict of their chances"
        )
    quantiles = _quantile_function(entry, where)
    if column.categories is not None:
        quantiles = partial(_levels, quantiles, column, setting)
    ends = quantiles(np.array([EDGE, 0.5, 1 - EDGE]))
    return Distribution(ends.min(), ends.max(), quantiles=quantiles)


def read_sample(column: Column, entry: object, setting: str) -> Distribution:
    """One value, or several that are equally likely. A repeated one counts each time."""
    cells = read_values(column, listed_values(entry), setting)
    return Distribution.weighted(cells, np.ones(len(cells)))


def _quantile_function(entry: object, where: str) -> Callable[[Floats], Floats]:
    """scipy's frozen distributions call it `ppf`, and its newer ones `icdf`."""
    function: Any = getattr(entry, "ppf", None) or getattr(entry, "icdf", None)
    try:
        ends = np.array([function(level) for level in (EDGE, 1 - EDGE)], float)
    except (TypeError, ValueError):
        ends = np.zeros(0)
    if ends.shape != (2,) or not np.isfinite(ends).all():
        raise ValueError(
            f"{where} must be the distribution of one number, with valid parameters, such as "
            "scipy.stats.norm(5, 1)"
        )
    return lambda unit: np.asarray(function(unit), float)


def _levels(
    quantiles: Callable[[Floats], Floats], column: Column, setting: str, unit: Floats
) -> Floats:
    """The cells of a discrete distribution's values, for categories that are numbers."""
    values, which = np.unique(quantiles(unit), return_inverse=True)
    labels = [int(value) if value.is_integer() else value for value in values.tolist()]
    return read_values(column, labels, setting)[which]


def warn_of_far_tails(fit: Fit, spans: Mapping[int, Span]) -> None:
    columns = fit.model.columns
    ends = np.full((2, len(columns)), np.nan)
    for j, span in spans.items():
        if isinstance(span, Distribution):
            ends[:, j] = span.spread(np.array([FAR_TAIL, 1 - FAR_TAIL]))
    is_far = far_cells(columns, fit.extremes, fit.model.extrapolated(ends), FAR)
    found = [
        f"column {columns[j].name!r} takes {' to '.join(dict.fromkeys(columns[j].words(own)))}, "
        f"but training saw {columns[j].describe(fit.extremes[:, j])}"
        for j, own in enumerate(ends.T)
        if is_far[:, j].any()
    ]
    if found:
        warn_of_data(
            f"Over {FAR_TAIL:.1%} of an input's distribution is far outside the range of the "
            f"training data, where predictions are extrapolations: {joined(found)}"
        )
