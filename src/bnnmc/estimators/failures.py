"""Runs whose result was FAILED. They teach the fit nothing, and are kept for `suggest`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from bnnmc.data.checks import as_array
from bnnmc.data.columns.opening import open_table
from bnnmc.data.frames import TableLike
from bnnmc.data.parsing.labels import as_label
from bnnmc.data.parsing.words import is_failure
from bnnmc.data.targets import is_text

# Their inputs as written, since the codes of categories change with an update.
FAILED_RUNS = "_failed_runs_"


def failed_runs(model: Any) -> pd.DataFrame:
    names = getattr(model, "feature_names_in_", None)
    return pd.DataFrame(
        getattr(model, FAILED_RUNS, []), columns=names, dtype=object
    ).infer_objects()


def note_failures(model: Any, X: pd.DataFrame) -> None:
    """Add these rows. One that the model has, as from a lab book given again, counts once."""
    rows = [
        [None if pd.isna(v) else as_label(v) for v in row] for row in X.astype(object).to_numpy()
    ]
    if found := dict.fromkeys(map(tuple, [*getattr(model, FAILED_RUNS, []), *rows])):
        setattr(model, FAILED_RUNS, list(map(list, found)))


@contextmanager
def noting_failures(model: Any, X: TableLike, y: TableLike, is_update: bool) -> Iterator[None]:
    """Around a fit, so that its checkpoints have them. Bad input leaves the model as it was."""
    rows, before = pd.DataFrame(), dict(vars(model))
    if y is not None and is_text(y):
        cells, table = np.atleast_1d(as_array("y", y)), open_table(X)
        if len(cells) == len(table):  # or else the fit refuses them
            rows = table[np.vectorize(is_failure)(cells.reshape(len(cells), -1)).any(axis=1)]
    if not is_update and "_fit" in before:
        vars(model).pop(FAILED_RUNS, None)
    note_failures(model, rows)
    try:
        yield
    except BaseException:
        if vars(model).get("_fit") is before.get("_fit"):
            model.__dict__ = before
        raise
