"""Targets that are only bounds: cells such as <0.05 or ND, and rows that another column marks.

A side is 1 where the truth is above the recorded value, -1 where it is below, and 0 where it is it.
"""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle

import pandas as pd

from bnnmc.cli.messages import counted, warn
from bnnmc.cli.reading.markers import Marker, marked_sides
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.values import ValueReader, naming_lines
from bnnmc.data.parsing import limits
from bnnmc.data.parsing.kinds import kind_of
from bnnmc.data.parsing.numbers import is_number


def without_bounds(
    table: Table, targets: Sequence[int], are_numbers: bool = False
) -> tuple[Table, dict[int, pd.Series]]:
    """The table with bare numbers for those targets' bounds, and the sides, by column."""
    sides = {}
    for column in targets:
        cells = table.cells[column]
        is_bound = cells.map(limits.is_bound).astype(bool)
        # Bounds alone, or among words, are the names of classes: <5, 5 to 10, >10.
        if not is_bound.any() or not (are_numbers or any(map(is_number, cells))):
            continue
        if not are_numbers and kind_of(cells.mask(is_bound, "1"), may_be_codes=False) != "number":
            continue
        table = replace(table, cells=table.cells.copy())
        with naming_lines(table, column):
            table.cells[column], sides[column] = limits.without_bounds(cells)
        line, name = is_bound.idxmax(), shlex.quote(table.names[column])
        limit = f", below {table.cells[column][line]}" * limits.is_non_detect(cells[line])
        warn(
            f"{table.place(line, column)}: took {counted(is_bound.sum(), 'cell')} "
            f"like {cells[line]!r} as censored{limit}; for classes, pass --categorical {name}"
        )
    return table, sides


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
