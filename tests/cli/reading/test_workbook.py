"""Workbooks: the right sheet, exact numbers, and clear refusals."""

import io
import re
import sys
import zipfile
from datetime import datetime, time, timedelta

import openpyxl
import pytest

from bnnmc.cli.reading import limits

TABLE = [["x", "y"], [1.234, "2,5"], [2, 3]]
EXPECTED = {"x": [1.234, 2], "y": [2.5, 3]}


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def test_the_table_is_found_behind_notes_and_margins(read):
    shifted = [["Results"], [], *([None, *row] for row in TABLE)]
    assert read(workbook(notes=[["y"], ["is the yield"]], data=shifted)) == EXPECTED


def test_two_tables_need_a_choice(read):
    content = workbook(old=[["x", "y"], [0, 0]], new=TABLE)
    with pytest.raises(ValueError, match="'old', 'new': pick one with --sheet"):
        read(content)
    assert read(content, sheet="New") == EXPECTED
    with pytest.raises(ValueError, match="no sheet 'other'"):
        read(content, sheet="other")


def test_messages_give_the_sheets_own_row_number(read, capsys):
    with pytest.raises(ValueError, match=r"row 5, column 'y': the value is missing \('#DIV/0!'"):
        read(workbook(data=[[], *TABLE, [1, "#DIV/0!"]]))
    read(workbook(data=[[], *TABLE, ["#DIV/0!", 1]]))
    assert "row 5, column 'x' is #DIV/0!; took 1 spreadsheet error" in capsys.readouterr().err


@pytest.mark.parametrize(
    "cells",
    [
        [datetime(2024, 3, 4), datetime(2024, 3, 5, 6, 7)],
        [time(6, 30), time(23, 0, 1)],
        [timedelta(hours=2), timedelta(hours=3)],
        [timedelta(hours=2), timedelta(hours=60)],
    ],
)
def test_dates_times_and_durations(read, cells):
    assert read(workbook(data=[["x", "y"], *([cell, 1] for cell in cells)]))["x"] == cells


def test_a_truncated_workbook(read):
    with pytest.raises(ValueError, match="damaged"):
        read(workbook(data=TABLE)[:-200])


def test_the_unpacked_size_is_limited(read, monkeypatch):
    content = workbook(data=TABLE)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", len(content))
    with pytest.raises(ValueError, match="unpacked, is above the limit"):
        read(content)


def test_without_openpyxl(read, monkeypatch):
    content = workbook(data=TABLE)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ImportError, match="pip install openpyxl"):
        read(content)


def arranged(rows, merged=(), formats=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    for cell, number_format in formats:
        book.active[cell].number_format = number_format
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def rewritten(content, *replacements):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w") as new:
        for name in old.namelist():
            text = old.read(name).decode()
            for pattern, replacement in replacements:
                text = re.sub(pattern, replacement, text)
            new.writestr(name, text)
    return result.getvalue()


def test_strict_ooxml(read):
    namespaces = r"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006"
    assert (
        read(rewritten(workbook(data=TABLE), (namespaces, r"purl.oclc.org/ooxml/\1"))) == EXPECTED
    )


def test_open_document(read):
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = ("".join((text if isinstance(c, str) else number).format(c) for c in r) for r in TABLE)
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="data">{body}</table:table>')
    assert read(content.getvalue()) == EXPECTED


NO_VALUE = r"</f><v ?(/|></v)>"


@pytest.mark.parametrize("placeholder", ["<v/>", "<v>0</v>"])
def test_formulas_that_were_never_calculated(read, capsys, placeholder):
    def saved(rows):
        return rewritten(arranged(rows), (NO_VALUE, "</f>" + placeholder))

    with pytest.raises(ValueError, match="row 4, column 'y': it is a formula with no saved value"):
        read(saved([*TABLE, ["=A2+1", "=A3+1"]]))
    assert read(saved([["x", "y", "z"], [0, 2, "=A2"]])) == {"x": [0], "y": [2]}
    assert "column 'z', which holds formulas" in capsys.readouterr().err


def test_formulas_that_were_calculated(read):
    content = arranged([["x", "y"], [1, "=A2-1"], [3, "=A3-1"], ['=""', '=""']])
    values = [('<f>""', '<f t="normal">""'), ('"><f t', '" t="str"><f t')]
    values += [("A2-1" + NO_VALUE, "A2-1</f><v>0</v>"), ("A3-1" + NO_VALUE, "A3-1</f><v>2</v>")]
    assert read(rewritten(content, *values)) == {"x": [1, 3], "y": [0, 2]}


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#WERT!", "#¡VALOR!", "Err:502"])
def test_many_error_cells_do_not_make_categories(read, error):
    assert read(workbook(data=[*TABLE, *[[error, 1]] * 5]), skip=True) == EXPECTED


@pytest.mark.parametrize(
    ("top", "merged"),
    [
        ([["Trials"], ["site", "x", "y"]], ["A1:C1"]),
        ([["Inputs", None, "y"], ["site", "x"]], ["A1:B1", "C1:C2"]),
        ([["site", "x", "y"], [None, "mm"]], ["A1:A2", "C1:C2"]),
    ],
    ids=["title", "group", "units"],
)
def test_merged_cells(read, top, merged):
    content = arranged([*top, ["east", 1, 2], [None, 3, 4], ["west", 5, 6]], [*merged, "A3:A4"])
    assert read(content) == {"site": ["east", "east", "west"], "x": [1, 3, 5], "y": [2, 4, 6]}


def test_a_percent_sign_typed_into_one_cell(read):
    rows = [["x", "y"], [20, 1], [0.07, 2], [9, 3]]
    assert read(arranged(rows, formats=[("A3", "0%")]))["x"] == [20, 7, 9]
    assert read(arranged(rows, formats=[("A3", '0"%"')]))["x"] == [20, 0.07, 9]
