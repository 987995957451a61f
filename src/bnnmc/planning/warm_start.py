"""Warm starts: one model's states, mapped to nearly the same networks for a longer table.

They only start chains, so an imperfect match costs warm-up and leaves the posterior as it is.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.base.random import RandomStream
from bnnmc._core.effects.effect import PARAMETER_REACH
from bnnmc.data.checks import Floats
from bnnmc.data.columns.growing import level_positions, recoded
from bnnmc.data.dataset import Dataset
from bnnmc.data.encoding.features import Embedding, Feature
from bnnmc.families.regression import Regression
from bnnmc.model.model import Model
from bnnmc.model.propensity import Treatment
from bnnmc.model.weight_prior import WeightPrior

Indices = NDArray[np.intp]

# Old and new inputs are compared on this many of the earlier rows.
COMPARED_ROWS = 2000
# A new feature's scale starts at this share of its median, so that it hardly disturbs the fit.
QUIET = 0.1
# Two scales of a target are alike if they correlate this well.
ALIKE = 0.95
NONE = -1
SETTLING_UPDATES = 5  # of the random effects


class Match(NamedTuple):
    """For each old input: the new one that stands for it, or NONE; and old's slope on new."""

    lines: Indices
    slopes: Floats


def obstacle_to_warm_start(old: Model, new: Model) -> str | None:
    """Why the old states are of no use to the new model, if so."""
    before, after = old.layout, new.layout
    if (before.hidden, before.activation) != (after.hidden, after.activation):
        return f"{before} has become {after}"
    settings = [
        (
            m.prior_settings,
            m.standardize,
            m.layout.has_linear_path,
            m.layout.is_monotone,
            m.roles,
            [(term.column, term.input_groups) for term in m.terms_of(Treatment)],
        )
        for m in (old, new)
    ]
    if settings[0] != settings[1]:
        return "the settings have changed"
    if bool(old.effects.terms) != bool(new.effects.terms):
        return "all the rows together call for other terms"
    if before.n_targets != after.n_targets:
        return "there is a new class"
    shapes = [(_kind(m), m.layout.n_outputs, len(m.family.parameters.free)) for m in (old, new)]
    if shapes[0] != shapes[1]:
        return "all the rows together call for another outcome or noise"
    if _target_change(old, new) is None:
        return "all the rows together call for another scale of the target"
    if any(a.kind != b.kind == "unused" for a, b in zip(old.columns, new.columns, strict=True)):
        return "a column turns out to only name the rows"
    looked_up = {each.column for each in new.encoding.features if each.n_effects}
    for feature in old.encoding.features:
        if feature.kind == "dummies" and feature.column in looked_up:
            return f"the many levels of {new.columns[feature.column].name!r} need another encoding"
    return None


def _kind(model: Model) -> tuple[object, ...]:
    """Families that are alike in this, and in their sizes, have like parameters."""
    if not isinstance(model.family, Regression):
        return model.family.kind, getattr(model.family, "ranks", None)
    distribution = model.family.distribution
    return distribution.kind, getattr(distribution, "standard", None), distribution.is_correlated


def mapped_states(old: Model, new: Model, states: Floats, rng: np.random.Generator) -> Floats:
    """From (chain, state) to the same. What has no counterpart is drawn from the prior."""
    cells = old.distinct.X[:COMPARED_ROWS]
    inputs = old.encode(cells)[0]
    new_inputs = new.encode(recoded(cells, old.columns, new.columns))[0]
    match = _match_inputs(old, new, inputs, new_inputs)
    places, factors = _places(old, new, match)
    kept = places != NONE

    log_scales = _log_scales(old.prior, new.prior, places, states)
    weights = new.prior._weights(rng, np.exp(log_scales))
    weights[:, places[kept]] = 0
    np.add.at(weights.T, places[kept], (states[:, : len(places)] * factors)[:, kept].T)

    # The biases take up what the inputs' centres, and any new inputs, add on average.
    first, *_, last = new.layout.layers(weights)
    linear = new.layout.linear_path.of(weights)
    mean, new_mean = inputs.mean(axis=0), new_inputs.mean(axis=0)
    first[:, -1] += _sums(mean, old.layout.layers(states)[0][:, :-1])
    first[:, -1] -= _sums(new_mean, first[:, :-1])
    last[:, -1, : linear.shape[2]] += _sums(mean, old.layout.linear_path.of(states))
    last[:, -1, : linear.shape[2]] -= _sums(new_mean, linear)

    if isinstance(new.family, Regression) and (change := _target_change(old, new)):
        slopes, shifts = change
        last[..., : len(slopes)] *= slopes
        last[:, -1, : len(slopes)] += shifts
        linear *= slopes[: linear.shape[2]]
    offsets, new_offsets = old.offsets(cells), new.offsets(cells)
    if offsets is not None and new_offsets is not None:
        last[:, -1, : offsets.shape[1]] += (offsets - new_offsets).mean(axis=0)
    for group in new.prior.groups:
        weights[:, group.weights] = np.clip(weights[:, group.weights], group.lower, group.upper)

    # A known noise level is a parameter too, whose value depends on the units.
    before, after = old.family.parameters, new.family.parameters
    is_restated = (before.start() != after.start()) & ~(before.free & after.free)
    noise = np.where(is_restated, after.start(), states[:, old.noise_start :])
    effects = np.tile(new.effects.start(), (len(states), 1))
    return _with_effects(old, new, states, np.hstack([weights, log_scales, effects, noise]), rng)


