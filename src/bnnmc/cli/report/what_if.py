"""The report's what-if panel: some of the draws as plain tables, for what_if.js to evaluate."""

import base64
import math
from itertools import product
from typing import NamedTuple, cast

import numpy as np

from bnnmc.cli.digits import exact_words
from bnnmc.cli.predictions import Network, input_names, target_names
from bnnmc.cli.report.what_if_targets import target_tables
from bnnmc.data.checks import Floats
from bnnmc.data.columns import Column
from bnnmc.data.decades import Scale
from bnnmc.decisions.subject import id_columns, latent_moments
from bnnmc.families.ordinal import Ordinal
from bnnmc.families.regression import Regression
from bnnmc.model.model import Model
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.future import needed_columns

# The page embeds about USUAL_WEIGHTS weights in all, as FEWEST_DRAWS to MOST_DRAWS draws. A
# network that would need more than MOST_WEIGHTS gets no panel.
USUAL_WEIGHTS, FEWEST_DRAWS, MOST_DRAWS, MOST_WEIGHTS = 200_000, 24, 200, 4_000_000
# It embeds more if needed to keep the Monte Carlo error, probed at PROBE_ROWS rows, below
# DRAWS_ERROR predictive sds.
PROBE_ROWS, DRAWS_ERROR = 64, 0.05
MOST_CONTROLS, MOST_TARGETS = 60, 8
# A slider stops at round numbers, from FEWEST_STOPS to ten times as many. If the column's
# interquartile range spans fewer than CROWDED of them, it also stops at FEWEST_STOPS quantiles.
FEWEST_STOPS, CROWDED = 30, 10
# The leading digits of the stops in each decade of a log scale.
MANTISSAS = 1, 1.1, 1.2, 1.4, 1.6, 1.8, 2, 2.2, 2.5, 2.8, 3, 3.5, 4, 4.5, 5, 5.5, 6, 7, 8, 9
MOST_STOPS = 400  # of levels, dates and durations
MOST_COMBINATIONS = 2500  # of the stops of groups and times


class Stops(NamedTuple):
    cells: Floats
    start: int
    is_shown: bool


class Panel(NamedTuple):
    data: dict[str, object]  # for what_if.js
    notes: list[str]


def what_if_panel(model: Network, level: float) -> Panel | None:
    """None if the network is too large to embed in a page, or has terms that the page lacks."""
    if needed_columns(model._fitted.model):
        return None
    ensemble = panel_draws(model)
    if len(ensemble.states) * ensemble.model.layout.n_products > MOST_WEIGHTS:
        return None
    stops = _all_stops(model, ensemble.model)
    controls = _controls(model, ensemble, stops)
    data = _network(ensemble) | _targets(model, ensemble) | {"controls": controls, "level": level}
    data["effects"] = _effects(ensemble, stops)
    names, ids = input_names(model), id_columns(model)
    notes = [f"{names[j]!r} holds ids, so the row is given a new one." for j in ids]
    if len(controls) - len(ids) > MOST_CONTROLS:
        notes.append(f"All but the {MOST_CONTROLS} most relevant inputs stay at a typical value.")
    n_levels = ensemble.model.encoding.n_levels
    if cut := [len(s.cells) for j, s in stops.items() if s.is_shown and n_levels[j] > len(s.cells)]:
        notes.append(f"Only a column's {max(cut)} commonest categories are offered.")
    if len(target_names(model, ensemble.model.given.y.shape[1])) > MOST_TARGETS:
        notes.append(f"The first {MOST_TARGETS} targets are shown.")
    return Panel(data, notes)


