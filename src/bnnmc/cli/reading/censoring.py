"""Targets that are only bounds: cells such as <0.05, and the column that --censored names.

A side is 1 where the truth is above the recorded value, -1 where it is below, and 0 where it is it.
"""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from bnnmc.cli.messages import counted, listed, warn
from bnnmc.cli.reading.cells import (
    Bound,
    Cell,
    as_bound,
    is_missing_label,
    is_number,
    loose_label,
    loosely,
)
from bnnmc.cli.reading.numbers import NumberReader
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.values import ValueReader

SIDES = {
    **dict.fromkeys(["1", "true", "yes", "y", "above", "right", ">", "censored"], 1),
    **dict.fromkeys(["-1", "below", "left", "<"], -1),
    **dict.fromkeys(["0", "false", "no", "n", "=", "observed", ""], 0),
}
# Survival tables usually mark the rows that are not censored.
EVENT_NAMES = {"event", "status", "dead", "death", "died", "failed", "failure", "observed"}


def without_bounds(table: Table, targets: Sequence[int]) -> tuple[Table, dict[int, pd.Series]]:
    """The table with bare numbers for those targets' bounds, and the sides, by column."""
    sides = {}
    for column in targets:
        cells = table.cells[column]
        bounds = {line: bound for line, cell in cells.items() if (bound := as_bound(cell))}
        # Bounds alone, or among words, are the names of classes: <5, 5 to 10, >10.
        if not bounds or not any(map(is_number, cells)):
            continue
        bare = replace(table, cells=table.cells.copy())
        bare.cells[column] = _bare_cells(cells, bounds)
        if NumberReader(bare).is_numeric(column):
            own = pd.Series({line: bound.side for line, bound in bounds.items()})
            table, sides[column] = bare, own.reindex(cells.index, fill_value=0)
            line, name = min(bounds), shlex.quote(table.names[column])
            warn(
                f"{table.place(line, column)}: took {counted(len(bounds), 'cell')} "
                f"like {cells[line]!r} as censored; for classes, pass --categorical {name}"
            )
    return table, sides


def _bare_cells(cells: pd.Series, bounds: Mapping[int, Bound]) -> pd.Series:
    bare: dict[int, Cell] = cells.to_dict() | {line: b.number for line, b in bounds.items()}
    if all(str(cell).removeprefix("-").isdecimal() for cell in filter(is_number, bare.values())):
        # Among whole numbers, 5 or more is more than 4.
        for line, (side, number, inclusive) in bounds.items():
            bare[line] = str(int(number) - side * inclusive)
    return pd.Series(bare, dtype=object)


def find_marker(table: Table, option: str) -> tuple[int, str | None]:
    """The column that COL or COL=VALUE names, and the value."""
    if "=" not in option or loosely(option) in map(loosely, table.names):
        return table.find(option), None
    name, _, value = option.rpartition("=")
    return table.find(name), value


def marked_sides(reader: ValueReader, column: int, value: str | None) -> pd.Series:
    """With a `value`, the rows that have it ended before their event, so the truth is above."""
    name, words = reader.table.names[column], reader.table.cells[column].map(loose_label)
    advice = f"--censored {shlex.quote(f'{name}=VALUE')} with the value of the censored rows"
    if value is None:
        sides = words.map(SIDES)
        reader.refuse(column, sides.isna(), f"is not 1, 0 or -1 (or pass {advice})")
        if loosely(name) in EVENT_NAMES and sides.notna().all():
            warn(f"took 1 in {name!r} to mean censored; if it means an event, pass {advice}")
        return sides.fillna(0).astype(int)
    is_marked = words == loose_label(value)
    if not is_marked.any():
        raise ValueError(
            f"--censored: {name!r} is never {value!r}; it has {listed(list(words.unique()))}"
        )
    reader.refuse(
        column,
        reader.table.cells[column].map(is_missing_label) & ~is_marked,
        "does not say whether the row is censored",
    )
    return is_marked.astype(int)
