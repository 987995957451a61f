"""The rows that come next in time."""

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.model.effects.process import Process
from bnnmc.model.known import Exposure, Trials
from bnnmc.model.model import Model
from bnnmc.model.propensity import Treatment
from bnnmc.results.memory import check_room


def future_cells(model: Model, n: int) -> Floats:
    """The next `n` times of each labelled series in turn, with NaN in the other columns."""
    if not (processes := model.terms_of(Process)):
        raise ValueError(
            "the model has no time: fit it to a table with one date column, or name one in time="
        )
    finest = processes[-1]
    labels = finest.labels[~np.isnan(finest.labels).any(axis=1)] if finest.by else np.zeros((1, 0))
    labels = labels[np.lexsort(labels.T[::-1])] if finest.by else labels
    check_room(n * len(labels) * len(model.columns), f"{n * len(labels):,} rows", "ask for fewer")
    cells = np.full((len(labels), n, len(model.columns)), np.nan)
    cells[..., finest.column] = finest.clock.after(finest.last, n)
    cells[..., list(finest.by)] = labels[:, None]
    return cells.reshape(-1, len(model.columns))


def needed_columns(model: Model) -> list[int]:
    """Those without which no row can be predicted."""
    return [t.column for t in model.terms if isinstance(t, Exposure | Trials | Treatment)]
