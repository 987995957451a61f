"""Numeric targets that are FAILED in some rows."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from bnnmc.cli.messages import counted, warn
from bnnmc.cli.reading.table import Table
from bnnmc.data.parsing.limits import is_bound
from bnnmc.data.parsing.numbers import is_number
from bnnmc.data.parsing.words import is_failure, is_missing_number


def without_failures(
    table: Table, targets: Sequence[int], are_numbers: bool = False
) -> tuple[Table, pd.Index]:
    """The table with those cells empty, and their lines. Among words, FAILED is a class."""
    cells, is_failed = table.cells.copy(), pd.Series(False, table.cells.index)
    for column in targets:
        own = cells[column].map(is_failure).astype(bool)
        if own.any() and (are_numbers or _are_numbers(cells[column][~own])):
            cells[column], is_failed = cells[column].mask(own, ""), is_failed | own
    if not is_failed.any():
        return table, cells.index[:0]
    warn(
        f"{table.place(is_failed.idxmax())}: took {counted(is_failed.sum(), 'run')} as FAILED, "
        "which `bnnmc suggest` will avoid. Predictions are for a run that does not fail"
    )
    return replace(table, cells=cells), cells.index[is_failed]


def _are_numbers(cells: pd.Series) -> bool:
    filled = [cell for cell in cells if not is_missing_number(cell)]
    return 2 * sum(is_number(cell) or is_bound(cell) for cell in filled) > len(filled)
