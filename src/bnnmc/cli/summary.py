"""What `fit` and `resume` print."""

import numpy as np

from bnnmc.cli.messages import show
from bnnmc.cli.predictions import Network, input_names
from bnnmc.results.tables import Table

MOST_INPUTS_SHOWN = 15


def show_fit(model: Network, path: str) -> None:
    show(f"{model.posterior_.summary()}\n\n{_relevance_table(model)}\n\nSaved to {path}")


def _relevance_table(model: Network) -> Table:
    names, order = input_names(model), np.argsort(-model.relevance_, kind="stable")
    rows = [(names[i], f"{model.relevance_[i]:.3f}") for i in order[:MOST_INPUTS_SHOWN]]
    notes = [f"... and {len(order) - len(rows)} more"] if len(order) > len(rows) else []
    return Table.of("Inputs, by the size of their effect", ("", "relevance"), rows, notes)
