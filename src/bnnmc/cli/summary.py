"""What `fit` and `resume` print."""

import numpy as np

from bnnmc.cli.messages import show
from bnnmc.cli.predictions import Network, input_names, outcomes, target_names
from bnnmc.cli.structure import treatment_contrasts, variance_table
from bnnmc.decisions.subject import central
from bnnmc.results.tables import Number, Table, rows_left

MOST_INPUTS_SHOWN = 15
MOST_READINGS_SHOWN = 40


def show_fit(model: Network, path: str) -> None:
    parts = [_reading_table(model), *_outcomes(model), model.posterior_.summary()]
    parts += filter(None, [_relevance_table(model), variance_table(model)])
    parts += [each.summary() for each in treatment_contrasts(model)]
    show("\n\n".join([*parts, f"Saved to {path}"]))


def _outcomes(model: Network) -> list[str]:
    if not (found := outcomes(model)):
        return []
    pairs = zip(target_names(model, len(found)), found, strict=True)
    return ["\n".join(f"Target {name}: {outcome}" for name, outcome in pairs)]


def _reading_table(model: Network) -> Table:
    """How each input was read. In a wide table, complete numeric columns are omitted first."""
    inputs = model.inputs_.set_axis(input_names(model))
    is_plain = (inputs["kind"] == "number") & (inputs["missing"] == 0)
    shown = inputs.iloc[
        np.sort(np.argsort(is_plain.to_numpy(), kind="stable")[:MOST_READINGS_SHOWN])
    ]
    width = max(len("values"), *map(len, shown["values"]))
    rows = [
        (name, row["kind"], row["missing"], row["values"].ljust(width))
        for name, row in shown.iterrows()
    ]
    header = "", "kind", "missing", "values".ljust(width)
    return Table.of("Inputs, as they were read", header, rows, rows_left(len(inputs) - len(rows)))


def _relevance_table(model: Network) -> Table:
    names, order = input_names(model), np.argsort(-model.relevance_, kind="stable")
    figures = np.column_stack([model.relevance_, *central(model.relevance_draws_, 0.9).clip(0)])
    rows = [
        (names[i], *(Number(x, "{:.3f}") for x in figures[i])) for i in order[:MOST_INPUTS_SHOWN]
    ]
    header, notes = ("", "relevance", "5%", "95%"), rows_left(len(order) - len(rows))
    return Table.of("Inputs, by the size of their effect", header, rows, notes)
