"""The training rows that a model file holds, as if they had just been read from their table."""

from dataclasses import replace

import pandas as pd

from bnnmc.cli.predictions import Network, input_names, target_names
from bnnmc.cli.reading.notes import TableNotes
from bnnmc.cli.reading.table_rows import TableRows
from bnnmc.selection.arguments import training_rows


def stored_rows(model: Network) -> TableRows:
    rows = training_rows(model)
    rows = rows.take(rows.is_informative)
    X = rows.X.set_axis(input_names(model), axis=1).reset_index(drop=True)
    y = pd.DataFrame(rows.y).reset_index(drop=True)
    y = y.set_axis(target_names(model, y.shape[1]), axis=1)
    return replace(
        TableRows.of(X, y, rows.fields, notes=TableNotes.of(model)), weights=rows.weights
    )
