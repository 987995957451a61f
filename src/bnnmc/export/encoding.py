"""One row's encoded inputs under each draw, as `Encoding.encode` and its lookups give them."""

from collections.abc import Sequence

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.encoding.encoding import Encoding
from bnnmc.data.encoding.features import Embedding
from bnnmc.data.encoding.imputation import Imputation
from bnnmc.data.encoding.lookups import made_up
from bnnmc.export.control import Arrays, branch, for_each_true
from bnnmc.export.hashes import hashed_normals
from bnnmc.export.tensor import Array, take, tensor
from bnnmc.model.layout import Layout


def encoded(
    encoding: Encoding, cells: Array, layout: Layout, states: Floats, held: Sequence[int] = ()
) -> tuple[Array, Array]:
    """The (input,) means, and the (draw, input) values. `held` are the treatments' columns."""
    raw = [tensor(own.inputs(cells[:, own.column, None])) for own in encoding.features]
    columns, row = encoding.input_columns, cells[0]
    is_unseen = (row >= np.where(encoding.n_levels, encoding.n_levels, np.inf))[columns]
    is_rank = np.isin(range(len(columns)), [lines[0] for _, lines in encoding._ranks])
    inputs = np.where(is_unseen & is_rank, np.nan, encoding.scaling.standardize(np.hstack(raw))[0])
    unknown, is_missing = np.isnan(inputs), np.isnan(row)[columns]
    effects, lacks_effect = _effects(encoding, cells, layout, states)
    numbers, level_sds, effect_sds = _random_parts(encoding)

    def with_unknowns() -> Arrays:
        clues = np.where(np.isin(columns, held), np.nan, inputs)
        means, sds = _conditional(encoding.imputation, clues)
        is_new = is_unseen & (level_sds > 0)
        means = np.where(
            is_new, encoding.imputation.spread.center, np.where(unknown, means, inputs)
        )
        is_drawn = unknown & is_missing & ~np.isin(columns, encoding.filled)
        sds = is_drawn * sds + is_new * level_sds + lacks_effect * effect_sds
        by_row = made_up(encoding._row_keys(cells, list(held)), numbers)[0]
        lines = np.arange(len(columns))
        by_level = made_up(row[:, None], lines).reshape(-1)[columns * len(lines) + lines]
        normals = hashed_normals(states[:, 0], np.where(is_missing, by_row, by_level))
        return means, means + sds * normals

    means, values = branch((unknown | lacks_effect).any(), with_unknowns, inputs, inputs)
    return means, values if effects is None else values + effects * (~lacks_effect * effect_sds)


def _random_parts(encoding: Encoding) -> tuple[np.ndarray, Floats, Floats]:
    """For each input: what numbers a missing cell's value; a new level's sd; and an effect's."""
    size, firsts = len(encoding.input_columns), dict[int, int]()
    numbers, (level_sds, effect_sds) = np.arange(size), np.zeros((2, size))
    for feature, lines in zip(encoding.features, encoding.spans, strict=True):
        if feature.n_effects:
            effect_sds[lines] = len(lines) ** -0.5
        elif not feature.is_numeric:
            level_sds[lines] = len(lines) ** -0.5 / encoding.scaling.scale[lines]
        else:
            numbers[lines] = firsts.setdefault(feature.column, lines[0])
            if feature.kind not in ("flag", "constant"):
                level_sds[lines] = encoding.imputation.spread.scale[lines]
    return numbers, level_sds, effect_sds


def _effects(
    encoding: Encoding, cells: Array, layout: Layout, states: Floats
) -> tuple[Array | None, Array]:
    """(draw, input): the sampled effects of the row's levels; and the inputs that have none."""
    size = len(encoding.input_columns)
    if not encoding.n_effects:
        return None, np.zeros(size, bool)
    places, first = [], 0
    for feature in encoding.features:
        if isinstance(feature, Embedding):
            level = feature.levels(cells[:, feature.column])
            places.append(first + level * feature.rank + np.arange(feature.rank))
            first += feature.n_effects
        else:
            places.append(np.zeros(feature.width))
    found = np.concatenate(places)
    table = states[:, layout.effects].T.astype(layout.dtype)
    return take(table, np.nan_to_num(found)).T, np.isnan(found)


def _conditional(imputation: Imputation, inputs: Array) -> tuple[Array, Array]:
    """`Imputation.conditional` at the gaps. ONNX has no inverse, so each gap is swept in turn."""
    spread, unknown, lines = imputation.spread, np.isnan(inputs), np.arange(len(inputs))
    if imputation.precision is None:
        return spread.center, spread.scale

    def sweep(gap: Array, matrix: Array) -> Arrays:
        own = matrix[gap]
        column = own - (lines == gap)
        return [matrix - column[:, None] * (column / own[gap])]

    # Where both are gaps, it ends as 2 I less their covariance; elsewhere in their rows, as slopes.
    (swept,) = for_each_true(unknown, sweep, imputation.precision)
    variances = np.where(unknown, 2 - swept.reshape(-1)[lines * (len(lines) + 1)], 1)
    shifts = -(swept @ np.nan_to_num(spread.standardize(inputs)))
    return spread.restore(shifts), np.sqrt(variances) * spread.scale
