"""All the features of a table together."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.columns import Columns
from bnnmc.data.encoding.choosing import InputSettings, choose_features
from bnnmc.data.encoding.features import Embedding, Feature, Steps, Value
from bnnmc.data.encoding.imputation import Imputation
from bnnmc.data.encoding.lookups import Indices, Lookups, made_up
from bnnmc.data.encoding.thresholds import find_steps
from bnnmc.data.repeats import Repeats
from bnnmc.data.rows import Rows
from bnnmc.data.scaling import Scaling
from bnnmc.data.settings import check_count, check_flag
from bnnmc.data.stored import Saved, require

# Every draw holds the missing cells that are sampled, so there are at most this many. A column
# that is mostly missing is not sampled either: its flag then says more than its value.
MOST_SAMPLED_CELLS, MOST_MISSING_SHARE = 20_000, 0.5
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
    auto: bool

    @classmethod
    def of(
        cls, columns: Columns, rows: Rows, standardize: bool, settings: InputSettings
    ) -> "Encoding":
        chosen = choose_features(columns, rows, settings)
        features, scaling, inputs = _scaled(chosen, rows, standardize, settings.auto)
        if settings.auto:
            numeric = [j for j, own in enumerate(chosen) if own and not columns[j].categories]
            found = _steps(inputs, rows, numeric, settings.labelled)
            for steps in found:
                chosen[steps.column].append(replace(steps, sign=chosen[steps.column][0].sign))
            if found:
                features, scaling, inputs = _scaled(chosen, rows, standardize, True)
        # A monotone input must not reach the output by way of another's guessed value.
        is_linked = np.repeat([not f.sign for f in features], [f.width for f in features])
        is_linked &= settings.auto or np.isnan(inputs).any()
        imputation = Imputation.of(inputs, rows.weights, is_linked)
        filled, n_missing = _budget(chosen, rows, MOST_SAMPLED_CELLS * settings.auto)
        parts = features, scaling, imputation, filled, n_missing
        return cls(count_levels(columns), *parts, settings.auto)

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

    def sizes(self, cells: Floats) -> tuple[int, int]:
        """The different rows among these, since repeats show no more detail; and the inputs."""
        return len(np.unique(np.nan_to_num(cells, nan=np.inf), axis=0)), len(self.scaling.scale)

    def encode(self, cells: Floats, training: bool = False) -> tuple[Floats, Lookups | None]:
        """The inputs' means, and what is added to them. `training` rows have sampled values."""
        inputs = self.scaling.standardize(_raw_inputs(self.features, cells))
        for feature, lines in self._ranks:  # a new level's code is no rank
            inputs[cells[:, feature.column] >= self.n_levels[feature.column], lines[0]] = np.nan
        unknown, parts = np.isnan(inputs), self._effects(cells)
        if unknown.any():
            rows = np.flatnonzero(unknown.any(axis=1))
            inputs[rows], sds = self.imputation.conditional(inputs[rows])
            parts += self._unseen_levels(cells, inputs)
            parts += self._missing_cells(cells[rows], rows, unknown[rows], sds, training)
        return inputs, Lookups.joined(parts)

    def _effects(self, cells: Floats) -> list[Lookups]:
        parts, first = [], 0
        for feature, lines in zip(self.features, self.spans, strict=True):
            if isinstance(feature, Embedding):
                own = cells[:, [feature.column]]
                levels = feature.levels(own)
                indices = (
                    first + np.nan_to_num(levels).astype(np.int64) * len(lines) + lines - lines[0]
                )
                if np.isnan(levels).any():  # a new level is the same in every row, unlike a gap
                    new = np.where(
                        np.isnan(own), made_up(self._row_keys(cells), lines), made_up(own, lines)
                    )
                    indices = np.where(np.isnan(levels), new, indices)
                parts.append(Lookups.of(np.arange(len(cells)), lines, indices, len(lines) ** -0.5))
                first += feature.n_effects
        return parts

    def _unseen_levels(self, cells: Floats, inputs: Floats) -> list[Lookups]:
        """A random blend of the known levels has the spread that they share. Centres `inputs`."""
        parts = []
        for feature, lines in zip(self.features, self.spans, strict=True):
            if n_levels := self.n_levels[feature.column]:
                rows = np.flatnonzero(cells[:, feature.column] >= n_levels)
                if len(rows) and not feature.n_effects and feature.kind != "flag":
                    inputs[rows[:, None], lines] = self.imputation.spread.center[lines]
                    sds = len(lines) ** -0.5 / self.scaling.scale[lines]
                    sds = self.imputation.spread.scale[lines] if feature.is_numeric else sds
                    parts.append(
                        Lookups.of(
                            rows, lines, made_up(cells[rows, feature.column, None], lines), sds
                        )
                    )
        return parts

    def _missing_cells(
        self, cells: Floats, rows: Indices, unknown: NDArray[np.bool_], sds: Floats, training: bool
    ) -> list[Lookups]:
        columns = np.repeat([f.column for f in self.features], [f.width for f in self.features])
        # The numeric inputs of a column move as one, and take the number of its first input.
        numbers, firsts = np.arange(len(columns)), dict[int, int]()
        for feature, lines in zip(self.features, self.spans, strict=True):
            if feature.is_numeric:
                numbers[lines] = firsts.setdefault(feature.column, lines[0])
        which, lines = np.nonzero(
            unknown & np.isnan(cells)[:, columns] & ~np.isin(columns, self.filled)
        )
        if training:
            order = np.unique(which * len(columns) + numbers[lines], return_inverse=True)[1]
            indices = self.n_effects + order
        else:
            indices = made_up(self._row_keys(cells), numbers)[which, lines]
        return [Lookups(rows[which], lines, indices, sds[which, lines])]

    def _row_keys(self, cells: Floats) -> Floats:
        """What a row's made-up values follow from. They stay put as a monotone column moves."""
        return np.delete(cells, [each.column for each in self.features if each.sign], axis=1)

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
            "auto": self.auto,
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
            check_flag("auto", saved["auto"]),
        )


