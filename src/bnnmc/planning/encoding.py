"""A table's encoding: its columns' features, their scaling, and which missing cells are sampled."""

from dataclasses import replace

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.data.encoding.encoding import Encoding, count_levels, raw_inputs
from bnnmc.data.encoding.features import Constant, Feature, Logarithm, Ramps, Steps, Value
from bnnmc.data.encoding.imputation import Imputation
from bnnmc.data.scaling import Scaling
from bnnmc.model.effects.process import Process
from bnnmc.model.terms import Bends
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.groups import scattered_repeats
from bnnmc.planning.inputs import choose_features, choose_ramps
from bnnmc.planning.request import Problem, Settings
from bnnmc.planning.steps import find_steps


def choose_encoding(
    problem: Problem,
    rows: Dataset,
    settings: Settings,
    is_auto: bool,
    is_smooth: bool,
    process: Process | None,
    defaults: Defaults,
) -> Encoding:
    columns = problem.columns
    chosen = choose_features(columns, rows, settings.signs, is_auto, defaults.inputs)
    numeric = [j for j, own in enumerate(chosen) if own and not columns[j].categories]
    if process is not None:
        numeric.remove(process.column)  # its steps and ramps would pass the drift off as known
        chosen[process.column] = _beside(process, chosen)
    if not any(chosen) and settings.roles.named:
        chosen[settings.roles.named[0]] = [Constant(settings.roles.named[0])]
    features, scaling, inputs = _scaled(chosen, rows, settings.standardize, is_auto)
    found = []
    if is_auto and not is_smooth and numeric:
        found = _for_rough_shapes(inputs, rows, numeric, problem.n_classes, defaults)
    if found:
        for each in found:
            chosen[each.column].append(replace(each, sign=chosen[each.column][0].sign))
        features, scaling, inputs = _scaled(chosen, rows, settings.standardize, is_auto)
    # A monotone input must not reach the output by way of another's imputed value.
    is_linked = np.repeat([not f.sign for f in features], [f.width for f in features])
    is_linked &= is_auto or np.isnan(inputs).any()
    imputation = Imputation.of(inputs, rows.weights, is_linked)
    most_sampled = defaults.inputs.most_sampled_cells * is_auto
    filled, n_missing = _budget(chosen, rows, most_sampled, defaults.inputs.most_missing_share)
    return Encoding(count_levels(columns), features, scaling, imputation, filled, n_missing)


def _beside(process: Process, chosen: list[list[Feature]]) -> list[Feature]:
    """The time's features. Its cycles are for interactions, so one alone is left to the process."""
    main, *further = chosen[process.column]
    cycles = [each for each in further if each.kind == "cycle"]
    is_covered = sum(map(bool, chosen)) == 1 and len(cycles) == len(process.seasons) == 1
    flags = [each for each in further if each.kind == "flag"]
    return [Value(main.column), *cycles * (not is_covered), *flags]


def choose_bends(
    encoding: Encoding, cells: Floats, time: int | None, defaults: Defaults
) -> list[Bends]:
    """For the inputs that go on beyond the data, but for the `time`, which has a process for that.

    A monotone one must keep its direction.
    """
    lines, rough = list[int](), list[int]()
    for feature, span in zip(encoding.features, encoding.spans, strict=True):
        if not (feature.sign or encoding.n_levels[feature.column] or feature.column == time):
            lines += span.tolist() * isinstance(feature, Value | Logarithm)
            rough += span.tolist() * isinstance(feature, Steps | Ramps)
    if not lines:
        return []
    inputs = encoding.scaling.standardize(raw_inputs(encoding.features, cells))[:, lines]
    lows, highs = (tuple(end.reduce(inputs).tolist()) for end in (np.fmin, np.fmax))
    return [Bends(tuple(lines), lows, highs, tuple(rough), defaults.inputs.bend)]


def _scaled(
    chosen: list[list[Feature]], rows: Dataset, standardize: bool, is_auto: bool
) -> tuple[list[Feature], Scaling, Floats]:
    features = [own[0] for own in chosen if own] + [each for own in chosen for each in own[1:]]
    raw = raw_inputs(features, rows.X)
    scaling = Scaling.of(raw, rows.weights, standardize)
    if is_auto:
        scaling = Scaling(scaling.center, _robust_scales(features, raw, scaling.scale))
    return features, scaling, scaling.standardize(raw)


def _for_rough_shapes(
    inputs: Floats, rows: Dataset, columns: list[int], n_classes: int, defaults: Defaults
) -> list[Feature]:
    """Steps and ramps. Classes say too little in each row to gain from ramps."""
    if n_classes:
        return [*find_steps(inputs, rows, columns, True, defaults.steps)]
    # An error that one design's repeats share would pass for a rough shape.
    if repeats := scattered_repeats(rows, defaults):
        inputs, rows = inputs[repeats.first_rows], repeats.means()
    steps = find_steps(inputs, rows, columns, False, defaults.steps)
    if len(rows) < defaults.network.widths[1][0]:  # one wide layer pays too much for each input
        return [*steps]
    return [*steps, *choose_ramps(rows.X, columns, defaults.inputs)]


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


def _budget(
    chosen: list[list[Feature]], rows: Dataset, most: int, most_share: float
) -> tuple[list[int], int]:
    """The columns whose gaps get their means, and the number of values sampled for the others.

    Those that need the fewest are sampled first.
    """
    gaps, needs = np.isnan(rows.X), {}
    # One value cannot stand for the gaps of several rows.
    counts, is_shared = gaps.sum(axis=0), gaps[np.round(rows.weights) > 1].sum(axis=0) > 0
    for column in np.flatnonzero(counts).tolist():
        own = [f for f in chosen[column] if np.isnan(f.inputs(np.full((1, 1), np.nan))).any()]
        each = sum(f.width for f in own if not f.is_numeric) + any(f.is_numeric for f in own)
        needs[column] = each * int(counts[column])
    filled, total = [], 0
    for column in sorted(needs, key=needs.__getitem__):
        is_sparse = counts[column] > most_share * len(rows)
        if total + needs[column] > most or is_sparse or is_shared[column]:
            filled.append(column)
        else:
            total += needs[column]
    return sorted(filled), total
