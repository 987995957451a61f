"""`fit` then `predict`: the library's numbers, under the right names, safe to open."""

import io
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bnnmc

INPUTS = ["load", "idle", "steel"]


def test_predictions_are_those_of_the_library(run, parts):
    settings = {"hidden": 3, "n_chains": 2, "n_warmup": 20, "n_draws": 20, "random_state": 0}
    model = bnnmc.BNNRegressor(**settings).fit(parts[INPUTS], parts["strength"])
    expected = model.predictive(parts[INPUTS])
    table = run("predict numbers.bnn parts.csv --level 0.8").table
    assert list(table) == ["strength_mean", "strength_sd", "strength_lower", "strength_upper"]
    exact = [expected.mean, expected.std, *expected.interval(0.8)]
    assert (np.abs(table.to_numpy().T - exact) < 0.01 * expected.std).all()
    assert table.equals(table.map(lambda value: float(f"{value:.6g}")))


def test_classes(run, parts):
    table = run("predict classes.bnn parts.csv").table
    assert list(table) == ["grade_predicted", "grade_p_fail", "grade_p_pass"]
    assert (table["grade_predicted"] == parts["grade"]).mean() > 0.85


def test_several_targets_keep_their_order(run, parts):
    run("fit parts.csv --target strength --target LOAD --ignore grade {tiny} -o two.bnn")
    means = run("predict two.bnn parts.csv").table.iloc[:, ::4]
    assert list(means) == ["strength_mean", "load_mean"]
    np.testing.assert_allclose(means.mean(), parts[["strength", "load"]].mean(), atol=0.3)


def test_columns_are_matched_by_name(run, parts):
    other = parts.iloc[:, ::-1].rename(columns=str.upper).replace("mild", "Mild")
    other.to_csv("other.csv", sep=";", decimal=",", encoding="utf-16")
    assert run("predict numbers.bnn other.csv").out == run("predict numbers.bnn parts.csv").out


def test_standard_input(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("parts.csv").read_bytes())))
    assert len(run("predict numbers.bnn -").table) == 60


def test_a_model_fitted_on_arrays_takes_columns_in_order(run, parts):
    model = bnnmc.load("numbers.bnn").fit(parts[["load"]].to_numpy(), parts["strength"].to_numpy())
    model.save("plain.bnn")
    Path("new.csv").write_text("anything\n1\n2\n")
    outcome = run("predict plain.bnn new.csv")
    np.testing.assert_allclose(outcome.table["y_mean"], model.predict([[1], [2]]), rtol=0.005)
    assert outcome.err == ""
    assert "exactly its 1 input" in run("predict plain.bnn parts.csv").err


def test_an_input_column_must_be_there(run):
    Path("new.csv").write_text("load,steel\n1,mild\n")
    code, out, err = run("predict numbers.bnn new.csv")
    assert (code, out) == (1, "")
    assert "has no column 'idle'" in err


def test_gaps_and_new_categories_are_predicted_as_the_library_does(run):
    Path("new.csv").write_text("load,idle,steel\n1,1,mild\n1,1,milf\nNA,1,\n")
    outcome = run("predict numbers.bnn new.csv")
    with pytest.warns(bnnmc.DataWarning):
        expected = bnnmc.load("numbers.bnn").predictive(pd.read_csv("new.csv"))
    np.testing.assert_allclose(outcome.table["strength_sd"], expected.std, rtol=0.005)
    assert outcome.err.count("\n") == 1
    assert "line 3, column 'steel': the category 'milf'" in outcome.err


def test_a_column_that_was_left_out_is_not_needed(run, parts):
    parts.assign(tag=[f"part {n}" for n in range(60)]).to_csv("tagged.csv", index=False)
    fitted = run("fit tagged.csv {numbers} -o m.bnn")
    assert "columns that are left out: 'tag'" in fitted.err
    assert re.search(r"\nsteel +category +0 +2 levels.*\ntag +unused", fitted.out)
    assert len(run("predict m.bnn parts.csv").table) == 60


def test_the_order_of_day_and_month_is_remembered(run, parts):
    days = [f"{1 + n % 12:02}/{1 + n // 12:02}/2024" for n in range(60)]
    parts.assign(load=days).to_csv("dated.csv", index=False)
    assert "--day-first" in run("fit dated.csv {numbers} -o m.bnn").err
    assert "2024-01-01 to 2024-05-12" in run("fit dated.csv {numbers} --day-first -o m.bnn").out

    def predicted(day, flag=""):
        Path("new.csv").write_text(f"load,idle,steel\n{day},1,mild\n")
        return run(f"predict m.bnn new.csv {flag}").table.iloc[0].tolist()

    assert predicted("02/05/2024") == predicted("2024-05-02") != predicted("2024-02-05")
    assert predicted("02/05/2024", "--month-first") == predicted("2024-02-05")


def test_skipped_rows_keep_their_place(run):
    Path("new.csv").write_text("load,idle,steel\n1,1,mild\noops,1,mild\n2,1,hard\n")
    table = run("predict numbers.bnn new.csv --skip-bad-rows --keep-columns").table
    assert table["load"].tolist() == ["1", "oops", "2"]
    assert table["strength_mean"].isna().tolist() == [False, True, False]


def test_each_row_gets_a_prediction_in_its_place(run):
    rows = ["1,1,mild,a", ",,,", "3,1,hard,b", "NA,NA,NA,NA", ",,,"]
    Path("new.csv").write_text("\n".join(["load,idle,steel,note", *rows]))
    table = run("predict numbers.bnn new.csv --skip-bad-rows").table
    assert len(table.dropna()) == 5
    assert table["strength_sd"][[1, 3, 4]].min() > table["strength_sd"][[0, 2]].max()
    table = run("predict numbers.bnn new.csv --no-keep-incomplete").table
    assert table["strength_mean"].notna().tolist() == [True, False, True, False, False]


def test_far_rows_are_pointed_out(run):
    assert run("predict numbers.bnn parts.csv").err == ""
    Path("new.csv").write_text("load,idle,steel\n4.2,1,mild\n40,1,mild\n")
    outcome = run("predict numbers.bnn new.csv")
    assert len(outcome.table) == 2
    assert "1 row far outside" in outcome.err
    assert "line 3, column 'load' is 40" in outcome.err


def test_formulas_stay_text_and_numbers_stay_numbers(run):
    Path("new.csv").write_text("=id;load;idle;steel\n=1+1;-0,5;1;mild\n@A1;1;1;mild\n-7;1;1;mild\n")
    table = run("predict numbers.bnn new.csv --keep-columns").table
    assert table["'=id"].tolist() == ["'=1+1", "'@A1", "-7"]
    assert table["load"].tolist() == [-0.5, 1, 1]
    assert run("predict numbers.bnn new.csv --keep-columns -o out.xlsx").code == 0
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [(c.value, c.data_type) for c in sheet[2][:2]] == [("=1+1", "s"), (-0.5, "n")]


def test_predicting_its_own_output_replaces_the_predictions(run):
    run("predict numbers.bnn parts.csv --keep-columns -o once.tsv")
    twice = run("predict numbers.bnn once.tsv --keep-columns").table
    pd.testing.assert_frame_equal(twice, pd.read_csv("once.tsv", sep="\t"))
