"""Writing a table of results, in which users' text stays text."""

import io
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from bnnmc.cli.extras import require
from bnnmc.cli.reading.cells import is_number
from bnnmc.storage.atomic import atomic_write, check_writable

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "\uff1d", "\uff0b", "\uff0d", "\uff20")
MAX_SHEET_ROWS = 2**20 - 1


def check_output(path: str | None, *inputs: str) -> None:
    """Refuse, before any long work, a path that cannot be written or that holds the user's data."""
    if path is None:
        return
    if path == "-":
        raise ValueError("-o needs the name of a file")
    for source in inputs:
        if os.path.isfile(path) and os.path.isfile(source) and os.path.samefile(path, source):
            raise ValueError(f"-o {path} would overwrite an input of this command: name another")
    check_writable(path)
    if _is_workbook(path):
        require("openpyxl", "writing xlsx")


def write_table(frame: pd.DataFrame, path: str | None) -> None:
    """As the path's extension says; CSV by default, and on stdout without a path."""
    if path is not None and _is_workbook(path):
        content = _as_workbook(frame)
    else:
        separator = "\t" if path and Path(path).suffix.lower() == ".tsv" else ","
        cells = np.frompyfunc(_defused, 1, 1)(frame.to_numpy(dtype=object))
        safe = pd.DataFrame(cells, columns=[_defused(name) for name in frame.columns], dtype=object)
        content = safe.to_csv(sep=separator, index=False, lineterminator="\n").encode()
    if path is not None:
        with atomic_write(path) as file:
            file.write(content)
    elif hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(content)  # UTF-8 whatever the locale, like a file
    else:
        sys.stdout.write(content.decode())


def _is_workbook(path: str) -> bool:
    return Path(path).suffix.lower() == ".xlsx"


def _defused(cell: object) -> object:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS):
        return cell if is_number(cell) else f"'{cell}"
    return cell


def _as_workbook(frame: pd.DataFrame) -> bytes:
    if len(frame) > MAX_SHEET_ROWS:
        raise ValueError(f"{len(frame):,} rows do not fit in a sheet: write a .csv file")
    openpyxl = require("openpyxl", "writing xlsx")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("predictions")

    def typed(value: object) -> object:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        text = openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE.sub("\ufffd", value)
        cell = openpyxl.cell.WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        return cell

    for row in (frame.columns, *frame.itertuples(index=False)):
        sheet.append([typed(value) for value in row])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