def _with_effects(
    old: Model, new: Model, states: Floats, mapped: Floats, rng: np.random.Generator
) -> Floats:
    """Each random effect keeps its scales, and draws its values for all the rows."""
    if not new.effects.terms:
        return mapped
    earlier = {(t.kind, t.name, len(t.priors), k): own for t, k, own in old.effects.each(states)}
    for term, target, drawn in new.effects.each(mapped):
        if (own := earlier.get((term.kind, term.name, len(term.priors), target))) is not None:
            reach = term.priors[:, :1] + [1 - PARAMETER_REACH, PARAMETER_REACH - 1]
            drawn.parameters[:] = np.clip(own.parameters, *reach.T)
    core = new.target()
    assert core.effects is not None
    core.effects.slice_share = 0
    core.settle_effects(
        mapped, RandomStream(np.random.SeedSequence(rng.integers(2**63))), SETTLING_UPDATES
    )
    return mapped


def _sums(inputs: Floats, matrices: Floats) -> Floats:
    return np.einsum("i,ciu->cu", inputs, matrices)


def _target_change(old: Model, new: Model) -> tuple[Floats, Floats] | None:
    """Slopes and shifts from the old outputs to the new, or None if no straight line is near."""
    slopes, shifts = np.ones(old.layout.n_targets), np.zeros(old.layout.n_targets)
    if not isinstance(new.family, Regression):
        return slopes, shifts
    pairs = zip(old.rows.y.T, new.family.standardized(old.distinct).y.T, strict=True)
    for k, pair in enumerate(pairs):
        before, after = (each[~np.isnan(pair[0])] for each in pair)
        if np.ptp(before) and np.ptp(after):
            if not _correlations(before[:, None], after[:, None]).item() >= ALIKE:
                return None
            slopes[k] = after.std() / before.std()
        shifts[k] = after.mean() - slopes[k] * before.mean()
    return slopes, shifts


def _correlations(a: Floats, b: Floats) -> Floats:
    """(column of a, column of b); 0 for one that is constant."""
    a, b = ((x - x.mean(axis=0)) / np.where(np.ptp(x, axis=0), x.std(0), np.inf) for x in (a, b))
    return np.einsum("ri,rj->ij", a, b) / len(a)


def _features(model: Model) -> dict[int, list[tuple[Feature, Indices]]]:
    """Each column's features, with their inputs."""
    found: dict[int, list[tuple[Feature, Indices]]] = {}
    for feature, lines in zip(model.encoding.features, model.encoding.spans, strict=True):
        found.setdefault(feature.column, []).append((feature, lines))
    return found


def _levels(old: Model, new: Model, column: int) -> Indices:
    return level_positions(*(model.columns[column].categories or [] for model in (old, new)))


