"""The raw cells that the file readers produce. `data.parsing` interprets them."""

from datetime import date, time, timedelta

# A workbook's cells keep their types. None stands beyond the end of a line that is too short.
Temporal = date | time | timedelta
Cell = str | float | Temporal | None

# A formula whose value was never saved. It parses as blank, and no cell's text can equal it.
UNCALCULATED = "\0"


def is_filled(cell: Cell) -> bool:
    return cell is not None and cell != ""