def count_levels(columns: Columns) -> NDArray[np.intp]:
    return np.array([len(known or ()) for known in columns.categories])


def _raw_inputs(features: list[Feature], cells: Floats) -> Floats:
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


def _scaled(
    chosen: list[list[Feature]], rows: Rows, standardize: bool, auto: bool
) -> tuple[list[Feature], Scaling, Floats]:
    features = [own[0] for own in chosen if own] + [each for own in chosen for each in own[1:]]
    raw = _raw_inputs(features, rows.X)
    scaling = Scaling.of(raw, rows.weights, standardize)
    if auto:
        scaling = Scaling(scaling.center, _robust_scales(features, raw, scaling.scale))
    return features, scaling, scaling.standardize(raw)


def _steps(inputs: Floats, rows: Rows, columns: list[int], labelled: bool) -> list[Steps]:
    if labelled:
        return find_steps(inputs, rows.X, columns, (rows.y == np.unique(rows.y)[1:]).astype(float))
    # An error that one design's repeats share would pass for a pair of steps.
    if (repeats := Repeats.of(rows)).are_of_scattered_designs:
        inputs, rows = inputs[repeats.first_rows], repeats.means()
    return find_steps(inputs, rows.X, columns, rows.y)


def _robust_scales(features: list[Feature], raw: Floats, sds: Floats) -> Floats:
    """A value that is rarely anything but its usual one is not blown up to an sd of 1."""
    scales, first = sds.copy(), 0
    for feature in features:
        if feature.fixed_scale:
            scales[first : first + feature.width] = feature.fixed_scale
        else:
            seen = raw[~np.isnan(raw[:, first]), first]
            distances = np.abs(seen - np.median(seen))
            if distances.any():
                scales[first] = max(sds[first], np.median(distances[distances > 0]) / 2)
        first += feature.width
    return scales


def _budget(chosen: list[list[Feature]], rows: Rows, most: int) -> tuple[list[int], int]:
    """The columns that are filled, and the values sampled for the rest: the cheapest first."""
    gaps, needs = np.isnan(rows.X), {}
    # One value cannot stand for the gaps of several rows.
    counts, is_shared = gaps.sum(axis=0), gaps[np.round(rows.weights) > 1].sum(axis=0) > 0
    for column in np.flatnonzero(counts).tolist():
        own = [f for f in chosen[column] if np.isnan(f.inputs(np.full((1, 1), np.nan))).any()]
        each = sum(f.width for f in own if not f.is_numeric) + any(f.is_numeric for f in own)
        needs[column] = each * int(counts[column])
    filled, total = [], 0
    for column in sorted(needs, key=needs.__getitem__):
        is_sparse = counts[column] > MOST_MISSING_SHARE * len(rows)
        if total + needs[column] > most or is_sparse or is_shared[column]:
            filled.append(column)
        else:
            total += needs[column]
    return sorted(filled), total
