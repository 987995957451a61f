"""`predict --why`, and `explain` on a mixture."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import bnnmc
from tests.estimators.small_fits import fit_quietly, tiny

POINT, INPUTS = "--set load=2.5 --set idle=1 --set steel=hard", ["load", "idle", "steel"]


def test_the_columns_are_those_of_python_and_add_up(run, parts):
    parts[:3].to_csv("new.csv", index=False)
    table = run("predict numbers.bnn new.csv --why --level 0.5").table
    found = bnnmc.contributions(bnnmc.load("numbers.bnn"), parts[INPUTS][:3])
    own = table[[f"strength_from_{name}" for name in INPUTS]]
    assert_allclose(own, found.mean, rtol=0.005)
    assert_allclose(table["strength_from_idle_upper"], found.interval(0.5)[1][:, 1], rtol=0.005)
    assert_allclose(table["strength_base"] + own.sum(axis=1), table["strength_mean"], atol=0.02)


def test_of_two_classes_the_second_is_explained(run):
    row = run(f"predict classes.bnn {POINT} --why").table.iloc[0]
    steps = ["grade_p_pass_base", *(f"grade_p_pass_from_{name}" for name in INPUTS)]
    assert_allclose(row[steps].sum(), row["grade_p_pass"], atol=0.003)
    assert "grade_p_fail_base" not in row


def test_a_slim_model_takes_a_background(run, parts):
    bnnmc.load("numbers.bnn").save("slim.bnn", slim=True)
    parts[:2].to_csv("usual.csv", index=False)
    assert "add --background TABLE" in run(f"predict slim.bnn {POINT} --why").err
    assert "add --why" in run(f"predict slim.bnn {POINT} --background usual.csv").err
    table = run(f"predict slim.bnn {POINT} --why --background usual.csv").table
    usual = bnnmc.load("slim.bnn").predict(parts[INPUTS][:2]).mean()
    assert_allclose(table["strength_base"], usual, rtol=0.005)


def test_explain_says_that_it_keeps_a_sum(run, monkeypatch):
    monkeypatch.setattr("bnnmc.decisions.sensitivities.MOST_POINTS", 8)
    X = pd.DataFrame(np.random.default_rng(0).dirichlet([1, 1, 1], 20), columns=[*"abc"])
    fit_quietly(tiny(noise="gaussian"), X, X.a).save("blend.bnn")
    kept, free = (
        run(f"explain blend.bnn --effect a {flag}").out for flag in ("", "--no-identities")
    )
    assert (kept.count("Kept a + b + c = 1"), "correlated" in kept) == (2, False)
    assert ("Kept" in free, "correlated" in free) == (False, True)
    assert "pass --no-identities" in run("explain blend.bnn --set a=0.6 --set b=0.6").err
