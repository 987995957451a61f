"""The terms for rows that share an effect: those of a group, and the repeats of a design."""

import math
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.columns import Columns
from bnnmc.data.dataset import Dataset, numbered
from bnnmc.data.fields import Kind
from bnnmc.data.repeats import Repeats
from bnnmc.model.effects.levels import Groups
from bnnmc.planning.defaults import Defaults

Levels = TypeVar("Levels", bound=Groups)

# A combination of groups has its own effect if it has this many rows on average.
FEWEST_IN_COMBINATION = 1.5


def levels_term(
    kind: type[Levels],
    name: str,
    columns: tuple[int, ...],
    cells: Floats,
    prior: tuple[float, float],
) -> Levels:
    keys = pd.unique(kind.keys_of(cells, columns, True))
    return kind(name, np.array([[math.log(prior[0]), prior[1]]]), columns, keys)


def group_terms(
    columns: Columns, cells: Floats, groups: tuple[int, ...], defaults: Defaults
) -> list[Groups]:
    """From the coarsest to the finest: one for each column, and for each with those before it.

    So a class is nested in its school whether or not each school numbers its classes anew.
    """
    found: list[Groups] = []
    for own in [*zip(groups), *(groups[:n] for n in range(2, len(groups) + 1))]:
        n_levels = int(numbered(cells[:, own]).max()) + 1
        is_known = any(set(t.columns) < set(own) and len(t.keys) >= n_levels for t in found)
        if len(own) == 1 or (not is_known and FEWEST_IN_COMBINATION * n_levels <= len(cells)):
            name = ":".join(str(columns[j].name) for j in own)
            found.append(levels_term(Groups, name, own, cells, defaults.groups.spread))
    return sorted(found, key=lambda term: len(term.keys))


def scattered_repeats(
    rows: Dataset, defaults: Defaults, columns: NDArray[np.bool_] | slice = slice(None)
) -> Repeats | None:
    """None if repeats are few, or on a grid: new rows then fall on known designs, whose own errors
    the network may as well learn. Only these `columns` can scatter them.
    """
    repeats, fewest = Repeats.of(rows), defaults.groups.fewest_results
    n_designs = repeats.designs.max() + 1
    if (
        rows.has(Kind.ERROR)
        or not defaults.groups.fewest_designs <= n_designs <= len(rows) / fewest
    ):
        return None
    is_scattered = any(2 * len(np.unique(own)) > n_designs for own in rows.X.T[columns])
    return repeats if is_scattered and repeats.counts.mean() >= fewest else None
