"""Workbooks: the right sheet, exact numbers, and clear refusals."""

import io
import re
import struct
import sys
import zipfile
from datetime import datetime, time, timedelta
from pathlib import Path

import openpyxl
import pytest

from bnnmc.cli.reading import limits
from bnnmc.cli.reading.cells import UNCALCULATED
from bnnmc.cli.reading.table import FileFormat, read_table
from bnnmc.data.parsing.numbers import Percentage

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
    with pytest.raises(ValueError, match="row 5, column 'y': 'oops' is not a number"):
        read(workbook(data=[[], *TABLE, [1, "oops"]]))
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


def cells_of(path):
    return read_table(str(path), ["y"], FileFormat()).cells


def column_of(write, values, number_format, *replacements):
    formats = [(f"A{row}", number_format) for row in range(2, 2 + len(values))]
    content = arranged([["x", "y"], *([value, 1] for value in values)], formats=formats)
    return cells_of(write(rewritten(content, *replacements)))[0].tolist()


@pytest.mark.parametrize(
    ("format_id", "number", "value"),
    [
        *((format_id, 45000, datetime(2023, 3, 15)) for format_id in (27, 36, 50, 55, 58, 71, 81)),
        *((format_id, 0.25, time(6)) for format_id in (32, 55, 75)),
        (79, 0.25, timedelta(hours=6)),
        (59, 45000, 45000),
    ],
)
def test_regional_formats_that_are_given_by_number(write, format_id, number, value):
    regional = ('numFmtId="14"', f'numFmtId="{format_id}"')
    assert column_of(write, [number], "mm-dd-yy", regional) == [value]


IN_1904 = (r"<workbookPr\b", '<workbookPr date1904="1"')


@pytest.mark.parametrize("system", [(), (IN_1904,)])
def test_a_clock_may_pass_midnight(write, system):
    hours = [time(18), timedelta(hours=24), timedelta(hours=30), timedelta(hours=-6)]
    assert column_of(write, [0.75, 1, 1.25, -0.25], "h:mm", *system) == hours


def test_days_count_from_the_workbooks_own_start(write):
    days = [datetime(1900, 1, 1), datetime(1900, 3, 1), datetime(2023, 3, 15, 12)]
    assert column_of(write, [1, 61, 45000.5], "d mmm yyyy") == days
    assert column_of(write, [45000.5], "h:mm") == days[-1:]
    assert column_of(write, [45000], "d mmm yyyy", IN_1904) == [datetime(2027, 3, 16)]


def test_escaped_characters(write):
    stored = ["a_x000D_\nb", "a_x0009_b", "_xD83D__xDE00_", "a_x005F_x0041_"]
    assert column_of(write, stored, "@") == ["a\nb", "a\tb", "\U0001f600", "a_x0041_"]


@pytest.mark.parametrize("name", ["saved.ods", "saved.xls", "saved-1904.xls"])
def test_a_workbook_saved_by_libreoffice(name):
    """It has a comment on one cell, and a hidden sheet with another column y."""
    cells = cells_of(Path(__file__).with_name("workbooks") / name)
    site, day, clock, long, short, share, error, text, y = (cells[c].tolist() for c in cells)
    assert site == ["east", "east", "east", "west"]
    assert day == [datetime(2024, 3, 4 + i, i) for i in range(4)]
    assert clock == [time(6), time(12), timedelta(hours=24), timedelta(hours=30)]
    assert long == [timedelta(hours=hours) for hours in (6, 48, 1200, -12)]
    assert short == [timedelta(hours=hours) for hours in range(4)]
    assert share == [0, 0.25, 0.5, 0.75]
    assert all(isinstance(cell, Percentage) for cell in share)
    assert error == ["#DIV/0!", "#N/A", 0, ""]
    assert text == ["a  b", "one\ntwo", "é", "#12"]
    assert y == [0.5, 1.5, 2.5, 3.5]


def zipped(parts):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return content.getvalue()


def open_document(*rows):
    """Each row is a count and its cells, below a header of x and y."""
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    header = "".join(
        f"<table:table-cell><text:p>{name}</text:p></table:table-cell>" for name in "xy"
    )
    body = "".join(
        f'<table:table-row table:number-rows-repeated="{count}">{cells}</table:table-row>'
        for count, cells in [(1, header), *rows]
    )
    return zipped({"content.xml": f"<table:table {spaces}>{body}</table:table>"})


def ods_cells(count, number=None):
    value = "" if number is None else f'office:value-type="float" office:value="{number}"'
    return f'<table:table-cell table:number-columns-repeated="{count}" {value}/>'


def test_repeats_in_ods_are_spelt_out_only_where_they_are_filled(write):
    edge = ods_cells(10**12)
    rows = (
        (2, ods_cells(2, 7) + edge),
        (3, edge),
        (1, ods_cells(1) + ods_cells(1, 8)),
        (10**12, edge),
    )
    cells = cells_of(write(open_document(*rows)))
    assert cells.index.tolist() == [2, 3, 7]
    assert cells.values.tolist() == [[7, 7], [7, 7], ["", 8]]


def test_filled_repeats_in_ods_are_limited(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    with pytest.raises(ValueError, match="above the limit"):
        read(open_document((10**6, ods_cells(100, 1))))
    with pytest.raises(ValueError, match="damaged"):
        read(open_document((1, ods_cells(10**12, 1))))


def test_formulas_without_a_number_in_ods(write):
    start = '<table:table-cell table:formula="of:=1/0"'
    failed = ' office:value-type="float" office:value="0"><text:p>#NUM!</text:p></table:table-cell>'
    rows = [(1, start + end + ods_cells(1, 1)) for end in (failed, "/>")]
    assert cells_of(write(open_document(*rows)))[0].tolist() == ["#NUM!", UNCALCULATED]


def test_errors_and_merges_in_xlsb(write):
    def record(kind, layout="", *values, tail=b""):
        body = struct.pack("<" + layout, *values) + tail
        head = [kind] if kind < 128 else [kind % 128 + 128, kind // 128]
        return bytes([*head, len(body)]) + body

    def text(words):
        return struct.pack("<I", len(words)) + words.encode("utf-16-le")

    rows = [
        [record(6, "I4x", column, tail=text(name)) for column, name in enumerate("xy")],
        [record(5, "I4xd", 0, 1.5), record(3, "I4xB", 1, 7)],
        [record(5, "I4xd", 1, 2)],
        [record(11, "I4xB10x", 1, 42)],
    ]
    sheet = [record(129), record(148, "4I", 0, 3, 0, 1), record(145)]
    for number, cells in enumerate(rows):
        sheet += [record(0, "I13x", number), *cells]
    sheet += [record(146), record(176, "4I", 1, 2, 0, 0), record(130)]
    entry = record(156, "2I", 0, 1, tail=text("rId1") + text("data"))
    link = '<Relationship Id="rId1" Type="{}/worksheet" Target="worksheets/sheet1.bin"/>'
    book = '<Relationship Id="rId1" Type="{}/officeDocument" Target="xl/workbook.bin"/>'
    links = "<Relationships>{}</Relationships>"
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    parts = {
        "_rels/.rels": links.format(book.format(kinds)),
        "xl/workbook.bin": record(131) + entry + record(144) + record(132),
        "xl/_rels/workbook.bin.rels": links.format(link.format(kinds)),
        "xl/worksheets/sheet1.bin": b"".join(sheet),
    }
    expected = [[1.5, "#DIV/0!"], [1.5, 2], ["", "#N/A"]]
    assert cells_of(write(zipped(parts))).values.tolist() == expected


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
