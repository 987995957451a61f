"""The report's what-if panel: some of the draws as plain tables, for what_if.js to evaluate."""

import base64
from typing import cast

import numpy as np

from bnnmc.cli.predictions import Network, input_names, target_names
from bnnmc.cli.report.markup import Html, element, script_with
from bnnmc.cli.report.what_if_targets import target_tables
from bnnmc.data.checks import Floats
from bnnmc.data.columns import Column
from bnnmc.families.regression import Regression
from bnnmc.results.ensemble import Ensemble

# The page holds as many draws as have this many weights in all, within these limits. A network
# whose fewest draws would exceed the last number gets no panel.
USUAL_WEIGHTS, FEWEST_DRAWS, MOST_DRAWS, MOST_WEIGHTS = 200_000, 24, 200, 4_000_000
MOST_CONTROLS, MOST_TARGETS = 60, 8
# A slider stops at round numbers, at least this many and at most ten times as many; and also at
# as many of the column's quantiles, if its middle half spans fewer stops than the second number.
FEWEST_STOPS, CROWDED = 30, 10
MOST_STOPS = 400  # of levels, dates and durations


def what_if_section(model: Network, level: float) -> Html:
    heading, ensemble = element("h2", "What if?"), panel_draws(model)
    if len(ensemble.states) * ensemble.model.layout.n_products > MOST_WEIGHTS:
        reason = "This network is too large to try out in a page: use bnnmc predict."
        return element("section", heading, element("p", reason))
    controls = _controls(model, ensemble)
    data = _network(ensemble) | _targets(model, ensemble) | {"controls": controls, "level": level}
    notes = [
        f"It uses {len(ensemble.states):,} of the model's draws, so its figures differ a little "
        "from those of bnnmc predict. Each control keeps to the table's range, but a combination "
        "may be unlike any row."
    ]
    if len(controls) > MOST_CONTROLS:
        notes.append(f"All but the {MOST_CONTROLS} most relevant inputs stay at a typical value.")
    if ensemble.model.encoding.n_levels.max() > MOST_STOPS:
        notes.append(f"Only a column's {MOST_STOPS} commonest categories are offered.")
    if len(target_names(model, ensemble.model.given.y.shape[1])) > MOST_TARGETS:
        notes.append(f"The first {MOST_TARGETS} targets are shown.")
    return element(
        "section",
        heading,
        element("p", "Set the inputs to see what the model expects of one new row."),
        element("noscript", "This panel needs JavaScript."),
        element("div", kind="what-if"),
        element("p", " ".join(notes), kind="aside"),
        script_with(data),
    )


def panel_draws(model: Network) -> Ensemble:
    whole = model._ensemble()
    count = np.clip(USUAL_WEIGHTS // whole.model.layout.n_products, FEWEST_DRAWS, MOST_DRAWS)
    picks = np.unique(((np.arange(count) + 0.5) * len(whole.states) / count).astype(np.intp))
    return Ensemble.of_draws(whole.model, whole.states[picks], 1)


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
        return {"name": names[0], "classes": [str(label) for label in vars(model)["classes_"]]}
    return {"targets": [target_tables(ensemble, k) | {"name": n} for k, n in enumerate(names)]}


def _controls(estimator: Network, ensemble: Ensemble) -> list[dict[str, object]]:
    """For each column that is used: its stops, and the network's inputs at each.

    So the page needs to know nothing of features. Where no cell is missing, a column's inputs
    depend on that column alone.
    """
    model, names = ensemble.model, input_names(estimator)
    features = model.encoding.features
    owners = np.repeat([each.column for each in features], [each.width for each in features])
    used = np.unique(owners)
    shown = used[np.argsort(-estimator.relevance_[used], kind="stable")[:MOST_CONTROLS]]
    stops, starts = {}, {}
    for j in used.tolist():
        own, start = _stops(model.columns[j], model.distinct.X[:, j])
        stops[j], starts[j] = (own, start) if j in shown else (own[[start]], 0)
    cells = np.full((max(map(len, stops.values())), len(names)), np.nan)
    for j, own in stops.items():
        cells[:, j] = np.resize(own, len(cells))
    inputs, lookups = model.encoding.encode(cells)

    controls: list[dict[str, object]] = []
    for j, own in stops.items():
        column, lines = model.columns[j], np.flatnonzero(owners == j)
        table = inputs[None, : len(own), lines]
        if lookups is not None and (mine := owners[lookups.lines] == j).any():
            rows, looked_up, indices, factors = (
                each[mine & (lookups.rows < len(own))] for each in lookups
            )
            table = table.repeat(len(ensemble.states), axis=0)
            effects = ensemble.states[:, model.layout.effects.start + indices]
            table[:, rows, np.searchsorted(lines, looked_up)] += factors * effects
        words = [f"{cell:.15g}" for cell in own] if column.kind == "number" else column.words(own)
        control = {"name": names[j], "labels": words, "start": starts[j], "shown": j in shown}
        control |= {"menu": column.categories is not None, "lines": lines.tolist()}
        controls.append(cast(dict[str, object], control | {"inputs": _packed(table)}))
    return controls


def _stops(column: Column, cells: Floats) -> tuple[Floats, int]:
    """The cells that a control offers, and which of them is typical."""
    seen = cells[~np.isnan(cells)]
    if column.categories is not None:
        counts = np.bincount(seen.astype(np.intp), minlength=len(column.categories))
        codes = np.sort(np.argsort(-counts, kind="stable")[:MOST_STOPS])
        return codes.astype(float), int(counts[codes].argmax())
    stops = np.unique(seen)
    if column.kind == "number" and len(stops) > 2:
        stops = _round_numbers(seen)
    elif len(stops) > MOST_STOPS:
        stops = stops[np.linspace(0, len(stops) - 1, MOST_STOPS).astype(np.intp)]
    return stops, int(np.abs(stops - np.median(seen)).argmin())


def _round_numbers(seen: Floats) -> Floats:
    low, high = seen.min(), seen.max()
    step = 10 ** np.floor(np.log10(high / FEWEST_STOPS - low / FEWEST_STOPS))
    step = step if (seen % 1).any() else max(step, 1)
    stops = [low, high, *step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)]
    if np.ptp(np.quantile(seen, [0.25, 0.75])) < CROWDED * step:
        stops += list(np.quantile(seen, np.linspace(0, 1, FEWEST_STOPS), method="nearest"))
    # With the digits that tell them apart, as they are labelled. Adding 0 turns -0 into 0.
    digits = np.clip(np.log10(np.maximum(np.abs(stops) / step, 1)).astype(int) + 3, 0, 15)
    return np.unique([float(f"{x:.{n}g}") + 0.0 for x, n in zip(stops, digits, strict=True)])
