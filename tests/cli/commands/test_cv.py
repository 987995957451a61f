"""Cross-validation scores rows that the model did not see."""

import functools
import re
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

import bnnmc
from bnnmc.selection import held_out
from bnnmc.selection.arguments import outcomes_of


def test_a_fold_is_predicted_from_the_other_rows_alone(run, parts):
    out = run("cv parts.csv {numbers} --folds 3 --no-shuffle -o held.csv").out
    held = pd.read_csv("held.csv")
    assert held["line"].tolist() == list(range(2, 62))
    X, y, seen = parts[["load", "idle", "steel"]], parts["strength"], np.arange(60) % 3 != 1
    model = bnnmc.load("numbers.bnn").fit(X[seen], y[seen])
    np.testing.assert_allclose(held["strength_mean"][~seen], model.predict(X[~seen]), atol=0.005)
    rmse = np.sqrt(np.mean((held["strength_mean"] - y) ** 2))
    coverage = y.between(held["strength_lower"], held["strength_upper"]).mean()
    assert float(re.search(r"strength +(\S+)", out)[1]) == pytest.approx(rmse, abs=0.002)
    assert f"{coverage:.1%}" in out


def test_a_category_or_class_with_one_row_is_scored_too(run, parts):
    rare = parts.copy()
    rare.loc[0, ["steel", "grade"]] = "cast", "scrap"
    rare.to_csv("rare.csv", index=False)
    out = run("cv rare.csv {classes} --folds 2 -o held.csv").out
    held = pd.read_csv("held.csv")
    assert held["grade_p_scrap"].between(0, 0.5).all()
    assert f"{(held['grade_predicted'] == rare['grade']).mean():.1%}" in out


def test_classes_are_spread_over_the_folds(run):
    run("cv parts.csv {classes} --folds 7 -o held.csv")
    held = pd.read_csv("held.csv")
    counts = pd.crosstab(held["fold"], held["grade"])
    assert (counts.max() - counts.min() <= 1).all()


def test_folds_on_a_cluster_give_the_same_result(run):
    distributed = pytest.importorskip("distributed")
    line = "cv parts.csv {numbers} --folds 2"
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
        distributed.get_task_stream(client) as stream,
        joblib.parallel_config(backend="dask"),
    ):
        on_cluster = run(line)
    assert sum("_run_job" in str(task["key"]) for task in stream.data) == 2
    assert on_cluster.out == run(line).out


@pytest.mark.parametrize("role", ["--ignore", "--categorical"])
def test_a_group_is_held_out_whole(run, parts, role):
    batches = np.arange(60) % 7
    parts.assign(Batch=batches).to_csv("batches.csv", index=False)
    outcome = run(f"cv batches.csv {{numbers}} --folds 3 --group Batch {role} Batch -o held.csv")
    folds = pd.read_csv("held.csv")["fold"]
    assert folds.groupby(batches).nunique().tolist() == [1] * 7
    assert set(folds) == {1, 2, 3}
    assert "each 'Batch' held out whole" in outcome.out
    assert not outcome.err


def test_with_a_time_only_earlier_rows_teach(run, parts):
    days = np.random.default_rng(0).permutation(60) // 5
    dates = pd.Timestamp("2024-01-25") + pd.to_timedelta(days, "D")
    parts.assign(day=dates.strftime("%d/%m/%Y")).to_csv("days.csv", index=False)
    out = run("cv days.csv {numbers} --folds 2 --time day --ignore day -o held.csv").out
    held = pd.read_csv("held.csv")
    assert (held["line"] - 2).tolist() == np.flatnonzero(days >= 4).tolist()
    assert held["fold"].tolist() == (days[days >= 4] // 4).tolist()
    X, y = parts[["load", "idle", "steel"]], parts["strength"]
    whole = bnnmc.load("numbers.bnn")  # a fold keeps the whole table's outcome
    fold = whole.set_params(outcome=outcomes_of(whole._fitted.model)).fit(X, y, days < 4)
    expected = fold.predict(X[days // 4 == 1])
    np.testing.assert_allclose(held["strength_mean"][held["fold"] == 1], expected, atol=0.005)
    assert "No fold tests 20 of the 60 rows" in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--group steel", "2 groups cannot fill 5 folds"),
        ("--group strength", "is a target"),
        ("--group nothing", "'nothing'"),
        ("--time steel", "--time needs numbers or dates"),
        ("--group lot --ignore lot", "line 5, column 'lot'"),
        ("--group steel --time load --ignore steel", "cannot both decide the folds"),
        ("--checkpoint parts.csv", "must be a folder"),
    ],
)
def test_refusals(run, parts, options, message):
    lots = [None if row == 3 else f"lot {row % 9}" for row in range(60)]
    parts.assign(**({"lot": lots} if "lot" in options else {})).to_csv("lots.csv", index=False)
    outcome = run(f"cv lots.csv {{numbers}} {options}")
    assert outcome.code
    assert message in outcome.err


def test_a_stopped_command_goes_on_from_its_finished_folds(run, monkeypatch):
    line, real, calls = "cv parts.csv {numbers} --folds 3", held_out.fit_fold, []
    unbroken, files = run(line), set(Path().iterdir())

    @functools.wraps(real)
    def stop_at_the_third(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(held_out, "fit_fold", stop_at_the_third)
    assert "kept 2 finished fits in .bnnmc-cv-" in run(line).err
    assert run(f"{line} --quiet").out == unbroken.out
    assert len(calls) == 4
    assert set(Path().iterdir()) == files


@pytest.fixture
def subjects(run, parts):
    """Writes subjects.csv, in which only their ages tell 12 subjects apart."""
    rng, who = np.random.default_rng(0), np.arange(60) % 12
    strength = (parts["strength"] + rng.normal(0, 4, 12)[who]).round(2)
    table = parts.assign(age=rng.uniform(20, 80, 12).round(1)[who], strength=strength)
    table.to_csv("subjects.csv", index=False)
    return who


def test_subjects_are_held_out_whole_unasked(run, subjects):
    out = run("cv subjects.csv {numbers} --folds 2 -o held.csv").out
    assert (pd.read_csv("held.csv")["fold"].groupby(subjects).nunique() == 1).all()
    assert "with related rows held out together" in out
    assert "12 groups by 'age'" in out


def test_random_folds_can_be_insisted_on(run, subjects):
    assert run("cv subjects.csv {numbers} --folds 2 --random-folds -o held.csv").code == 0
    assert pd.read_csv("held.csv")["fold"].groupby(subjects).nunique().max() == 2


def test_folds_dealt_in_turn_stand_but_earn_no_trust_beside_subjects(run, subjects):
    out = run("cv subjects.csv {numbers} --folds 5 --no-shuffle -o held.csv").out
    assert pd.read_csv("held.csv")["fold"].tolist() == [1, 2, 3, 4, 5] * 12
    assert "Use this fit with care.\nThe rows fall into 12 groups" in out


def test_a_counter_in_a_sorted_table_earns_no_trust(run, parts):
    parts.sort_values("grade").assign(entry=range(60)).to_csv("sorted.csv", index=False)
    out = run("cv sorted.csv {classes} --folds 2").out
    assert "Use this fit with care.\nColumn 'entry' puts the rows in the order" in out
    assert "test on later rows with --time." in out
