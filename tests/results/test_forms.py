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


def test_a_long_result_is_cut_short_and_says_so(model):
    effect = bnnmc.effect(model, "x", grid=50)
    np.testing.assert_allclose(effect.summary().to_frame(), effect.to_frame()[:60])
    assert str(effect).endswith("... and 40 more")
