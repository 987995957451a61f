"""`predict` with --set, --above and --below."""

from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bnnmc

POINT = "--set load=2.5 --set IDLE=1 --set steel=hard"


def test_a_point_needs_no_file(run):
    Path("one.csv").write_text("load,idle,steel\n2.5,1,hard\n")
    for model in "numbers.bnn", "classes.bnn --keep-columns":
        found = run(f"predict {model} {POINT}")
        assert found.table.equals(run(f"predict {model} one.csv").table)
        assert not found.err


def test_a_set_input_replaces_a_column_or_stands_in_for_one(run, parts):
    parts.assign(load=1.234).to_csv("changed.csv", index=False)
    parts.drop(columns="load").to_csv("lacking.csv", index=False, sep=";", decimal=",")
    wanted = run("predict numbers.bnn changed.csv --keep-columns").table
    assert run("predict numbers.bnn --set load=1.234 --keep-columns parts.csv").table.equals(wanted)
    found = run("predict numbers.bnn lacking.csv --set load=1.234").table
    assert found.equals(wanted[found.columns])


def test_an_unknown_a_far_and_a_new_value(run):
    known = run(f"predict numbers.bnn {POINT}").table
    unknown = run("predict numbers.bnn --set load= --set idle=1 --set steel=hard").table
    assert unknown["strength_sd"][0] > known["strength_sd"][0]
    said = run("predict numbers.bnn --set load=40 --set idle=1 --set steel=herd").err
    assert "--set, column 'load' is 40, but training saw" in said
    assert "--set, column 'steel': the category 'herd' was not in the training data" in said


def test_the_chance_is_the_librarys(run, parts):
    targets = "--target strength --target load --ignore grade --outcome real --noise gaussian"
    run(f"fit parts.csv {targets} {{tiny}} -o two.bnn")
    table = run("predict two.bnn parts.csv --above strength=3 --below Load=2 --above load=1").table
    p = bnnmc.load("two.bnn").predictive(pd.read_csv("parts.csv")[["idle", "steel"]])
    assert table.columns[-1] == "probability"
    assert_allclose(table["probability"], p.probability([3, 1], [None, 2]), atol=1e-3)


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("numbers.bnn", 2, "required: TABLE"),
        ("numbers.bnn --set load=1", 1, "--set must also give 'idle', 'steel'"),
        (f"numbers.bnn {POINT} --set load=3", 1, "--set names 'load' twice"),
        ("numbers.bnn parts.csv --set lode=3", 1, "did you mean 'load'?"),
        ("numbers.bnn parts.csv --set load=heavy", 1, "'heavy' is not a number"),
        ("numbers.bnn parts.csv --above load=3", 1, "not one of 'strength'"),
        ("numbers.bnn parts.csv --above strength=3 --below strength=2", 1, "no value of"),
        ("numbers.bnn parts.csv --below strength=3 --below strength=2", 1, "twice"),
        ("classes.bnn parts.csv --above grade=3", 1, "are for numbers"),
    ],
)
def test_a_bad_question_is_named(run, line, code, words):
    found = run(f"predict {line}")
    assert (found.code, found.out) == (code, "")
    assert words in found.err
