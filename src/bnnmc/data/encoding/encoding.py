"""A table's encoding: all its features, their scaling, and what stands in for missing cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.columns import Columns
from bnnmc.data.encoding.features import Embedding, Feature, Value
from bnnmc.data.encoding.imputation import Imputation
from bnnmc.data.encoding.lookups import Indices, Lookups, made_up
from bnnmc.data.scaling import Scaling
from bnnmc.data.settings import check_count
from bnnmc.data.stored import Saved, require

MAX_VALUES = 5 * 10**8


@dataclass(frozen=True)
class Encoding:
    """The inputs are each column's main feature, in the columns' order, and then the others."""

    n_levels: NDArray[np.intp]  # of each column; 0 if it has none
    features: list[Feature]
    scaling: Scaling
    imputation: Imputation
    filled: list[int]  # columns whose missing cells are set to their means, and not sampled
    n_missing: int  # the values that are sampled for missing cells

    @cached_property
    def spans(self) -> list[Indices]:
        """Each feature's inputs."""
        ends = accumulate((feature.width for feature in self.features), initial=0)
        return [np.arange(*pair) for pair in pairwise(ends)]

    @cached_property
    def _ranks(self) -> list[tuple[Feature, Indices]]:
        pairs = zip(self.features, self.spans, strict=True)
        return [
            (f, lines) for f, lines in pairs if isinstance(f, Value) and self.n_levels[f.column]
        ]

    @property
    def n_effects(self) -> int:
        return sum(feature.n_effects for feature in self.features)

    def encode(
        self, cells: Floats, training: bool = False, treatments: Sequence[int] = ()
    ) -> tuple[Floats, Lookups | None]:
        """The inputs' means, and the random terms added to them.

        Missing cells of `training` rows are parameters that the chains sample. Those of new rows
        do not depend on `treatments`, so that setting one changes nothing else.
        """
        inputs = self.scaling.standardize(raw_inputs(self.features, cells))
        for feature, lines in self._ranks:  # an unseen level's code is not a rank
            inputs[cells[:, feature.column] >= self.n_levels[feature.column], lines[0]] = np.nan
        held = [] if training else list(treatments)
        unknown, parts = np.isnan(inputs), self._effects(cells, held)
        if unknown.any():
            rows = np.flatnonzero(unknown.any(axis=1))
            clues = np.where(np.isin(self.input_columns, held), np.nan, inputs[rows])
            means, sds = self.imputation.conditional(clues)
            inputs[rows] = np.where(unknown[rows], means, inputs[rows])
            parts += self._unseen_levels(cells, inputs)
            keys = None if training else self._row_keys(cells[rows], held)
            parts += self._missing_cells(cells[rows], rows, unknown[rows], sds, keys)
        return inputs, Lookups.joined(parts)

    def _effects(self, cells: Floats, held: list[int]) -> list[Lookups]:
        parts, first = [], 0
        for feature, lines in zip(self.features, self.spans, strict=True):
            if isinstance(feature, Embedding):
                own = cells[:, [feature.column]]
                levels = feature.levels(own)
                starts = first + np.nan_to_num(levels).astype(np.int64) * len(lines)
                indices = starts + np.arange(len(lines))
                if np.isnan(levels).any():  # rows share an unseen level, but not a missing cell
                    by_row = made_up(self._row_keys(cells, held), lines)
                    new = np.where(np.isnan(own), by_row, made_up(own, lines))
                    indices = np.where(np.isnan(levels), new, indices)
                parts.append(Lookups.of(np.arange(len(cells)), lines, indices, len(lines) ** -0.5))
                first += feature.n_effects
        return parts

    def _unseen_levels(self, cells: Floats, inputs: Floats) -> list[Lookups]:
        """Give an unseen level random inputs with the known levels' spread. Centres `inputs`."""
        parts = []
        for feature, lines in zip(self.features, self.spans, strict=True):
            if n_levels := self.n_levels[feature.column]:
                rows = np.flatnonzero(cells[:, feature.column] >= n_levels)
                if len(rows) and not feature.n_effects and feature.kind not in ("flag", "constant"):
                    inputs[rows[:, None], lines] = self.imputation.spread.center[lines]
                    sds = len(lines) ** -0.5 / self.scaling.scale[lines]
                    sds = self.imputation.spread.scale[lines] if feature.is_numeric else sds
                    indices = made_up(cells[rows, feature.column, None], lines)
                    parts.append(Lookups.of(rows, lines, indices, sds))
        return parts

    def _missing_cells(
        self,
        cells: Floats,
        rows: Indices,
        unknown: NDArray[np.bool_],
        sds: Floats,
        keys: Floats | None,
    ) -> list[Lookups]:
        """Training rows have no `keys`."""
        columns = self.input_columns
        # A column's numeric inputs share one random value, indexed by the first of them.
        numbers, firsts = np.arange(len(columns)), dict[int, int]()
        for feature, lines in zip(self.features, self.spans, strict=True):
            if feature.is_numeric:
                numbers[lines] = firsts.setdefault(feature.column, lines[0])
        which, lines = np.nonzero(
            unknown & np.isnan(cells)[:, columns] & ~np.isin(columns, self.filled)
        )
        if keys is None:
            order = np.unique(which * len(columns) + numbers[lines], return_inverse=True)[1]
            indices = self.n_effects + order
        else:
            indices = made_up(keys, numbers)[which, lines]
        return [Lookups(rows[which], lines, indices, sds[which, lines])]

    def _row_keys(self, cells: Floats, held: list[int]) -> Floats:
        """The cells that seed a row's random values. A monotone column must not change them."""
        return np.delete(cells, held + [each.column for each in self.features if each.sign], axis=1)

    @cached_property
    def input_columns(self) -> Indices:
        """The column that each input comes from."""
        return np.repeat([f.column for f in self.features], [f.width for f in self.features])

    def describe(self, column: int, has_gaps: bool) -> str:
        """In words, for `inputs_`."""
        own = self._by_column.get(column, [])
        words = list(map(str, own))
        if own and has_gaps and not own[0].n_effects:
            words.append("gaps filled" if column in self.filled else "gaps inferred")
        words += {1: ["rising"], -1: ["falling"]}.get(own[0].sign, []) if own else ["left out"]
        return ", ".join(words)

    @cached_property
    def _by_column(self) -> dict[int, list[Feature]]:
        found: dict[int, list[Feature]] = {}
        for feature in self.features:
            found.setdefault(feature.column, []).append(feature)
        return found

    def to_saved(self) -> Saved:
        return {
            "features": [feature.to_saved() for feature in self.features],
            "scaling": self.scaling.to_saved(),
            "imputation": self.imputation.to_saved(),
            "filled": self.filled,
            "n_missing": self.n_missing,
        }

    @classmethod
    def from_saved(cls, saved: Saved, columns: Columns) -> "Encoding":
        features = [Feature.from_saved(each, len(columns)) for each in saved["features"]]
        size = sum(feature.width for feature in features)
        require(size and all(type(column) is int for column in saved["filled"]), "encoding")
        return cls(
            count_levels(columns),
            features,
            Scaling.from_saved(saved["scaling"], size),
            Imputation.from_saved(saved["imputation"], size),
            saved["filled"],
            check_count("n_missing", saved["n_missing"], 0),
        )


def count_levels(columns: Columns) -> NDArray[np.intp]:
    return np.array([len(known or ()) for known in columns.categories])


def raw_inputs(features: list[Feature], cells: Floats) -> Floats:
    if not features:
        raise ValueError("X has no value in any row that has a target and a weight")
    if (n_values := len(cells) * sum(feature.width for feature in features)) > MAX_VALUES:
        raise ValueError(
            f"X would become {n_values:,} input values and the limit is {MAX_VALUES:,}: use fewer "
            'rows or columns, or inputs="auto" for columns with many categories'
        )
    with np.errstate(over="ignore"):
        parts = [feature.inputs(cells[:, feature.column, None]) for feature in features]
    return np.ascontiguousarray(np.hstack(parts))
