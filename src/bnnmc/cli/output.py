"""Writing a page or a table of results, in which users' text stays text."""

import io
import re
import sys
import zipfile
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from bnnmc.cli.extras import require
from bnnmc.cli.overwriting import check_path, holds_model, write_result
from bnnmc.data.parsing.numbers import Percentage, is_number

FORMULA_STARTS = "=+-@\uff1d\uff0b\uff0d\uff20"
# A spreadsheet splits on its own locale's separator, and then ignores the file's quotes.
CELL_BREAKS = ",;\t|\r\n"
MAX_SHEET_ROWS = 2**20 - 1
WIDEST_COLUMN = 40  # in characters
PREDICTION_SHEET, SUGGESTION_SHEET = "predictions", "suggestions"


def check_output(path: str | None, *inputs: str) -> None:
    """Refuse, before any long work, a path to which a table must not or cannot be written."""
    if path is None:
        return
    check_path(path, *inputs)
    if holds_model(path):
        raise ValueError(f"-o {path} would overwrite a model file: name another")
    if is_workbook(path):
        require("openpyxl", "writing xlsx")


def write_table(frame: pd.DataFrame, path: str | None, sheet: str = PREDICTION_SHEET) -> None:
    """Write in the format of the path's extension: CSV by default, and to stdout without a path."""
    separator = "\t" if path and Path(path).suffix.lower() == ".tsv" else ","
    if not is_workbook(path):
        content = _as_text(frame, separator)
    elif len(frame) > MAX_SHEET_ROWS:
        raise ValueError(f"{len(frame):,} rows do not fit in a sheet: write a .csv file")
    else:
        content = as_workbook({sheet: [frame.columns, *frame.itertuples(index=False)]})
    if path is not None:
        # Suggestions that nobody has filled in yet may be the only list of experiments under way.
        write_result(content, path, is_disposable=sheet != SUGGESTION_SHEET)
    elif sys.stdout is None:
        raise OSError("standard output is closed: name a file with -o")
    elif hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(content)  # UTF-8 whatever the locale, like a file
    else:
        sys.stdout.write(content.decode())


def write_page(page: str, path: str) -> None:
    write_result(page.encode(errors="replace"), path, is_disposable=True)


def is_workbook(path: str | None) -> bool:
    return path is not None and Path(path).suffix.lower() == ".xlsx"


def _as_text(frame: pd.DataFrame, separator: str) -> bytes:
    breaks = re.escape(CELL_BREAKS.replace(separator, ""))
    formula = re.compile(rf'(?:^|(?<=[{breaks}]))[ "]*[{re.escape(FORMULA_STARTS)}][^{breaks}]*')

    def defused(cell: object) -> object:
        """A leading apostrophe stops a spreadsheet from running text as a formula."""
        if not isinstance(cell, str) or is_number(cell):
            return cell
        text = formula.sub(
            lambda part: part[0] if is_number(part[0].strip()) else f"'{part[0]}", cell
        )
        return f"'{text}" if text.lstrip(" ").startswith(("\t", "\r", "\n")) else text

    cells = np.frompyfunc(defused, 1, 1)(frame.to_numpy(dtype=object))
    safe = pd.DataFrame(cells, columns=[defused(name) for name in frame.columns], dtype=object)
    return safe.to_csv(sep=separator, index=False, lineterminator="\n").encode()


def as_workbook(
    sheets: Mapping[str, Sequence[Sequence[object]]], headers: Mapping[str, int] | None = None
) -> bytes:
    """From each sheet's rows. One that is to be filled in by hand has its header's position."""
    openpyxl = require("openpyxl", "writing xlsx")
    book = openpyxl.Workbook(write_only=True)

    def typed(sheet: object, value: object) -> object:
        if isinstance(value, Percentage):
            cell = openpyxl.cell.WriteOnlyCell(sheet, float(value))
            cell.number_format = "0.0%"
            return cell
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        text = openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE.sub("\ufffd", value)
        cell = openpyxl.cell.WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        return cell

    for title, rows in sheets.items():
        sheet, header = book.create_sheet(title), (headers or {}).get(title)
        if header is not None:
            sheet.freeze_panes = f"A{header + 2}"
            for j, column in enumerate(zip_longest(*rows[header:], fillvalue=""), 1):
                width = min(max(len(str(value)) for value in column) + 3, WIDEST_COLUMN)
                sheet.column_dimensions[openpyxl.utils.get_column_letter(j)].width = max(width, 10)
        for row in rows:
            sheet.append([typed(sheet, value) for value in row])
    content = io.BytesIO()
    book.save(content)
    return _without_times(content)


def _without_times(workbook: io.BytesIO) -> bytes:
    """Remove timestamps, so that the same table gives the same bytes and needs no backup."""
    content = io.BytesIO()
    with zipfile.ZipFile(workbook) as dated, zipfile.ZipFile(content, "w") as undated:
        for name in dated.namelist():
            part = dated.read(name)
            if name == "docProps/core.xml":
                part = re.sub(rb"<(dcterms:(?:created|modified))\b.*?</\1>", b"", part)
            undated.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED)
    return content.getvalue()
