"""Which lines of a file are its header, which are rows of data, and which are neither."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnnmc.cli.reading.table import FileFormat, read_table


@pytest.fixture(scope="module")
def cut(write):
    def cut_file(content, expected=("y",), every_row=False, **stated):
        return read_table(write(content), expected, FileFormat(**stated), every_row=every_row)

    return cut_file


def as_workbook(frame, **options):
    frame.to_excel(content := io.BytesIO(), **options)
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "usually", "with_every_row"),
    [
        ("x,y\n,\n1,2\n , \n3,4\n,\n\n", [3, 5], [2, 3, 4, 5, 6]),
        ("x\ty\n1\t2\n\t\n", [2], [2, 3]),
        ('x,y\n1,2\n""\n\n  \n3,4\n', [2, 6], [2, 3, 6]),
        ('y\n\n1\n\n2\n""\n\n', [3, 5], [2, 3, 4, 5, 6]),
        ("y\n1\n# checked\n2\n\n# end\n", [2, 4], [2, 4]),
        ("Title,\n,\nx,y\n,\nmm,kg\n,\n1,2\n", [7], [6, 7]),
        ("x,y\n-,-\n1,2\n", [3], [2, 3]),
        ("x,y\nNA,NA\n1,2\n", [2, 3], [2, 3]),
        ("x,y\nmm,kg\n-,-\n1,2\n", [4], [3, 4]),
        ("id,y\nS1,1\n# S2,2\nS3,3\n", [2, 4], [2, 3, 4]),
        ("id,y\n1,1\n# 2,2\n3,3\n", [2, 4], [2, 3, 4]),
    ],
)
def test_every_row_keeps_gaps_and_doubtful_rows(cut, content, usually, with_every_row):
    assert cut(content).cells.index.tolist() == usually
    assert cut(content, every_row=True).cells.index.tolist() == with_every_row


def test_a_row_of_gaps_is_missing_values_and_not_a_short_line(cut):
    assert cut('x,y\n""\n', every_row=True).cells.values.tolist() == [["", ""]]


def test_a_first_row_of_gaps_is_not_taken_for_the_header(cut):
    table = cut("a,b\nNA,NA\n1,2\n", expected=(), every_row=True)
    assert (table.names, len(table.cells)) == (["a", "b"], 2)


def test_every_row_of_a_workbook(cut):
    frame = pd.DataFrame({"x": [None, 1, None, 2, None], "y": [None, 3, None, 4, None]})
    content = as_workbook(frame, index=False, startrow=1)
    assert cut(content).cells.index.tolist() == [4, 6]
    assert cut(content, every_row=True).cells[1].tolist() == ["", 3, "", 4]


labels = st.sampled_from(["", "a", "#1", "# 2", "#ff0000", "# a", "NA", "-", '#"\n"', "b,c"])
numbers = st.sampled_from(["", "NA", "-", "1", "2.5"])


@given(st.lists(st.tuples(labels, numbers, numbers), min_size=1), st.sampled_from(",;\t"))
def test_every_written_row_comes_back(cut, rows, separator):
    # Alone on its line, "# a" is a comment.
    rows = [(label, x or "1" * label.startswith(("# a", '#"')), y) for label, x, y in rows]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("id", "x", "y"), *rows])
    cells = cut(text.getvalue(), ("x", "y"), every_row=True).cells
    assert list(map(tuple, cells.values)) == rows


@pytest.mark.parametrize(
    "first_cells",
    [
        ["#1", "#2", "#3"],
        ["# 1", "# 2", "# 3"],
        ["red", "#ff8800", "#abcdef"],
        ["A", "# 12", "B"],
        ["1", "#2", "3"],
        ["#1 mix", "# of 2", "plain"],
        ["1.5", "#N/A", "2.5"],
        ["//host/a", "//host/b", "local"],
    ],
)
def test_a_mark_may_be_part_of_a_value(cut, capsys, first_cells):
    rows = "".join(f"{cell},1\n# a remark\n# one, more\n# padded,\n" for cell in first_cells)
    assert cut("id,y\n" + rows).cells[0].tolist() == first_cells
    assert not capsys.readouterr().err


def test_a_marked_id_keeps_its_row_of_gaps(cut):
    assert cut("id,y\n# a1,1\n# b2,\n# checked,\n").cells[0].tolist() == ["# a1", "# b2"]
    assert cut("y\n#1\n# checked\n# 2\n").cells[0].tolist() == ["#1", "# 2"]


@pytest.mark.parametrize("described", ["-,kg", ",kg", "name,(kg)", "object,float64"])
def test_one_word_above_the_only_numbers(cut, described):
    assert cut(f"kind,y\n{described}\na,1\n").cells.values.tolist() == [["a", "1"]]


def test_ids_with_a_hash_between_spaces(cut):
    assert cut("id y\n#1 2\n# remark on these\n#2 3\n").cells[0].tolist() == ["#1", "#2"]


@pytest.mark.parametrize(
    ("first", "switched_off"),
    [("1.5", "# 2.5"), ("1.5", "#2.5"), ("1", "# 2"), ("2024-01-01", "#2024-01-02")],
)
@pytest.mark.parametrize("every_row", [False, True])
def test_a_row_that_is_switched_off(cut, capsys, first, switched_off, every_row):
    table = cut(f"x,y\n{first},1\n{switched_off},2\n{first},3\n", ("x", "y"), every_row)
    assert table.cells[1].tolist() == ["1", "3"]
    assert "left out 1 line (3) marked as a comment" in capsys.readouterr().err


def test_a_count_may_be_named_with_a_hash(cut):
    assert cut("# of rooms,y\n1,2\n").names == ["# of rooms", "y"]
    assert cut("# rooms,y\n1,2\n", ["# rooms"]).names == ["# rooms", "y"]


DATA = "2024-05-01 10:00,a,1,2\n2024-05-01 11:00,b,3,4\n"
SUBHEADERS = {
    "logger": "TS,,Deg C,W/m^2\n,,Avg,Avg\n",
    "one statistic": "TS,,m,kg\n,,,Max\n",
    "survey": 'Start,"Which\none?",How many?,How good?\n'
    + ",".join(['"{""Id"":""Q""}"'] * 4)
    + "\n",
    "types": "<dttm>,<chr>,<int>,<dbl>\n",
    "one unit": ",,,kg\n",
    "with a comment": "# in SI\n,,m,kg\ntime,text,float,float\n",
}


@pytest.mark.parametrize("form", SUBHEADERS)
@pytest.mark.parametrize("every_row", [False, True])
def test_rows_that_describe_the_columns(cut, capsys, form, every_row):
    part = "time,kind,x,y\n" + SUBHEADERS[form] + DATA
    table = cut(part + part, every_row=every_row)
    assert table.names == ["time", "kind", "x", "y"]
    assert table.cells[3].tolist() == ["2", "4", "2", "4"]
    assert "like units" in capsys.readouterr().err


@pytest.mark.parametrize(
    "rows",
    [
        "a,failed,failed\na,1,2\n",
        "S1,lost,lost\nS2,1,2\n",
        ",failed,failed\nb,1,2\n,failed,failed\n",
        "a,oops,\nb,1,2\n",
        "y,NA,NA\nn,1,2\n",
    ],
)
def test_a_first_row_without_numbers_may_be_data(cut, rows):
    assert len(cut("kind,x,y\n" + rows).cells) == rows.count("\n")


def test_rows_above_a_word_are_not_taken_for_a_title(cut):
    with pytest.raises(ValueError, match="has no header"):
        cut("1,2\n3,4\nlost,lost\n5,6\n", expected=())


LEVELS = {
    "distinct": ([("in", "a"), ("in", "b"), ("out", "y")], ["a", "b", "y"]),
    "repeated": (
        [("x", "mean"), ("x", "sd"), ("y", "mean"), ("y", "sd")],
        ["x mean", "x sd", "y mean", "y sd"],
    ),
    "uneven": (
        [("site", ""), ("x", "low"), ("x", "high"), ("y", "")],
        ["site", "low", "high", "y"],
    ),
    "years": ([("x", 2020), ("x", 2021), ("y", 2020), ("y", 2021)], None),
    "three": ([(a, b, c) for a in "xy" for b in "pq" for c in "uv"], None),
}


@pytest.mark.parametrize("form", LEVELS)
@pytest.mark.parametrize("saved", ["no index", "index", "named index", "workbook"])
def test_headers_of_several_levels(cut, form, saved):
    paths, names = LEVELS[form]
    names = names or [" ".join(map(str, path)) for path in paths]
    values = np.arange(3 * len(paths)).reshape(3, -1) + 0.5
    frame = pd.DataFrame(values, columns=pd.MultiIndex.from_tuples(paths))
    frame.index.name = "run" if saved == "named index" else None
    content = as_workbook(frame) if saved == "workbook" else frame.to_csv(index=saved != "no index")
    index = {"no index": [], "named index": ["run"]}.get(saved, [""])
    for expected, every_row in (names[-1:], False), (names[:-1], True):
        table = cut(content, expected, every_row)
        assert table.names == index + names
        assert table.cells.values[:, len(index) :].astype(float).tolist() == values.tolist()


def test_a_name_written_once_above_its_columns(cut):
    table = cut("site,x,,y,\n,mean,sd,mean,sd\na,1,2,3,4\n", ["y_mean"])
    assert table.names == ["site", "x mean", "x sd", "y_mean", "y sd"]


@pytest.mark.parametrize("first", ["#1", "# 1"])
def test_quotes_in_a_row_that_starts_with_a_hash(cut, first):
    table = cut(f'id,y,note\n{first},2,"up\r\ndown"\n{first},3,5" pipe\n')
    assert table.cells[2].tolist() == ["up\ndown", '5" pipe']


def test_lone_quotes_in_comments_swallow_no_rows(cut):
    assert len(cut('x,z,y\n# from,"here\n1,2,3\n# to here"\n4,5,"6"\n# and,"on\n7,8,9').cells) == 3


def test_a_cell_may_be_longer_than_the_csv_module_allows(cut):
    limit = csv.field_size_limit()
    note = "word\n" * (limit // 4) + "end"
    assert cut(f'y,note\n1,"{note}"\n2,short\n').cells[1].tolist() == [note, "short"]
    with pytest.raises(ValueError, match=r"line 2: a quotation mark .* never closed"):
        cut(f'y,note\n1,"{note}\n2,short\n')
    assert csv.field_size_limit() == limit
