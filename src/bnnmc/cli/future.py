"""The rows that `predict --ahead` makes."""

from argparse import Namespace

import numpy as np
import pandas as pd

from bnnmc.cli.digits import exact_words
from bnnmc.cli.messages import listed, warn
from bnnmc.cli.predictions import Network, input_names
from bnnmc.cli.reading.table import Table
from bnnmc.data.dataset import numbered
from bnnmc.model.effects.process import Process
from bnnmc.results.future import future_cells, needed_columns


def future_rows(
    args: Namespace, model: Network, fixed: dict[int, object]
) -> tuple[Table, pd.DataFrame]:
    """A table of their times and series, as one would write them, and all the model's inputs."""
    if args.table is not None:
        raise ValueError("--ahead makes its own rows: give it or a table, not both")
    fitted, names = model._fitted.model, input_names(model)
    cells = future_cells(fitted, args.ahead)
    time, *by = fitted.terms_of(Process)[-1].read_columns
    if time in fixed:
        raise ValueError(f"--set names {names[time]!r}, which --ahead sets")
    # A series that is set is the only one.
    cells[:, list(fixed)] = np.nan
    cells = cells[np.unique(numbered(cells), return_index=True)[1]]
    unknown = [
        j
        for j, c in enumerate(fitted.columns)
        if c.kind != "unused" and j not in (time, *by, *fixed)
    ]
    if needed := [j for j in needed_columns(fitted) if j in unknown]:
        raise ValueError(f"--ahead needs a value of {names[needed[0]]!r}: give it with --set")
    if unknown:
        shown = listed([names[j] for j in unknown])
        warn(f"the forecast takes {shown} as unknown; --set or a table of future rows gives values")
    lines = pd.RangeIndex(1, len(cells) + 1)
    made = {j: exact_words(fitted.columns[j], cells[:, j]) for j in (time, *by) if j not in fixed}
    written_cells = pd.DataFrame(dict(enumerate(made.values())), lines, dtype=object)
    table = Table("--ahead", [names[j] for j in made], written_cells, {}, ",", ".", None)
    return table, fitted.columns.frame(cells).set_axis(names, axis=1).set_axis(lines)
