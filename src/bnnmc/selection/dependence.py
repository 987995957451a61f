"""Signs that a table's rows are not independent, so that random folds would flatter a model."""

import re

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats, warn_of_data
from bnnmc.inference.model import Model

# With fewer values than this, a column is more likely a factor of a design than a list of subjects.
FEWEST_GROUPS = 8
FEWEST_ROWS_EACH = 2
REPEATED_SHARE = 0.3
# A subject's rows are usually together, give or take a few that were added later.
RUNS_FOR_EACH_VALUE = 1.2
ID_NAME = re.compile(
    r"(?i:(?<![a-z])(id|subject|patient|participant|batch|lot|site|specimen)(?![a-z]))|[a-z]I[Dd]$"
)


def warn_of_dependence(model: Model) -> list[str]:
    """For folds that take no account of it. Returns what it warned of, for a result to repeat."""
    if (hint := _hint(model)) is None:
        return []
    warn_of_data(hint)
    return [hint]


def _hint(model: Model) -> str | None:
    cells, flatters = model.given.X[model.given.weights > 0], "random folds flatter the model"
    for column, values in zip(model.columns, cells.T, strict=True):
        if n_groups := _count_groups(values, str(column.name), column.kind):
            return (
                f"Column {column.name!r} has {n_groups:,} values that each repeat. If they mark "
                f"subjects or batches, {flatters} on new ones: name the groups with groups=."
            )
    n_distinct = len(pd.DataFrame(cells).drop_duplicates())
    if n_distinct >= FEWEST_GROUPS and n_distinct <= (1 - REPEATED_SHARE) * len(cells):
        return (
            f"The {len(cells):,} rows have only {n_distinct:,} different inputs. If they are "
            f"repeated measurements, {flatters} on new cases: name the groups with groups=."
        )
    for column in model.columns:
        if column.kind == "date" and not column.time_of_day:
            return (
                f"Column {column.name!r} holds dates. If the aim is to predict later rows, "
                f"{flatters}: test on later rows with cv=TimeSeriesSplit()."
            )
    return None


def _count_groups(values: Floats, name: str, kind: str) -> int:
    """0 unless the column looks like the id of a group, or like a property of one."""
    values = values[~np.isnan(values)]
    n_values, changes = len(np.unique(values)), np.diff(values)
    if kind not in ("number", "category") or n_values * FEWEST_ROWS_EACH > len(values):
        return 0
    is_code = kind == "category" or not (values % 1).any()
    if is_code and n_values > 2 and ID_NAME.search(name):
        return n_values
    is_together = np.count_nonzero(changes) < RUNS_FOR_EACH_VALUE * n_values
    # Measurements that repeat are together too, if the table is sorted by them.
    is_sorted = not is_code and ((changes >= 0).all() or (changes <= 0).all())
    is_likely = kind == "category" or (is_together and not is_sorted)
    return n_values if is_likely and n_values >= FEWEST_GROUPS else 0