def panel_draws(model: Network) -> Ensemble:
    whole = model._ensemble()
    size = whole.model.layout.n_products
    needed = min(math.ceil(_epistemic_fraction(whole) / DRAWS_ERROR**2), MOST_WEIGHTS // size)
    count = np.clip(max(USUAL_WEIGHTS // size, needed), FEWEST_DRAWS, MOST_DRAWS)
    picks = np.unique(((np.arange(count) + 0.5) * len(whole.states) / count).astype(np.intp))
    return Ensemble.of_draws(whole.model, whole.states[picks], 1)


def _epistemic_fraction(ensemble: Ensemble) -> float:
    """The fraction of the predictive variance that is between draws, for the worst output.

    The rows' columns are shuffled, since the controls are set one by one.
    """
    rows = ensemble.model.distinct.X[:PROBE_ROWS]
    means, noise = latent_moments(ensemble, np.random.default_rng(0).permuted(rows, axis=0))
    between = means.var(axis=0).mean(axis=1)
    # Noise with tails too heavy to have a variance counts as none.
    total = between + np.nan_to_num(noise, posinf=0).mean(axis=(0, 2))
    return float(np.max(between / np.maximum(total, np.finfo(float).tiny)))


def _packed(values: Floats) -> str:
    return base64.b64encode(values.astype("<f4").tobytes()).decode()


def _network(ensemble: Ensemble) -> dict[str, object]:
    layout, states = ensemble.model.layout, ensemble.states
    *layers, linear = (
        {"rows": each.n_rows, "columns": each.n_columns, "weights": _packed(each.of(states))}
        for each in (*layout.matrices, layout.linear_path)
    )
    return {
        "draws": len(states),
        "activation": layout.activation,
        "layers": layers,
        "linear": linear,
    }


def _targets(model: Network, ensemble: Ensemble) -> dict[str, object]:
    names = target_names(model, ensemble.model.given.y.shape[1])[:MOST_TARGETS]
    if not isinstance(ensemble.model.family, Regression):
        found = {"name": names[0], "classes": [str(label) for label in vars(model)["classes_"]]}
        if isinstance(family := ensemble.model.family, Ordinal):
            return found | {"ranks": family.ranks, "cutpoints": ensemble.parameters.tolist()}
        return {**found}
    return {"targets": [target_tables(ensemble, k) | {"name": n} for k, n in enumerate(names)]}


def _effect_columns(model: Model) -> list[int]:
    return sorted({j for term in model.effects.terms for j in term.read_columns})


def _all_stops(estimator: Network, model: Model) -> dict[int, Stops]:
    """For each column that is used."""
    of_effects, ids = _effect_columns(model), id_columns(estimator)
    used = np.unique([each.column for each in model.encoding.features] + of_effects)
    offered = np.setdiff1d(used, ids)
    shown = offered[np.argsort(-estimator.relevance_[offered], kind="stable")[:MOST_CONTROLS]]
    most = min(MOST_STOPS, int(MOST_COMBINATIONS ** (1 / max(len(of_effects), 1))))
    found = {}
    for j in used.tolist():
        if j in ids:  # the code of a level that the model has not seen
            own, start = model.encoding.n_levels[[j]].astype(float), 0
        else:
            limit = most if j in of_effects else None
            own, start = _stops(model.columns[j], model.distinct.X[:, j], limit)
        found[j] = Stops(own, start, True) if j in shown else Stops(own[[start]], 0, False)
    return found


def _effects(ensemble: Ensemble, stops: dict[int, Stops]) -> dict[str, object] | None:
    """The sum of any random effects, as (draw, combination of their controls' stops, target)."""
    model, columns = ensemble.model, _effect_columns(ensemble.model)
    if not model.effects.terms:
        return None
    combinations = np.array([*product(*(stops[j].cells for j in columns))])
    cells = np.full((len(combinations), len(model.columns)), np.nan)
    cells[:, columns] = combinations
    values = cast(Floats, model.other_outputs(cells, ensemble.states, noise=True)[0])
    controls = [list(stops).index(j) for j in columns]
    return {"controls": controls, "width": values.shape[1], "values": _packed(values.mT)}


def _controls(
    estimator: Network, ensemble: Ensemble, stops: dict[int, Stops]
) -> list[dict[str, object]]:
    """For each column that is used: its stops, and the network's inputs at each.

    So the page needs to know nothing of features. Where no cell is missing, a column's inputs
    depend on that column alone.
    """
    model, names = ensemble.model, input_names(estimator)
    owners, ids = model.encoding.input_columns, id_columns(estimator)
    cells = np.full((max(len(own.cells) for own in stops.values()), len(names)), np.nan)
    for j, each in stops.items():
        cells[:, j] = np.resize(each.cells, len(cells))
    inputs, lookups = model.encoding.encode(cells)

    controls: list[dict[str, object]] = []
    for j, (own, start, is_shown) in stops.items():
        column, lines = model.columns[j], np.flatnonzero(owners == j)
        table = inputs[None, : len(own), lines]
        if lookups is not None and (mine := owners[lookups.lines] == j).any():
            rows, looked_up, indices, factors = (
                each[mine & (lookups.rows < len(own))] for each in lookups
            )
            table = table.repeat(len(ensemble.states), axis=0)
            if j in ids:  # each draw makes up the effects of a new level
                effects = np.random.default_rng(j).standard_normal((len(table), len(indices)))
            else:
                effects = ensemble.states[:, model.layout.effects.start + indices]
            table[:, rows, np.searchsorted(lines, looked_up)] += factors * effects
        words = exact_words(column, own) if is_shown else [""]
        control = {"name": names[j], "labels": words, "start": start, "shown": is_shown}
        control |= {"menu": column.categories is not None, "lines": lines.tolist()}
        controls.append(cast(dict[str, object], control | {"inputs": _packed(table)}))
    return controls


def _stops(column: Column, cells: Floats, limit: int | None) -> tuple[Floats, int]:
    """The values that a control offers, and the index of a typical one to start at."""
    seen, most = cells[~np.isnan(cells)], limit or MOST_STOPS
    if column.categories is not None:
        counts = np.bincount(seen.astype(np.intp), minlength=len(column.categories))
        codes = np.sort(np.argsort(-counts, kind="stable")[:most])
        return codes.astype(float), int(counts[codes].argmax())
    stops = np.unique(seen)
    if column.kind == "number" and len(stops) > 2 and limit is None:
        scale = Scale.of(seen)
        stops = _round_decades(seen, scale) if scale.is_log else _round_numbers(seen)
    elif len(stops) > most:
        stops = stops[np.linspace(0, len(stops) - 1, most).astype(np.intp)]
    return stops, int(np.abs(stops - np.median(seen)).argmin())


def _round_decades(seen: Floats, scale: Scale) -> Floats:
    """The ends, 0, and round numbers of either sign from the knee's decade up."""
    low, high = seen.min(), seen.max()
    powers = range(math.floor(math.log10(scale.knee)), math.ceil(math.log10(max(-low, high))))
    sizes = np.array([float(f"{digits}e{power}") for power in powers for digits in MANTISSAS])
    ends = [float(f"{end:.3g}") for end in (low, high)]
    stops = np.concatenate([ends, [0], sizes, -sizes])
    stops = np.unique(stops[(ends[0] <= stops) & (stops <= ends[1])])
    return stops if (seen % 1).any() else stops[stops % 1 == 0]


def _round_numbers(seen: Floats) -> Floats:
    low, high = seen.min(), seen.max()
    step = 10 ** np.floor(np.log10(high / FEWEST_STOPS - low / FEWEST_STOPS))
    step = step if (seen % 1).any() else max(step, 1)
    stops = [low, high, *step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)]
    if np.ptp(np.quantile(seen, [0.25, 0.75])) < CROWDED * step:
        stops += list(np.quantile(seen, np.linspace(0, 1, FEWEST_STOPS), method="nearest"))
    # Round to the digits that the labels need to tell stops apart. Adding 0 turns -0 into 0.
    digits = np.clip(np.log10(np.maximum(np.abs(stops) / step, 1)).astype(int) + 3, 0, 15)
    return np.unique([float(f"{x:.{n}g}") + 0.0 for x, n in zip(stops, digits, strict=True)])
