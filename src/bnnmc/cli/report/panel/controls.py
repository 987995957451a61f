"""Which columns get a slider or a menu, and the values that it stops at."""

import math
from typing import NamedTuple

import numpy as np

from bnnmc.cli.digits import exact_words
from bnnmc.cli.predictions import Network, input_names
from bnnmc.data.checks import Floats
from bnnmc.data.columns import Column
from bnnmc.data.decades import Scale
from bnnmc.decisions.subject import id_columns
from bnnmc.model.effects.process import Process
from bnnmc.model.model import Model
from bnnmc.results.future import needed_columns

MOST_CONTROLS = 60
# A slider stops at round numbers, from FEWEST_STOPS to ten times as many. If the column's
# interquartile range spans fewer than CROWDED of them, it also stops at FEWEST_STOPS quantiles.
FEWEST_STOPS, CROWDED = 30, 10
# The leading digits of the stops in each decade of a log scale.
MANTISSAS = 1, 1.1, 1.2, 1.4, 1.6, 1.8, 2, 2.2, 2.5, 2.8, 3, 3.5, 4, 4.5, 5, 5.5, 6, 7, 8, 9
MOST_STOPS = 400  # of levels, dates and durations
MOST_COMBINATIONS = 2500  # of the stops of groups and times


class Control(NamedTuple):
    name: str
    stops: Floats
    typical: float  # the stop nearest the median, or the commonest level
    is_menu: bool
    why_held: str | None  # at `typical`, and out of sight: "id", "constant" or "minor"


Controls = dict[int, Control]  # by column


def effect_columns(model: Model) -> list[int]:
    return sorted({j for term in model.effects.terms for j in term.read_columns})


def most_effect_stops(model: Model) -> int:
    return min(MOST_STOPS, int(MOST_COMBINATIONS ** (1 / max(len(effect_columns(model)), 1))))


def choose_controls(estimator: Network) -> Controls:
    """One for each column that a prediction reads."""
    model, names, ids = estimator._fitted.model, input_names(estimator), id_columns(estimator)
    X, of_effects, needed = model.distinct.X, effect_columns(model), needed_columns(model)
    times = [term.column for term in model.terms_of(Process)]
    used = sorted({*(each.column for each in model.encoding.features), *of_effects, *needed})
    varies = np.fmin.reduce(X) < np.fmax.reduce(X)
    offered = [j for j in used if varies[j] and j not in ids]
    relevance = estimator.relevance_
    shown = sorted(offered, key=lambda j: (j not in needed, -relevance[j]))[:MOST_CONTROLS]
    found = {}
    for j in used:
        column = model.columns[j]
        if j in ids:  # the code of a level that the model has not seen
            stops, start = model.encoding.n_levels[[j]].astype(float), 0
        else:
            limit = most_effect_stops(model) if j in of_effects else None
            stops, start = _stops(column, X[:, j], limit)
        why_held = "id" if j in ids else "minor" if varies[j] else "constant"
        # Groups may be numbered, but no value lies between two of them.
        is_menu = column.categories is not None or (j in of_effects and j not in times)
        held = Control(names[j], stops[[start]], stops[start].item(), is_menu, why_held)
        found[j] = held._replace(stops=stops, why_held=None) if j in shown else held
    return found


def control_table(model: Model, j: int, control: Control, start: float) -> dict[str, object]:
    column, role, is_shown = model.columns[j], model.roles.get(j), not control.why_held
    found: dict[str, object] = {"name": control.name, "shown": is_shown, "start": start}
    found |= {"stops": control.stops.tolist(), "labels": []}
    if not is_shown:
        return found
    *labels, text = exact_words(column, np.append(control.stops, start))
    kind = "menu" if control.is_menu else "time" if column.time_of_day else column.kind
    found |= {"kind": kind, "labels": labels, "text": text, "role": role}
    found["dayFirst"] = getattr(column, "day_first", None)
    return found | {"range": usual_range(control, model.distinct.X[:, j])}


def usual_range(control: Control, cells: Floats) -> tuple[float, float]:
    """That of the training cells and of the stops, which rounding may take a little further."""
    both = np.append(cells, control.stops)
    return np.nanmin(both).item(), np.nanmax(both).item()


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
