"""Targets that are only bounds: cells such as <0.05, and rows that another column marks.

A side is 1 where the truth is above the recorded value, -1 where it is below, and 0 where it is it.
"""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle

import pandas as pd

from bnnmc.cli.messages import counted, warn
from bnnmc.cli.reading.cells import Cell
from bnnmc.cli.reading.markers import Marker, marked_sides
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.values import ValueReader
from bnnmc.data.parsing.kinds import kind_of
from bnnmc.data.parsing.numbers import Bound, as_bound, is_number


def without_bounds(
    table: Table, targets: Sequence[int], are_numbers: bool = False
) -> tuple[Table, dict[int, pd.Series]]:
    """The table with bare numbers for those targets' bounds, and the sides, by column."""
    sides = {}
    for column in targets:
        cells = table.cells[column]
        bounds = {line: bound for line, cell in cells.items() if (bound := as_bound(cell))}
        # Bounds alone, or among words, are the names of classes: <5, 5 to 10, >10.
        if not bounds or not (are_numbers or any(map(is_number, cells))):
            continue
        bare = replace(table, cells=table.cells.copy())
        bare.cells[column] = _bare_cells(cells, bounds)
        if are_numbers or kind_of(bare.cells[column], may_be_codes=False) == "number":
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


def with_markers(
    reader: ValueReader,
    sides: Mapping[int, pd.Series],
    targets: list[int],
    markers: Sequence[Marker],
    has_classes: bool,
) -> Mapping[int, pd.Series]:
    """A bound written in a target's own cell outranks the marker."""
    if not markers:
        return sides
    if has_classes:
        raise ValueError("--censored and --event are for numbers, but the target holds classes")
    if len(markers) not in (1, len(targets)):
        raise ValueError("give --censored or --event once, or once for each --target, in order")
    if any(marker.column in targets for marker in markers):
        raise ValueError("--censored and --event name the column that marks rows, not the target")
    marked = [marked_sides(reader, marker) for marker in markers]
    return {
        c: sides[c].where(sides[c] != 0, own) if c in sides else own
        for c, own in zip(targets, cycle(marked))
    }