def _match_inputs(old: Model, new: Model, inputs: Floats, new_inputs: Floats) -> Match:
    """A level goes to the same level, and a number to the most similar input of its column."""
    lines, slopes = np.full(inputs.shape[1], NONE), np.ones(inputs.shape[1])
    offered, n_encoded = _features(new), len(old.encoding.scaling.scale)
    lines[n_encoded:] = np.arange(len(new.encoding.scaling.scale), new_inputs.shape[1])
    for feature, own in zip(old.encoding.features, old.encoding.spans, strict=True):
        features = offered.get(feature.column, [])
        alike = [span for other, span in features if other.kind == feature.kind]
        if not feature.is_numeric:
            if alike:
                is_dummies = feature.kind == "dummies"
                lines[own] = alike[0][_levels(old, new, feature.column) if is_dummies else ...]
                slopes[own] = new.encoding.scaling.scale[lines[own]]
                slopes[own] /= old.encoding.scaling.scale[own]
        elif alike := alike or [span for other, span in features if other.is_numeric]:
            others = np.concatenate(alike)
            correlations = _correlations(inputs[:, own], new_inputs[:, others])
            lines[own] = others[np.abs(correlations).argmax(axis=1)]
            for line, row in zip(own, correlations, strict=True):
                if best := row[np.abs(row).argmax()]:
                    slopes[line] = best * inputs[:, line].std() / new_inputs[:, lines[line]].std()
    return Match(lines, slopes)


def _places(old: Model, new: Model, match: Match) -> tuple[Indices, Floats]:
    """For each old weight: the new one that it adds to, or NONE; and its factor."""
    places, factors = np.full(old.layout.n_weights, NONE), np.ones(old.layout.n_weights)
    indices = np.arange(new.layout.n_weights)
    (first, *rest), (new_first, *new_rest) = old.layout.layers(places), new.layout.layers(indices)
    for layer, new_layer in zip([first[-1], *rest], [new_first[-1], *new_rest], strict=True):
        layer[:] = new_layer
    kept = np.flatnonzero(match.lines != NONE)
    for matrix, new_matrix in [
        (old.layout.matrices[0], new.layout.matrices[0]),
        (old.layout.linear_path, new.layout.linear_path),
    ]:
        matrix.of(places)[kept] = new_matrix.of(indices)[match.lines[kept]]
        matrix.of(factors)[kept] = match.slopes[kept, None]

    new_effects = _effects(new)
    for column, own in _effects(old).items():
        if column in new_effects:
            levels = np.append(_levels(old, new, column), -1)  # a gap's level, if any, is last
            places[own] = new_effects[column][levels[: len(own)]]

    rows = old.distinct
    cells = _missing_cells(new, new.distinct.X, new.distinct, np.arange(new.layout.widths[0]))
    earlier = _missing_cells(old, recoded(rows.X, old.columns, new.columns), rows, match.lines)
    for key, index in earlier.items():
        places[index] = cells.get(key, NONE)
    return places, factors


def _effects(model: Model) -> dict[int, Indices]:
    """By column, the weights that its levels look up: (level, dimension)."""
    found, first = {}, model.layout.effects.start
    for feature in model.encoding.features:
        if isinstance(feature, Embedding):
            found[feature.column] = first + np.arange(feature.n_effects).reshape(-1, feature.rank)
            first += feature.n_effects
    return found


def _missing_cells(
    model: Model, cells: Floats, rows: Dataset, lines: Indices
) -> dict[tuple[int, int], int]:
    """Each sampled missing cell's index among the weights, by its row's hash and its input."""
    lookups = model._encoded[1]
    if lookups is None or not model.layout.n_missing:
        return {}
    table = np.nan_to_num(np.hstack([cells, rows.y]), nan=np.inf)
    sampled = lookups.indices >= model.layout.n_effects
    entries = (each[sampled].tolist() for each in lookups[:3])
    return {
        (hash(table[row].tobytes()), int(lines[line])): model.layout.effects.start + index
        for row, line, index in zip(*entries, strict=True)
    }


def _log_scales(old: WeightPrior, new: WeightPrior, places: Indices, states: Floats) -> Floats:
    """(chain, scale). Each new scale takes the value of the old one that governed its weights."""
    kept = np.flatnonzero(places != NONE)
    pairs = np.column_stack([_scale_of_each(new)[places[kept]], _scale_of_each(old)[kept]])
    sources: dict[int, int] = {}
    for scale, source in np.unique(pairs, axis=0).tolist():
        while min(scale, source) >= 0:
            sources.setdefault(scale, source)
            scale, source = new.scales[scale].parent, old.scales[source].parent
    found = np.zeros((len(states), len(new.scales)))
    for k, own in enumerate(new.scales):
        if own.width and k in sources:
            found[:, k] = states[:, old.n_weights + sources[k]]
        else:
            found[:, k] = own.log_median + math.log(QUIET) * bool(own.width)
            found[:, k] += found[:, own.parent] if own.parent >= 0 else 0
    return found


def _scale_of_each(prior: WeightPrior) -> Indices:
    found = np.empty(prior.n_weights, np.intp)
    for group in prior.groups:
        found[group.weights] = group.scale
    return found
