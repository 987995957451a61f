"""Time, groups, treatments, trials, order, entry and detection limits from the shell."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnnmc
from tests.estimators.structured import GRADES, TABLES


def write(name, **further):
    X, y, _ = TABLES[name]
    X.assign(y=y.array, **further).to_csv("t.csv", index=False)
    return X


def test_ahead_makes_each_series_next_rows(run):
    write("panel")
    fitted = run("fit t.csv --target y --group shop -o m.bnn {tiny}")
    assert "month by shop" in fitted.out
    done, model = run("predict m.bnn --ahead 2"), bnnmc.load("m.bnn")
    assert "takes 'x' as unknown" in done.err
    assert "far outside" not in done.err
    assert done.table.month.tolist() == ["2024-01-01", "2024-02-01"] * 4
    assert done.table.shop.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert done.table.y_mean.to_numpy() == pytest.approx(
        model.predict(model.future_rows(2)), abs=0.1
    )
    one = run("predict m.bnn --ahead 3 --set shop=2 --set x=0 -o f.xlsx")
    assert not one.err
    assert pd.read_excel("f.xlsx").month.dt.month.tolist() == [1, 2, 3]
    assert "not both" in run("predict m.bnn t.csv --ahead 1").err
    assert "name one in --time" in run("predict numbers.bnn --ahead 1").err


def test_a_number_can_be_the_time_and_a_date_need_not_be(run):
    write("series", step=np.arange(96) / 2)
    run("fit t.csv --target y --time step --ignore day -o m.bnn {tiny}")
    assert run("predict m.bnn --ahead 2").table.step.tolist() == [48, 48.5]
    run("fit t.csv --target y --time none -o m.bnn {tiny}")
    assert bnnmc.load("m.bnn").time is None


def test_a_treatment_s_effect_is_printed_and_reported(run):
    write("treatment")
    out = run("fit t.csv --target y --treatment dose -o m.bnn {tiny}").out
    assert "Average effect of dose = 1 against 0" in out
    assert "unmeasured confounding" in out
    assert run("report m.bnn --folds 2 -o r.html").code == 0
    assert "What does the treatment do?" in Path("r.html").read_text()
    assert "a model file has its own" in run("report m.bnn --treatment x -o r.html").err
    assert "is a target" in run("fit t.csv --target y --treatment y -o m.bnn").err


def test_a_report_has_the_forecast_the_shares_and_the_curve(run):
    write("panel", gone=np.arange(96) % 5 == 0)
    line = "report t.csv --target y --time month --group shop --censored gone --folds 2 -o r.html"
    assert "ordered by 'month'" in run(line + " {tiny}").out
    page = Path("r.html").read_text()
    for words in "What comes next?", "related rows share?", "How long do they last?", "what-if":
        assert words in page


@pytest.mark.parametrize(("name", "option"), [("trials", "--trials n"), ("entry", "--entry age")])
def test_known_columns_reach_the_model_and_errors_name_the_line(run, name, option):
    X = write(name)
    assert run(f"fit t.csv --target y {option} -o m.bnn {{tiny}}").code == 0
    assert getattr(bnnmc.load("m.bnn"), name) == X.columns[1]
    X.assign(y=np.where(X.index == 3, 77 if name == "trials" else 0, TABLES[name][1])).to_csv(
        "t.csv", index=False
    )
    assert "line 5, column 'y'" in run(f"cv t.csv --target y {option} {{tiny}}").err


def test_ordered_classes_keep_their_order_through_an_update(run):
    X = write("ordered")
    assert run("fit t.csv --target y --ordered 'low, fair,high' -o m.bnn {tiny}").code == 0
    X.assign(x=X.x + 1, y="High")[:5].to_csv("more.csv", index=False)
    assert run("update m.bnn more.csv").code == 0
    model = bnnmc.load("m.bnn")
    assert model.classes_[np.argsort(model._fit.model.family.ranks)].tolist() == GRADES
    assert "not among the classes" in run("fit t.csv --target y --ordered low,high -o m.bnn").err


def test_non_detects_are_censored_or_their_limit_is_asked_for(run):
    X, y, _ = TABLES["entry"]
    X.assign(y=y.round(2).astype(object).mask(y < 1.2, "n.d.")).to_csv("t.csv", index=False)
    done = run("fit t.csv --target y -o m.bnn {tiny}")
    assert f"like 'n.d.' as censored, below {y[y >= 1.2].min():.2f}" in done.err
    assert bnnmc.load("m.bnn")._fit.model.given.fields["censored"].sum() == -(y < 1.2).sum()
    X.assign(y=y, age=X.age.astype(object).mask(X.index == 2, "ND")).to_csv("t.csv", index=False)
    refused = run("fit t.csv --target y --skip-bad-rows -o m.bnn").err
    assert "line 4" in refused
    assert "write that limit" in refused
    assert "drop" not in refused
