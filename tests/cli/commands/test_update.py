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
        (NEW.replace(",5,", ",five,"), "line 2"),
    ],
)
def test_a_bad_table_leaves_the_file_whole(run, files, text, message):
    Path("new.csv").write_text(text)
    outcome = run("update numbers.bnn new.csv")
    assert (outcome.code, message in outcome.err) == (1, True)
    assert Path("numbers.bnn").read_bytes() == files["numbers.bnn"]


def test_rows_not_yet_measured_are_skipped_and_bounds_are_censored(run):
    Path("new.csv").write_text("load,idle,steel,strength\n1,1,cast,2.5\n2,1,hard,\n4,1,hard,>5.5\n")
    assert run("update numbers.bnn new.csv").code == 0
    assert stored_rows("numbers.bnn").fields["censored"][60:, 0].tolist() == [0, 1]


def test_the_whole_table_can_be_given_again_and_again(run, parts):
    more = parts[:5].assign(load=parts["load"] + 0.005)
    pd.concat([parts, more]).to_csv("parts.csv", index=False)
    assert "adding 5 rows to 60" in run("update numbers.bnn parts.csv").err
    once = bnnmc.load("numbers.bnn")
    again = run("update numbers.bnn parts.csv")
    assert (again.code, "--all-new" in again.err) == (0, True)
    assert_same_draws(bnnmc.load("numbers.bnn"), once)
    more.to_csv("repeats.csv", index=False)
    assert "adding 5 rows to 65" in run("update numbers.bnn repeats.csv --all-new").err


def test_it_remembers_which_column_marks_the_censored_rows(run, parts):
    lives = parts.drop(columns="grade").assign(broke=parts["grade"] == "fail")
    lives[:50].to_csv("first.csv", index=False)
    lives[50:].to_csv("second.csv", index=False)
    lives[50:].drop(columns="broke").to_csv("unmarked.csv", index=False)
    assert run("fit first.csv --target strength --event broke {tiny} -o m.bnn").code == 0
    assert "marks censored rows, but unmarked.csv has no" in run("update m.bnn unmarked.csv").err
    assert run("update m.bnn unmarked.csv --uncensored -o exact.bnn").code == 0
    assert not stored_rows("exact.bnn").fields["censored"][50:].any()
    assert run("update m.bnn second.csv").code == 0
    np.testing.assert_equal(
        stored_rows("m.bnn").fields["censored"][:, 0], ~lives["broke"].to_numpy()
    )


def test_a_life_test_is_followed_from_day_to_day_without_backups(run, parts):
    def write_day(limit):
        state = np.where(parts["strength"] > limit, "running", "failed")
        lives = parts[["load"]].assign(hours=parts["strength"].clip(upper=limit), state=state)
        lives.to_csv("book.csv", index=False)

    write_day(3)
    assert run("fit book.csv --target hours --censored state=running {tiny} -o m.bnn").code == 0
    for limit in 4, 9:
        write_day(limit)
        assert run("update m.bnn book.csv --censored state=running").code == 0
    np.testing.assert_equal(stored_rows("m.bnn").y[:, 0], parts["strength"].to_numpy())
    assert not list(Path().glob("m.old*"))
    assert list(run("suggest m.bnn --maximize hours").table) == ["load", "hours", "state"]


def test_a_model_that_was_censored_in_python_asks_how_rows_are_marked(run, parts):
    tiny().fit(parts[["load"]], parts["strength"], censored=parts["idle"] > 3).save("m.bnn")
    Path("new.csv").write_text(NEW)
    assert "--upper COL, or --uncensored" in run("update m.bnn new.csv").err


def test_what_was_stated_of_a_file_holds_for_that_file(run, parts):
    with pd.ExcelWriter("book.xlsx") as book:
        parts[:20].to_excel(book, sheet_name="old", index=False)
        parts[20:50].to_excel(book, sheet_name="new", index=False)
    assert run("fit book.xlsx --sheet new {numbers} -o m.bnn").code == 0
    with pd.ExcelWriter("book.xlsx", mode="a", if_sheet_exists="replace") as book:
        parts[20:].to_excel(book, sheet_name="new", index=False)
    assert "adding 10 rows to 30" in run("update m.bnn book.xlsx").err


def test_the_decimal_mark_of_the_first_table_settles_a_doubtful_one(run, parts):
    parts.to_csv("first.csv", sep=";", decimal=",", index=False)
    Path("new.csv").write_text("load;idle;steel;strength\n1,125;2;mild;1\n")
    run("fit first.csv {numbers} -o m.bnn")
    assert run("update m.bnn new.csv").code == 0
    assert stored_rows("m.bnn").X[-1, 0] == 1.125


def test_columns_that_were_left_out_come_into_use(run, parts):
    book = parts[:30].assign(oven=[f"oven {k % 10}" for k in range(30)], late=np.nan)
    book[:10].to_csv("book.csv", index=False)
    assert "left out: 'oven' " in run("fit book.csv {numbers} -o m.bnn").err
    book.assign(late=parts["idle"] ** 2).to_csv("book.csv", index=False)
    assert run("update m.bnn book.csv").code == 0
    inputs = bnnmc.load("m.bnn").inputs_.loc[["oven", "late"], ["kind", "missing"]]
    assert inputs.to_numpy().tolist() == [["category", 0], ["number", 0]]


def test_a_label_that_was_written_as_text_for_a_spreadsheet_is_the_same_label(run, parts):
    parts.assign(steel=parts["steel"].map({"hard": "+C", "mild": "-C"})).to_csv("t.csv")
    run("fit t.csv {numbers} -o m.bnn")
    run("suggest m.bnn --maximize strength -o next.csv")
    assert pd.read_csv("next.csv")["steel"][0].startswith("'")
    pd.read_csv("next.csv").assign(strength=6).to_csv("next.csv", index=False)
    assert run("update m.bnn next.csv").code == 0
    assert bnnmc.load("m.bnn").categories_[2] == ["+C", "-C"]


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
