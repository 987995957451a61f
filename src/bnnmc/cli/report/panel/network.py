"""What takes a row's cells to each draw's outputs: encodings, weights, and the other terms."""

import math
from dataclasses import replace
from itertools import product
from typing import cast

import numpy as np

from bnnmc.cli.digits import exact_words
from bnnmc.cli.report.panel.controls import Controls, effect_columns, most_effect_stops
from bnnmc.cli.report.panel.packing import packed
from bnnmc.data.checks import Floats
from bnnmc.data.encoding.encoding import Encoding
from bnnmc.data.encoding.features import PERIODS, Cycle
from bnnmc.data.scaling import FURTHEST
from bnnmc.model.effects.process import Process
from bnnmc.model.extrapolation import ONSET, Extended
from bnnmc.model.known import Exposure, Trials
from bnnmc.model.layout import InputGroup, Layout
from bnnmc.model.model import Model
from bnnmc.model.propensity import Treatment
from bnnmc.results.ensemble import Ensemble

AHEAD_SHARE = 0.25  # of a time's stops: as many steps beyond the last are tabulated too


def network_tables(ensemble: Ensemble, controls: Controls) -> dict[str, object]:
    model, states = ensemble.model, ensemble.states
    network = _perceptron(model.layout, model.encoding, states, controls)
    treatments = [term for term in model.terms_of(Treatment) if term.encoding is not None]
    return {
        "network": network | {"bends": _bends(ensemble, controls)},
        "propensities": [_propensity(term, controls) for term in treatments],
        "effects": _effects(ensemble, controls),
        "offsets": [
            *({"exposure": t.column, "values": t.log_rates} for t in model.terms_of(Exposure)),
            *({"values": t.logits} for t in model.terms_of(Trials)),
        ],
    }


def _perceptron(
    layout: Layout, encoding: Encoding, states: Floats, controls: Controls
) -> dict[str, object]:
    *layers, linear = (
        {"rows": each.n_rows, "columns": each.n_columns, "weights": packed(each.of(states))}
        for each in (*layout.matrices, layout.linear_path)
    )
    return {
        "draws": len(states),
        "activation": layout.activation,
        "layers": layers,
        "linear": linear,
        "furthest": FURTHEST,
        "features": _features(encoding, controls),
        "tables": _tabulated_inputs(layout, encoding, states, controls),
    }


def _is_tabulated(controls: Controls, column: int) -> bool:
    return controls[column].is_menu or bool(controls[column].why_held)


def _features(encoding: Encoding, controls: Controls) -> list[dict[str, object]]:
    """Those of the columns that take typed values, which the page must encode itself."""
    found, scaling = [], encoding.scaling
    for feature, lines in zip(encoding.features, encoding.spans, strict=True):
        if not _is_tabulated(controls, feature.column):
            own = {k: v for k, v in feature.to_saved().items() if v not in (math.inf, -math.inf)}
            own |= {"period": PERIODS[feature.name]} if isinstance(feature, Cycle) else {}
            own |= {"centers": scaling.center[lines].tolist(), "lines": lines.tolist()}
            found.append(own | {"scales": scaling.scale[lines].tolist()})
    return found


def _tabulated_inputs(
    layout: Layout, encoding: Encoding, states: Floats, controls: Controls
) -> list[dict[str, object]]:
    """For each other column, its inputs as (draw or 1, stop, input).

    Where no cell is missing, a column's inputs depend on that column alone.
    """
    owners, found = encoding.input_columns, list[dict[str, object]]()
    columns = [j for j in np.unique(owners).tolist() if _is_tabulated(controls, j)]
    n_rows = max((len(controls[j].stops) for j in columns), default=1)
    cells = np.full((n_rows, len(encoding.n_levels)), np.nan)
    for j, control in controls.items():
        cells[:, j] = np.resize(control.stops, n_rows)
    inputs, lookups = encoding.encode(cells)
    for j in columns:
        n_stops, lines = len(controls[j].stops), np.flatnonzero(owners == j)
        table = inputs[None, :n_stops, lines]
        if lookups is not None and (mine := owners[lookups.lines] == j).any():
            rows, looked_up, indices, factors = (
                each[mine & (lookups.rows < n_stops)] for each in lookups
            )
            table = table.repeat(len(states), axis=0)
            if controls[j].why_held == "id":  # each draw makes up the effects of a new level
                effects = np.random.default_rng(j).standard_normal((len(table), len(indices)))
            else:
                effects = states[:, layout.effects.start + indices]
            table[:, rows, np.searchsorted(lines, looked_up)] += factors * effects
        found.append({"column": j, "lines": lines.tolist(), "inputs": packed(table)})
    return found


