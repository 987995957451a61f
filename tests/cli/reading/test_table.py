"""However a table was saved, it reads as the clean file does, or the error names the cause."""

import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnnmc.cli.reading import limits

CLEAN = "load,steel,y\n1200.5,mild,3.25\n-31,trempé,4\n18,mild,0.125\n"
EXPECTED = {"load": [1200.5, -31, 18], "steel": ["mild", "trempé", "mild"], "y": [3.25, 4, 0.125]}
LINES = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def with_first_column(*cells):
    return "\n".join(cell + line for cell, line in zip(cells, LINES, strict=True))


SAME_TABLE = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", " | "),
    "aligned with spaces": CLEAN.replace(",", "   ").replace("\n", " \n "),
    "savetxt header": "# " + CLEAN.replace(",", " "),
    "declared separator": "sep=:\r\n" + CLEAN.replace(",", ":"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200"),
    "thousands spaces": EUROPEAN.replace("1200", "1\u202f200"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "accountant's minus": CLEAN.replace("-31", "(31)"),
    "typographic minus": CLEAN.replace("-31", "\u221231"),
    "percent": CLEAN.replace("0.125", "12.5%"),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "separate accent": CLEAN.replace("é", "e\u0301"),
    "title": 'Tests of "steel", 2024, lab 3, by Ann\n\n' + CLEAN,
    "title that is the target": "y\n" + CLEAN,
    "export details": "Rows,3,\nTarget,y,\n,,\n" + CLEAN,
    "group names": "Inputs,,Outputs\n" + CLEAN,
    "comments": '# y,"as measured\n' + CLEAN.replace("\n18", "\n# recalibrated\n# 1,mild,2\n18"),
    "units": CLEAN.replace("y\n", "y\nkN,,MPa\n"),
    "no units": CLEAN.replace("y\n", "y\n-,-,[-]\n"),
    "markdown": "| "
    + CLEAN.replace("y\n", "y\n---:,:-:,---\n").replace(",", " | ").replace("\n", " |\n| "),
    "dollars": CLEAN.replace("1200.5", '"$1,200.50"')
    .replace("-31", "($31.00)")
    .replace("18", "$ 18"),
    "euros": EUROPEAN.replace("1200,5", "1.200,50 €").replace("-31", "-31,00\u00a0€"),
    "joined files": CLEAN.replace("\n18", f"\n{LINES[0]}\n18"),
    "gzip": gzip.compress(CLEAN.encode()),
    "numbers kept as text": CLEAN.replace("-31", "'-31").replace("18", '="18"'),
    "empty rows": CLEAN.replace("\n", "\n\n , ,\n"),
    "empty columns": "," + CLEAN.replace(",", ",,").replace("\n", ",\n,"),
    "unnamed index": with_first_column(",", "0,", "1,", "2,"),
    "index saved twice": with_first_column("Unnamed: 0,", "0,", "1,", "2,"),
    "R's row names": with_first_column("", '"1",', '"2",', '"3",'),
    "stray spaces": CLEAN.replace(",", " , ").replace("mild", '"mild"'),
    **{
        encoding: CLEAN.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
    },
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_clean_result(read, form):
    assert read(SAME_TABLE[form]) == EXPECTED


def test_names_match_whatever_their_case_and_spaces(read):
    assert read("x, Yield  MPa \n1,2\n", targets=["yield mpa"]) == {"x": [1], "Yield MPa": [2]}


def test_an_exact_name_wins_over_another_case(read):
    assert list(read("T,t\n1,2\n", targets=["T"])) == ["t", "T"]


def test_a_hash_may_start_a_name_or_a_label(read):
    assert read("#,y\n#1,2\n#2,3\n") == {"#": ["#1", "#2"], "y": [2, 3]}


def test_stated_encoding(read):
    assert read("вес,y\n1,2\n".encode("cp1251"), encoding="cp1251") == {"вес": [1], "y": [2]}


@pytest.mark.parametrize("name", ["é", "°C", "½", "€", "MZ"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_the_shortest_files_are_decoded(read, encoding, name):
    assert read(f"{name},y\n1,2".encode(encoding)) == {name: [1], "y": [2]}


@pytest.mark.parametrize("end", ["\x1a", "\0" * 8])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_what_old_programs_leave_at_the_end(read, encoding, end):
    content = ("é,y\n" + "1,2\n" * 300 + end).encode(encoding)
    assert read(content) == {"é": [1] * 300, "y": [2] * 300}


def test_names_in_another_code_page_ask_for_it(read):
    with pytest.raises(ValueError, match="garbled, pass --encoding"):
        read("x,вес\n1,2\n".encode("cp1251"), ["вес"])


def test_no_character_is_ever_replaced(read):
    with pytest.raises(ValueError, match="--encoding"):
        read("温度、重さ,y\n1,2\n".encode("shift_jis"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_down_the_file(read, encoding):
    content = "x,y\n" + "mild,0.12345678\n" * 15_000 + "trempé,1\n"
    assert read(content.encode(encoding))["x"][-1] == "trempé"


def test_a_wrong_encoding_names_the_line_and_the_flag(read):
    with pytest.raises(ValueError, match=r"line 3: the text is not utf-8; .* --encoding"):
        read(CLEAN.encode("cp1252"), encoding="utf-8")


def test_a_file_without_a_header(read):
    with pytest.raises(ValueError, match="--no-header"):
        read("1 2\n3 4\n")
    assert read("1 2\n3 4\n", ["column2"], has_header=False)["column2"] == [2, 4]


@pytest.mark.parametrize(
    ("content", "stated", "x"),
    [
        ("x;y\n1.200;2,5\n", {}, 1200),
        ("x;y\n1.200;2.5\n", {}, 1.2),
        ("x;y\n1,200;2,5\n", {}, 1.2),
        ("x,y\n1.200,2\n", {}, 1.2),
        ("x;y\n1,200;2\n", {"decimal": "."}, 1200),
        ("x;y\n1,200;2\n", {"decimal": ","}, 1.2),
    ],
)
def test_other_cells_or_a_flag_settle_the_decimal_mark(read, content, stated, x):
    assert read(content, **stated)["x"] == [x]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x;y\n1,200;2\n", "line 2, column 'x': 1,200 could be 1200 or 1.2; pass --decimal"),
        ('x,y\n"1,2",1.842\n', "line 2, column 'y': 1.842 could be"),
        ("x;y\n1.200;2\n", "could be 1.2 or 1200"),
        ("x;y\n1.5;1\n2.5;1\n3,5;1\n", "line 4, column 'x': '3,5' .* wrong decimal mark"),
        ("x,y\n1,2\n1,5,2\n", "line 3: it has 3 cells where the header has 2"),
        ('x,y\n1,"2\n3,4\n5,6\n', "line 2: a quotation mark"),
        ("n,x,y\na,1,1\na,2,1\nb,3,1\nTotal,6,3\n", "line 5: 'Total' looks like a summary"),
        ("x,x,y\n1,2,3\n", "2 columns 'x'"),
        ("x,yy\n1,2\n", r"no column 'y'; did you mean 'yy'\?"),
        ("x,y\n$1,2\n€3,4\n", "line 3, column 'x': there are amounts in .* one currency"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "unfinished gzip"),
        ("x,y\n", "a header but no rows"),
        ("\n \n", "is empty"),
        (bytes(range(256)) * 4, "save it as CSV"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize("limit", ["MAX_CELLS", "MAX_FILE_BYTES"])
def test_size_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 10)
    with pytest.raises(ValueError, match=r"above the limit .* use fewer rows"):
        read(CLEAN)


finite = st.floats(allow_nan=False, allow_infinity=False)


@given(
    rows=st.lists(st.tuples(finite, st.sampled_from(["a,b", 'c"d', "e;f", "g\nh", "é"]), finite)),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_written_tables_read_back_exactly(read, rows, separator, decimal, encoding, line_end):
    rows = [(0.5, "é", 0.5), *rows]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end)
    writer.writerow(["x", "kind", "y"])
    for x, kind, y in rows:
        writer.writerow([repr(x).replace(".", decimal), kind, repr(y).replace(".", decimal)])
    assert list(zip(*read(text.getvalue().encode(encoding)).values(), strict=True)) == rows


@given(st.binary() | st.text('xy12,;."# \t\n\r-e').map(lambda text: "x,y\n" + text))
def test_anything_is_read_or_refused_by_name(read, content):
    try:
        lengths = {len(values) for values in read(content).values()}
    except ValueError as error:
        assert "data.csv" in str(error) or "the target" in str(error)  # noqa: PT017
    else:
        assert len(lengths) == 1
