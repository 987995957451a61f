"""Bad cells are refused by line and column, and doubtful columns are pointed out."""

import numpy as np
import pandas as pd
import pytest

from bnnmc.cli.reading.values import Skip


def table(*cells):
    return "x,y\n" + "".join(f"{cell},{row * 0.5}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cell", "why"),
    [("oops", "'oops' is not a"), ("1e999", "out of range")],
)
def test_a_bad_cell_is_refused_or_dropped(read, capsys, cell, why):
    content = "A title\n\n" + table(1, cell, 3)
    with pytest.raises(ValueError, match=f"line 5, column 'x': .*{why}.*--skip-bad-rows"):
        read(content)
    assert read(content, skip=True) == {"x": [1, 3], "y": [0, 1]}
    assert "dropped 1 of 3 rows" in capsys.readouterr().err


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "NaN", "#N/A"])
@pytest.mark.parametrize("cell", ["1.5", "mild", "2024-01-02", "12:30", "30:00:00"])
def test_a_missing_input_is_kept_unless_incomplete_rows_are_dropped(read, cell, gap):
    content = table(cell, gap, cell)
    assert pd.isna(read(content)["x"]).tolist() == [False, True, False]
    assert read(content, skip=Skip(incomplete=True))["y"] == [0, 1]


def test_bad_rows_can_be_dropped_and_incomplete_ones_kept(read):
    content = table(1, "", "oops", 4)
    with pytest.raises(ValueError, match="--skip-bad-rows to drop this row"):
        read(content)
    assert read(content, skip=Skip(bad=True))["y"] == [0, 0.5, 1.5]


def test_line_numbers_count_breaks_inside_cells(read):
    with pytest.raises(ValueError, match="line 4, column 'y': 'oops'"):
        read('x,y\n"a\nb",1\nc,oops\n')


def test_an_ignored_column_may_hold_anything(read):
    assert read("x,note,y\n1,,2\n3,1/2/2020,4\n", ignored=["Note"]) == {"x": [1, 3], "y": [2, 4]}


@pytest.mark.parametrize("gap", ["", "NA", "-", "#DIV/0!"])
def test_rows_without_a_target_are_skipped_and_counted_whatever_else_they_hold(read, capsys, gap):
    assert read(f"x,y\n1,2\n2,{gap}\n3,4\nlater,{gap}\n") == {"x": [1, 3], "y": [2, 4]}
    assert "skipped 2 rows without a target" in capsys.readouterr().err


def test_a_sentinel_is_no_target(read):
    with pytest.warns(UserWarning, match="'y' is -999 in 1 row"):
        assert read("x,y\n1,2\n2,-999\n3,4\n") == {"x": [1, 3], "y": [2, 4]}


def test_a_row_may_lack_some_targets(read):
    np.testing.assert_equal(read("x,y,z\n1,,2\n2,3,4\n3,,\n", ["y", "z"])["y"], [np.nan, 3])
    with pytest.raises(ValueError, match="line 3, column 'z': the line ends"):
        read("x,y,z\n1,2,3\n2,3\n", ["y", "z"])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ((20, "7%", 9), [20, 7, 9]),
        ((0.2, "7%", 0.09), [0.2, 0.07, 0.09]),
        (("20%", 7, "9%"), [0.2, 0.07, 0.09]),
        (("20%", 0.07, "9%"), [0.2, 0.07, 0.09]),
    ],
)
def test_a_stray_or_forgotten_percent_sign(read, capsys, cells, values):
    assert read(table(*cells))["x"] == values
    assert "line 3, column 'x': only " in capsys.readouterr().err


def test_words_that_are_missing_numbers_are_fair_categories(read):
    assert read(table("None", "Na", "K"))["x"] == ["None", "Na", "K"]


def test_declared_categories_are_taken_as_written(read):
    assert read(table(304, 316, "316L", "NA"), categorical=["x"])["x"][1:] == ["316", "316L", "NA"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["3 Mai 2024", "4 Mai 2024"], "holds dates .* not known.* --ignore x"),
        (["12 kg", "13.5 kg"], "the unit 'kg'"),
    ],
)
def test_text_that_is_not_categories_is_refused(read, cells, message):
    with pytest.raises(ValueError, match=message):
        read(table(*cells))


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (table(*range(1, 13)), "'x' looks like a row number; if it is, pass --ignore x"),
        (table("mild", "Mild", "hard"), "took 'mild', 'Mild' as one label"),
        ("x,y\n" + "0.5,0\n0.7,1\n" * 5, "--categorical y"),
    ],
)
def test_warnings(read, capsys, content, warning):
    read(content)
    assert warning in capsys.readouterr().err


def test_a_clean_table_gets_no_warning(read, capsys):
    read(table(*range(0, 120, 10)))
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("content", "targets", "message"),
    [
        ("x,y\n1,a\n2,a\n", ["y"], "only one class"),
        ("x,y,z\n1,a,1\n2,b,2\n", ["y", "z"], "must be the only --target"),
        ("x,y\n1,\n2,\n", ["y"], "has no values"),
        ("x,y\n1,2024-01-02\n", ["y"], "is a date: give it as a number"),
        ("x,y\n" + "".join(f"1,S-{i}\n" for i in range(12)), ["y"], "12 different texts in 12"),
        ("x,y\n1,2\n", ["x", "y"], "no column left"),
    ],
)
def test_impossible_targets(read, content, targets, message):
    with pytest.raises(ValueError, match=message):
        read(content, targets)
