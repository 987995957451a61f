"""The summary of where the training rows lie seldom flags a row like them, and holds none."""

import json

import numpy as np
import pandas as pd
import pytest

from bnnmc.cli.report.panel.controls import choose_controls
from bnnmc.cli.report.panel.opening import opening_row
from bnnmc.cli.report.panel.support import Support
from bnnmc.cli.report.what_if import what_if_panel
from tests.cli.report.panel_models import blends
from tests.estimators.small_fits import tiny

pytestmark = pytest.mark.filterwarnings(
    "ignore::bnnmc.SamplingWarning", "ignore::bnnmc.DataWarning"
)


def summarised(X):
    y = np.random.default_rng(0).normal(size=len(X))
    model = tiny(noise="gaussian", outcome="real", inputs="standard").fit(X, y)
    controls = choose_controls(model)
    return model, controls, Support.of(model._fitted.model, controls)


def flagged(model, support, X):
    return np.mean(support.count_flags(model._cells(X)) > 0)


def test_no_training_row_and_few_new_ones_are_flagged_but_shuffled_ones_are():
    rng = np.random.default_rng(0)
    X, new = blends(rng), blends(rng, 1000)
    X.loc[::7, "weight"] = np.nan
    model, _, support = summarised(X)
    assert flagged(model, support, X) == 0
    assert flagged(model, support, new) < 0.12  # 25 seeds gave 0.024 on average, and up to 0.09
    assert flagged(model, support, new.assign(heat=rng.permutation(new["heat"]))) > 0.4


def test_independent_columns_raise_few_flags_however_many_they_are():
    X, new = np.split(np.random.default_rng(0).lognormal(size=(1100, 25)), [100])
    model, _, support = summarised(X)
    assert flagged(model, support, new) < 0.08


def test_the_hole_in_a_ring_is_flagged_and_the_panel_opens_on_the_ring():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 200)
    model, controls, support = summarised(np.column_stack([np.cos(angles), np.sin(angles)]))
    assert flagged(model, support, np.zeros((1, 2))) == 1
    start = opening_row(model._fitted.model, controls, support)
    assert np.hypot(*start) == pytest.approx(1, abs=0.1)


def test_the_opening_row_obeys_an_identity_and_the_page_holds_no_row_or_id():
    X = blends(np.random.default_rng(0)).assign(who=[f"person {k % 100}" for k in range(150)])
    data = what_if_panel(summarised(X)[0], 0.9).data
    start = pd.Series({each["name"]: each["start"] for each in data["controls"]})
    assert start[["sand", "clay", "silt"]].sum() == pytest.approx(100)
    text = json.dumps(data)
    assert "person" not in text
    assert sum(f"{value:.12f}"[:-2] in text for value in X["height"]) <= 2  # the range's ends
