"""The options of `fit` reach the model."""

import numpy as np
import pandas as pd
import pytest

import bnnmc


def test_monotone_holds_even_against_the_data(run):
    assert run("fit parts.csv {numbers} --monotone LOAD=down -o m.bnn").code == 0
    rows = pd.DataFrame({"load": np.linspace(0, 4, 9), "idle": 1, "steel": "mild"})
    assert (np.diff(bnnmc.load("m.bnn").function_draws(rows)) <= 1e-5).all()


def test_standard_inputs(run):
    assert run("fit parts.csv {numbers} --inputs standard -o m.bnn").code == 0
    assert bnnmc.load("m.bnn").inputs == "standard"


def test_the_outcome_is_printed_and_kept_to(run, parts):
    parts.assign(strength=parts["strength"].round().clip(1, 5)).to_csv("rated.csv", index=False)
    out = run("fit rated.csv {numbers} --outcome 0..6/1 -o m.bnn").out
    assert "Target strength: whole numbers from 0 to 6" in out
    ends = run("predict m.bnn parts.csv").table[["strength_lower", "strength_upper"]]
    assert ends.isin(range(7)).all(axis=None)


def test_censoring_by_cell_or_by_column_is_the_librarys(run, parts):
    is_above, y = parts["strength"] > 4, parts["strength"].clip(upper=4)
    parts.assign(strength=y.astype(str).mask(is_above, ">4")).to_csv("cells.csv", index=False)
    parts.assign(strength=y, broke=~is_above).to_csv("marked.csv", index=False)
    X = parts[["load", "idle", "steel"]]
    expected = bnnmc.load("numbers.bnn").fit(X, y, censored=is_above).predict(X)
    assert expected.max() > 4.5
    for table in ("cells.csv", "marked.csv --censored broke=false"):
        assert run(f"fit {table} {{numbers}} -o m.bnn").code == 0
        np.testing.assert_array_equal(bnnmc.load("m.bnn").predict(X), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--monotone load", "needs COL=up or COL=down"),
        ("--monotone strength=up", "'strength', which is not an input"),
        ("--monotone load=up --monotone Load=down", "both up and down"),
        ("--outcome 1-5", "or LOW..HIGH[/STEP]"),
        ("--outcome 5..1", "lower must be below upper"),
        ("--outcome count", "parts.csv, line 2, column 'strength': "),
    ],
)
def test_refusals(run, options, message):
    code, _, err = run(f"fit parts.csv {{numbers}} {options} -o m.bnn")
    assert code != 0
    assert message in err


def test_effort_reaches_the_model_and_a_bad_one_is_refused(run):
    assert run("fit parts.csv {numbers} --effort 0.5 -o m.bnn").code == 0
    assert bnnmc.load("m.bnn").effort == 0.5
    refused = run("fit parts.csv {numbers} --effort 5000 -o other.bnn")
    assert refused.code == 1
    assert "effort must be at most 1,000" in refused.err
