import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bnnmc
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, rms, tiny

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)
SETTINGS = {"hidden": 6, "n_chains": 2, "random_state": 0}


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 2)), columns=["risk", "age"])
    is_treated = rng.random(400) < 0.15 + 0.7 * expit(3 * X.risk)
    X["arm"], effects = np.where(is_treated, "drug", "control"), 1 + X.age / 2
    y = 9 + 2 * np.tanh(2 * X.risk) + is_treated * effects + rng.normal(0, 0.4, 400)
    weights = rng.integers(1, 3, 400) * (X.index != 7)
    model = bnnmc.BNNRegressor(treatment="arm", noise="gaussian", **SETTINGS).fit(X, y)
    return model, X, effects, tiny(treatment="arm").fit(X, y, sample_weight=weights), weights


def test_a_confounded_effect_is_found_for_all_and_for_each(study):
    model, _, effects, *_ = study
    found = bnnmc.contrast(model, "arm")
    assert found.values == ("control", "drug")
    assert found.draws.ndim == 1
    assert found.mean == pytest.approx(effects.mean(), abs=0.15)
    assert rms(found.by_row["mean"] - effects) < 0.2
    assert found.by_row["overlap"].all()
    assert "unmeasured confounding" in str(found)


@pytest.mark.parametrize("scale", ["difference", "ratio"])
def test_it_is_the_weighted_average_of_the_model_s_own_draws(study, scale):
    _, X, _, model, weights = study
    first, second = (
        model.function_draws(X.assign(arm=v)).reshape(-1, 400) for v in ("control", "drug")
    )
    compared = np.subtract if scale == "difference" else np.divide
    found = bnnmc.contrast(model, "arm", scale=scale)
    wanted = compared(*(np.average(each, 1, weights) for each in (second, first)))
    assert found.draws == pytest.approx(wanted, rel=1e-4)
    by_row = compared(second, first).mean(axis=0)[found.by_row.index]
    assert found.by_row["mean"].to_numpy() == pytest.approx(by_row, abs=1e-4)


def test_rows_are_a_mask_positions_or_a_table_with_or_without_the_column(study):
    model, X, *_ = study
    is_old = X.age > 1
    wanted = bnnmc.contrast(model, "arm", is_old).by_row
    assert wanted.index.equals(X.index[is_old])
    assert wanted["mean"].mean() > 1.4
    for rows in 1 * is_old, np.flatnonzero(is_old), X[is_old], X[is_old].drop(columns="arm"):
        pd.testing.assert_frame_equal(bnnmc.contrast(model, "arm", rows).by_row, wanted)
    reversed_ = bnnmc.contrast(model, "arm", is_old, ("drug", "control"))
    assert reversed_.mean == pytest.approx(-wanted["mean"].mean())


def test_a_treatment_does_not_change_a_missing_confounder(study):
    model, X, *_ = study
    rows = X[:50].assign(risk=np.nan, age=0)
    assert bnnmc.contrast(model, "arm", rows).mean == pytest.approx(1, abs=0.25)


def test_it_says_where_the_groups_do_not_overlap():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=300), "ward": np.tile(list("abc"), 100)})
    X["z"] = (rng.random(300) < 0.5) & (X.ward != "c")
    model = tiny(treatment="z").fit(X, X.x + X.z + rng.normal(size=300))
    with pytest.warns(bnnmc.DataWarning, match="do not overlap.*'ward' is c"):
        found = bnnmc.contrast(model, "z")
    assert np.mean(found.by_row["overlap"] == (X.ward != "c")) > 0.9


def test_classes_doses_and_arms():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.uniform(0, 2, 500), "arm": rng.choice(list("abc"), 500)})
    y = rng.random(500) < expit(2 * X.dose - 2 + (X.arm == "c"))
    model = bnnmc.BNNClassifier(treatment=list(X), **SETTINGS).fit(X, y)
    wanted = expit(2 * X.dose - 1).mean() - expit(2 * X.dose - 2).mean()
    assert bnnmc.contrast(model, "arm", values=("a", "c")).mean == pytest.approx(wanted, abs=0.12)
    assert bnnmc.contrast(model, "dose", values=(0.5, 1.5)).mean == pytest.approx(0.44, abs=0.12)
    with pytest.raises(ValueError, match="3 values: name the two"):
        bnnmc.contrast(model, "arm")


def test_bad_requests(study):
    model, X, *_ = study
    for message, arguments in {
        "scale": {"scale": "odds"},
        "a pair": {"values": ["drug"]},
        "mask or positions of the 400": {"rows": [True, False]},
        "no training row": {"rows": X.age > 99},
        "horizon is for": {"of": "mean", "horizon": 3},
    }.items():
        with pytest.raises(ValueError, match=message):
            bnnmc.contrast(model, "arm", **arguments)
    with pytest.warns(bnnmc.DataWarning, match="not named in treatment="):
        bnnmc.contrast(model, "age", values=(0, 1))
    with pytest.raises(ValueError, match=r"row 0.*a treatment must be known"):
        model.predict(X.assign(arm=None))
