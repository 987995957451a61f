"""Every result reads as text and in a notebook, where the user's names stay text."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import bnnmc
from bnnmc.results.tables import PrintsAsTable
from tests.estimators.small_fits import fit_quietly, tiny

NAME = "<script>"
rng = np.random.default_rng(0)
X = pd.DataFrame({"x": rng.normal(size=30), NAME: rng.choice([f"{NAME}a", "b"], 30)})
Y = pd.DataFrame(np.exp(rng.normal(size=(30, 2))), columns=[f"{NAME}y", "z"])
RESULTS = {
    "predictive": lambda model: model.predictive(X),
    "effect": lambda model: bnnmc.effect(model, "x", NAME, grid=3),
    "survival": lambda model: bnnmc.survival(model, times=[1, 2], by=NAME),
    "contrast": lambda model: bnnmc.contrast(model, NAME),
    "outcomes": lambda model: model.outcome_,
    "chain": lambda model: bnnmc.MarkovChain(np.eye(2), [NAME, "b"]),
}


@pytest.fixture(scope="module")
def model():
    return fit_quietly(tiny(), X, Y)


@pytest.mark.filterwarnings("ignore::bnnmc.DataWarning")
@pytest.mark.parametrize("name", RESULTS)
def test_a_name_is_shown_as_text(name, model):
    found = RESULTS[name](model)
    assert NAME in str(found)
    assert "&lt;script&gt;" in found._repr_html_()
    assert NAME not in found._repr_html_()


def test_no_exported_result_is_left_with_a_default_form():
    classes = [each for name in bnnmc.__all__ if isinstance(each := getattr(bnnmc, name), type)]
    others = {each for each in classes if not hasattr(each, "get_params")} - {bnnmc.SpinSystem}
    results = {each for each in others if not issubclass(each, Warning | float)}
    plain = {each for each in results if each.__repr__ is not PrintsAsTable.__repr__}
    # The rest are settings and single figures, which read as one line.
    assert len(results - plain) > 20
    assert all(dataclasses.is_dataclass(each) for each in plain)
    assert not any(hasattr(each, "summary") for each in plain)


def test_a_long_grid_is_thinned_and_keeps_its_ends_and_outputs(model):
    effect = bnnmc.effect(model, "x", grid=50)
    shown, whole = effect.summary().to_frame().to_numpy(), effect.to_frame().to_numpy()
    np.testing.assert_array_equal(shown[[0, 1, -2, -1]], whole[[0, 1, -2, -1]])
    assert "50 of 100 rows" in str(effect)


@pytest.mark.parametrize("center", [0.1, 1500, -12_345_678])
def test_a_narrow_interval_keeps_its_digits(center):
    y = center + 1e-3 * Y["z"]
    found = bnnmc.BayesianLinearRegression().fit(X[["x"]], y).predictive(X[["x"]][:1])
    lower, upper = map(float, str(found).split()[-2:])
    np.testing.assert_allclose(upper - lower, np.ptp(found.interval(0.9)), rtol=0.1)


def test_rows_are_named_by_their_index(model):
    days = pd.MultiIndex.from_product([["a"], pd.date_range("2020-01-01", periods=30)])
    assert "a, 2020-01-02, z " in str(model.predictive(X.set_axis(days)))
