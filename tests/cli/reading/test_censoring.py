"""Bounds written in a target's cells, or marked in another column."""

import pytest

from bnnmc.cli.reading.table import FileFormat, read_table
from bnnmc.cli.reading.training import Roles, training_data


@pytest.fixture
def data(write):
    def read_file(content, *censored, targets=("y",), event=False):
        table = read_table(write(content), targets, FileFormat())
        return training_data(
            table, Roles(targets, fields={"censored": [(each, event) for each in censored]})
        )

    return read_file


def test_bounds_in_cells(data):
    read = data("x;w;y\nNA;NA;<0,05\n2;1;≤ 0,1\n3;1;7\n4;1;>100\n")
    assert read.y.tolist() == [0.05, 0.1, 7, 100]
    assert read.fields["censored"].ravel().tolist() == [-1, -1, 0, 1]


def test_an_inclusive_bound_on_a_count(data):
    assert data("x,y\n1,3\n2,>=5\n3,>5\n4,≤1\n").y.tolist() == [3, 4, 5, 2]


def test_classes_may_be_named_like_bounds(data):
    read = data("x,y\n1,<5\n2,5 to 10\n3,>10\n")
    assert (read.has_classes, read.fields) == (True, {})


@pytest.mark.parametrize(
    ("marks", "option", "sides"),
    [
        (["1", "0", "-1"], "mark", [1, 0, -1]),
        (["TRUE", "", "1.0"], "Mark", [1, 0, 1]),
        (["1", "2", "1.0"], "mark=1", [1, 0, 1]),
        (["alive", "dead", "dead"], "mark=Alive", [1, 0, 0]),
    ],
)
def test_a_marking_column_is_not_an_input(data, marks, option, sides):
    read = data("x,mark,y\n" + "".join(f"1,{mark},2\n" for mark in marks), option)
    assert (list(read.X), read.fields["censored"].ravel().tolist()) == (["x"], sides)


def test_each_target_has_its_own_sides(data):
    read = data("x,a,b,y,z\n1,1,0,2,3\n2,0,1,<1,4\n", "a", "b", targets=["y", "z"])
    assert read.fields["censored"].tolist() == [[1, 0], [-1, 1]]


def marked(name, *marks):
    return f"x,{name},y\n" + "".join(f"1,{mark},2\n" for mark in marks)


@pytest.mark.parametrize(
    ("name", "marks", "option", "event"),
    [
        ("died", [1, 0], "died", True),
        ("died", ["Yes", "no"], "died", True),
        ("died", [1, 0], "died=0", False),
        ("died", ["TRUE", "FALSE"], "died=0", False),
        ("status", [2, 1], "status=2", True),
        ("status", [0, 1], "status=1", False),
        ("status", ["dead", "alive"], "status", True),
        ("status", ["dead", "alive"], "status", False),
        ("failed", ["Y", "no"], "failed=yes", True),
        ("not_failed", [0, 1], "not_failed", False),
    ],
)
def test_every_way_to_say_that_the_second_row_is_censored(data, name, marks, option, event):
    assert data(marked(name, *marks), option, event=event).fields["censored"].ravel().tolist() == [
        0,
        1,
    ]


@pytest.mark.parametrize(
    ("name", "marks", "option", "event", "advice"),
    [
        ("died", [1, 0], "died", False, "--event died$"),
        ("DEATH_EVENT", [1, 0], "DEATH_EVENT=1", False, "--event DEATH_EVENT=1$"),
        ("hasFailed", [1, 0], "hasFailed=0", True, "--censored hasFailed=0$"),
        ("is_censored", [1, 0], "is_censored", True, "--censored is_censored$"),
        ("event_free", [1, 0], "event_free", True, "--censored event_free$"),
        ("state", ["dead", "alive"], "state=dead", False, "--event state=dead$"),
        ("status", [1, 0], "status", False, "--event status for the first, or --censored status=1"),
    ],
)
def test_a_sense_that_the_name_contradicts_is_refused(data, name, marks, option, event, advice):
    with pytest.raises(ValueError, match=advice):
        data(marked(name, *marks), option, event=event)


def test_other_words_beside_a_stated_one(data):
    assert data(marked("s", "running", "suspended", "x"), "s=running").fields[
        "censored"
    ].ravel().tolist() == [
        1,
        1,
        0,
    ]
    with pytest.raises(ValueError, match="line 3, column 's': '1' does not say"):
        data(marked("s", "failed", 1), "s=failed", event=True)


def test_an_empty_cell_does_not_say_that_there_was_no_event(data):
    with pytest.raises(ValueError, match="line 3, column 'died': '' is not 1 or 0"):
        data(marked("died", 1, "", 0), "died", event=True)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("mark", "line 3, column 'mark': '2' is not 1, 0 or -1 .*mark=VALUE"),
        ("mark=0", "'mark' is never '0'"),
        ("mark=1", "line 4, column 'mark': '' does not say"),
        ("y", "not the target"),
    ],
)
def test_refusals(data, option, message):
    with pytest.raises(ValueError, match=message):
        data("x,mark,y\n1,1,2\n2,2,3\n3,,4\n", option)