def _bends(ensemble: Ensemble, controls: Controls) -> dict[str, object] | None:
    """The further weights that each draw takes beyond the ends of the typed columns' ranges."""
    model, layout = ensemble.model, ensemble.model.layout
    if (bends := model._bends) is None:
        return None
    n_inputs, lines = layout.widths[0], np.tile(bends.lines, 2)
    ends, sides = np.append(bends.lows, bends.highs), np.repeat([-1, 1], len(bends.lines))
    is_typed = np.array([not _is_tabulated(controls, j) for j in model.encoding.input_columns])
    if not (is_kept := is_typed[lines]).any():
        return None
    # One row below the ends that are kept, and one above them.
    beyond = np.zeros((2, n_inputs))
    beyond[(sides > 0).astype(int), lines] = ends + sides * is_kept
    states = Extended.of(layout, bends, (beyond, None), None, ensemble.states).states
    n_ends = int(is_kept.sum())
    wider = replace(layout, inputs=(*layout.inputs, InputGroup(-1, n_ends)))
    # They are drawn from the prior, so half precision loses nothing.
    units, linear = (
        {"rows": n_ends, "columns": each.n_columns}
        | {"weights": packed(each.of(states)[:, n_inputs : n_inputs + n_ends], "f2")}
        for each in (wider.matrices[0], wider.linear_path)
    )
    places = np.column_stack([lines, ends, sides])[is_kept].tolist()
    return {"ends": places, "onset": ONSET, "units": units, "linear": linear}


def _propensity(term: Treatment, controls: Controls) -> dict[str, object]:
    network = _perceptron(term._layout, cast(Encoding, term.encoding), term.draws, controls)
    centres = term.centres[-term._width :].tolist() if term.arms else [0]
    return {"network": network, "arms": len(term.arms), "centres": centres, "gain": term._gain}


def _effects(ensemble: Ensemble, controls: Controls) -> dict[str, object] | None:
    """The sum of any random effects, as (draw, combination of their columns' cells, target)."""
    model = ensemble.model
    if not model.effects.terms:
        return None
    grids = {j: controls[j].stops for j in effect_columns(model)}
    for term in model.terms_of(Process)[-1:]:
        if not controls[term.column].why_held:
            grids[term.column] = _times(model, term, controls[term.column].stops)
    combinations = np.array([*product(*grids.values())])
    cells = np.full((len(combinations), len(model.columns)), np.nan)
    cells[:, list(grids)] = combinations
    values = cast(Floats, model.other_outputs(cells, ensemble.states, noise=True)[0])
    axes = [
        {"column": j, "cells": own.tolist()}
        | {"labels": [] if _is_tabulated(controls, j) else exact_words(model.columns[j], own)}
        for j, own in grids.items()
    ]
    return {"axes": axes, "width": values.shape[1], "values": packed(values.mT)}


def _times(model: Model, term: Process, stops: Floats) -> Floats:
    """The stops and a short forecast; and the clock's steps between them, if there is room."""
    ahead = term.clock.after(term.last, math.ceil(AHEAD_SHARE * len(stops)))
    steps = term.clock.after(stops[0].item(), most_effect_stops(model))
    between = steps[steps < term.last] if steps[-1] >= term.last else steps[:0]
    return np.unique(np.concatenate([stops, between, ahead]))
