"""`bnnmc update` adds a table's rows as `model.update` does, or leaves the file as it was."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnnmc
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, assert_same_draws, noisy_curve, tiny

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)
NEW = "note,strength,steel,idle,load,grade\na,7.5,cast,1,5,pass\nb,1.2,Mild,,1,fail\n"


def stored_rows(path):
    return bnnmc.load(path)._fit.model.given


def test_it_gives_the_draws_of_python(run):
    Path("new.csv").write_text(NEW)
    X = pd.DataFrame({"load": [5, 1], "idle": [1, np.nan], "steel": ["cast", "mild"]})
    wanted = bnnmc.load("numbers.bnn").update(X, [7.5, 1.2])
    outcome = run("update numbers.bnn new.csv")
    assert "adding 2 rows to 60" in outcome.err
    assert "'cast'" in outcome.err
    assert_same_draws(bnnmc.load("numbers.bnn"), wanted)


def test_classes_go_to_another_file(run, files):
    Path("new.csv").write_text(NEW)
    assert run("update classes.bnn new.csv -o more.bnn").code == 0
    assert stored_rows("more.bnn").y[60:, 0].tolist() == [1, 0]
    assert Path("classes.bnn").read_bytes() == files["classes.bnn"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NEW.replace("strength", "force"), "no column 'strength'"),
        (NEW.replace("1.2", ""), "line 3"),
        (NEW.replace(",5,", ",five,"), "line 2"),
    ],
)
def test_a_bad_table_leaves_the_file_whole(run, files, text, message):
    Path("new.csv").write_text(text)
    outcome = run("update numbers.bnn new.csv")
    assert (outcome.code, message in outcome.err) == (1, True)
    assert Path("numbers.bnn").read_bytes() == files["numbers.bnn"]


def test_rows_not_yet_measured_can_be_skipped_and_bounds_are_censored(run):
    Path("new.csv").write_text("load,idle,steel,strength\n1,1,cast,2.5\n2,1,hard,\n4,1,hard,>5.5\n")
    assert run("update numbers.bnn new.csv --skip-bad-rows").code == 0
    assert stored_rows("numbers.bnn").censored[60:, 0].tolist() == [0, 1]


def test_a_model_without_names_takes_its_targets_last(run):
    tiny().fit(*noisy_curve()).save("plain.bnn")
    Path("new.csv").write_text("0.5,1,2\n0.25,1,3\n")
    assert run("update plain.bnn new.csv --no-header").code == 0
    assert stored_rows("plain.bnn").y[16:, 0].tolist() == [2, 3]


def test_a_slim_file_only_predicts(run):
    bnnmc.load("numbers.bnn").save("slim.bnn", slim=True)
    assert run("predict slim.bnn parts.csv").out == run("predict numbers.bnn parts.csv").out
    for command in ("update slim.bnn parts.csv", "resume slim.bnn", "report slim.bnn -o r.html"):
        outcome = run(command)
        assert (outcome.code, "slim=True" in outcome.err) == (1, True)
