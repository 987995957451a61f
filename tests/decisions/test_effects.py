import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bnnmc
from bnnmc.decisions import averages
from tests.estimators.small_fits import fit_quietly, short

pytestmark = pytest.mark.filterwarnings("error")


def test_an_effect_averages_each_draw_over_the_training_rows(reactor, runs):
    X, found = runs[0], bnnmc.effect(reactor, "heat")
    draws = reactor.function_draws(X.assign(heat=found.grid[7])).mean(axis=2).reshape(-1, 2)
    assert (found.grid[0], found.grid[-1]) == (X.heat.min(), X.heat.max())
    assert_allclose(found.mean[7], draws.mean(axis=0), rtol=1e-6)
    ends = np.array(found.interval(0.5))[:, 7]
    assert_allclose(ends, np.quantile(draws, [0.25, 0.75], axis=0), rtol=1e-6)
    assert found.grid[found.mean[:, 0].argmax()] == pytest.approx(0.6, abs=0.07)


def test_two_columns_give_a_surface_at_the_held_values(reactor):
    found = bnnmc.effect(reactor, "stirs", "solvent", at={"heat": 0.2})
    assert [axis.tolist() for axis in found.grid] == [[1, 2, 3, 4, 5, 6], ["a", "b", "c"]]
    point = pd.DataFrame({"heat": [0.2], "stirs": 5, "solvent": "b"})
    assert_allclose(found.mean[4, 1], reactor.predict(point)[0], rtol=1e-5)
    assert found.to_frame().loc[(5, "b", "waste"), "mean"] == found.mean[4, 1, 1]
    assert_allclose(bnnmc.effect(reactor, [1, 2], at={0: 0.2}).mean, found.mean)


@pytest.fixture(scope="module")
def weighted():
    """A model in which the first input's slope differs from row to row, and its exact draws."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (900, 3))
    X[:100] = X[100:200]
    weights = np.where(X[:, 1] > 0, 1.6, 0.4) * (np.arange(900) % 9 > 0)
    y = X[:, 0] * (1 + 3 * X[:, 1]) + X[:, 2] + rng.normal(0, 0.2, 900)
    model = short(outcome="real", noise="gaussian", n_warmup=40, n_draws=50)
    fit_quietly(model, X, y, sample_weight=weights)
    draws = [model.function_draws(np.where([1, 0, 0], x, X)).reshape(-1, 900) for x in (-0.5, 0.5)]
    return model, np.average(draws, axis=2, weights=weights).T


def test_every_row_of_a_long_table_counts_by_its_weight(weighted):
    model, exact = weighted
    assert_allclose(bnnmc.effect(model, 0, grid=[-0.5, 0.5]).draws, exact, atol=1e-5)


def test_a_table_too_long_for_every_draw_leaves_an_error_far_inside_the_band(weighted, monkeypatch):
    monkeypatch.setattr(averages, "WORK", 0)
    monkeypatch.setattr(averages, "FEWEST_ROWS", 200)
    model, exact = weighted
    found = bnnmc.effect(model, 0, grid=[-0.5, 0.5]).draws
    found, exact = (np.hstack([each, np.diff(each)]) for each in (found, exact))
    assert np.abs(found - exact).max() > 1e-4
    assert (np.abs(found.mean(axis=0) - exact.mean(axis=0)) < 0.25 * exact.std(axis=0)).all()
    assert_allclose(found.std(axis=0) / exact.std(axis=0), 1.1, atol=0.2)


def test_a_classifiers_curves_are_probabilities(grader):
    found = bnnmc.effect(grader, "heat", grid=[0.1, 0.5, 0.9])
    assert_allclose(found.draws.sum(axis=-1), 1)
    assert found.mean.argmax(axis=1).tolist() == [0, 1, 2]


def test_grids_are_in_the_users_values(untidy):
    grids = {
        name: bnnmc.effect(untidy, name, grid=4).grid for name in untidy.feature_names_in_[:-1]
    }
    assert np.isfinite(grids["size"]).all()
    assert (grids["day"] == grids["day"].astype("M8[D]")).all()
    assert grids["hour"][1].second == 0
    assert grids["wait"].dtype.kind == "m"
    assert (grids["grade"].tolist(), grids["lid"].tolist()) == (["lo", "hi"], [False, True])


def test_a_grid_far_from_the_data_is_an_extrapolation(reactor):
    with pytest.warns(bnnmc.DataWarning, match="far outside.*'heat' is 50"):
        bnnmc.effect(reactor, "heat", grid=[0, 50])


def test_bad_input_names_its_cause(reactor, untidy):
    for call, words in [
        (lambda: bnnmc.effect(reactor, "haet"), "did you mean 'heat'"),
        (lambda: bnnmc.effect(reactor, "heat", 0), "two different ones"),
        (lambda: bnnmc.effect(reactor, [0, 1, 2]), "two different ones"),
        (lambda: bnnmc.effect(reactor, 0, grid=1), "grid must be a whole number"),
        (lambda: bnnmc.effect(reactor, 0, 1, grid=[1, 2, 3]), "a number or a pair"),
        (lambda: bnnmc.effect(reactor, 0, at={"heat": 1}), "the column that varies"),
        (lambda: bnnmc.effect(reactor, 0, at={"solvent": "z"}), "'z' was not in the training"),
        (lambda: bnnmc.effect(untidy, "blank"), "leaves it out"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
