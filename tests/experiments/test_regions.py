"""Mixtures, steps, untried categories, exact results and failed runs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bnnmc
from bnnmc.estimators.failures import failed_runs
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, fit_quietly, short, tiny

pytestmark = pytest.mark.filterwarnings(
    "error", IGNORE_SHORT_RUNS, "ignore:y is FAILED", "ignore:X has categ", "ignore:Only 2 of"
)


def suggest(model, *candidates, **options):
    return bnnmc.suggest(model, *candidates, random_state=0, **options)


def test_a_mixture_is_kept_with_nothing_stated(blend):
    found = suggest(blend, n=2)
    assert_allclose(found.sum(axis=1), 1)
    assert found.attrs["identities"] == ["a + b + c = 1"]
    assert not np.allclose(suggest(blend, n=2, identities=False).sum(axis=1), 1, atol=0.05)
    with pytest.warns(bnnmc.DataWarning, match="a . b . c = 1, but the bounds and constraints"):
        assert_allclose(suggest(blend, constraints="a + b + c = 0.9").sum(axis=1), 0.9)


def test_candidates_may_miss_a_sum_by_their_rounding_and_no_more(blend):
    pool = pd.DataFrame([[0.5, 0.3, 0.2], [0.033, 0.333, 0.633], [0, 0.1, 1]], columns=[*"abc"])
    assert suggest(blend, pool, constraints="a + b + c = 1", n=2).index.tolist() == [1, 0]
    with pytest.warns(bnnmc.DataWarning, match="the 1 candidates that do not are left out"):
        assert suggest(blend, pool).index[0] == 1


def test_steps_and_untried_categories_are_offered(reactor):
    bounds = {"heat": bnnmc.Range(0.1, 0.9, 0.2), "solvent": ["a", "z"], "stirs": 2}
    with pytest.warns(bnnmc.DataWarning, match="'z' was not in the training data"):
        found = suggest(reactor, bounds=bounds, n=3)
    assert set(found.heat) <= {0.1, 0.3, 0.5, 0.7, 0.9}
    assert "z" in set(found.solvent) <= {"a", "z"}


@pytest.mark.parametrize("goal", ["max", "learn"])
def test_an_exact_setting_is_never_run_twice(goal):
    grid = pd.DataFrame([(a, b) for a in range(4) for b in range(4)], columns=["a", "b"])
    X, rest = grid.drop([1, 6, 8]), grid.loc[[1, 6, 8]]
    model = fit_quietly(tiny(noise="none"), X, -((X.a - 2.0) ** 2) - X.b)
    for candidates in None, grid:
        with pytest.warns(bnnmc.DataWarning, match="Only 3 of 5"):
            assert len(suggest(model, candidates, n=5, goal=goal).merge(rest)) == 3
        with pytest.raises(ValueError, match="nothing left to try"):
            suggest(model, candidates, goal=goal, pending=rest)


def test_exact_results_are_followed_closely():
    X = np.random.default_rng(0).random((14, 2))
    y = np.sin(7 * X[:, 0]) * np.cos(5 * X[:, 1])
    mean, sd = bnnmc.BNNRegressor(noise="none", random_state=0).fit(X, y).predict(X, True)
    assert np.abs(mean - y).max() < 0.03 * y.std()
    assert sd.max() < 0.1 * y.std()


def test_the_search_keeps_away_from_where_runs_failed():
    """The gain goes on rising into a region where no run gives a result."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"heat": np.linspace(0, 1, 30), "time": rng.random(30)})
    works = X.heat < 0.6
    model = fit_quietly(short(noise="gaussian"), X[works], X.heat[works] + rng.normal(0, 0.02, 18))
    bounds = dict.fromkeys(X, (0.0, 1.0))
    assert suggest(model, bounds=bounds).heat[0] > 0.9
    assert 0.5 < suggest(model, bounds=bounds, failed=X[~works]).heat[0] < 0.7
    recipe = bnnmc.best(model, bounds=bounds, failed=X[~works])
    assert 0.3 < recipe.heat[0] < 0.6
    assert recipe.chance_of_result[0] > 0.7


def test_a_model_keeps_its_failed_runs_through_updates_and_files(tmp_path):
    X = pd.DataFrame(
        {
            "heat": np.arange(12.0) % 5,
            "salt": [*"xyxyxyxyxyx", "z"],
            "wait": pd.to_timedelta(np.arange(12), "min"),
            "day": pd.date_range("2024-01-01", periods=12),
        }
    )
    y = pd.Series([*np.sin(np.arange(10)), "FAILED", " failed (leak)"])
    with pytest.warns(bnnmc.DataWarning):
        model = tiny(time=None).fit(X[:11], y[:11]).update(X, y)
    with pytest.raises(ValueError, match="not a number"):
        model.fit(X, y.replace(0.0, "none left"))
    model.save(tmp_path / "whole.bnn")
    for each in model, bnnmc.load(tmp_path / "whole.bnn"), pickle.loads(pickle.dumps(model)):
        assert len(failed_runs(each)) == 2
        assert sorted(suggest(each, X[8:], n=4).index) == [8, 9]
    model.save(tmp_path / "slim.bnn", slim=True)
    assert len(failed_runs(bnnmc.load(tmp_path / "slim.bnn"))) == 0
    assert len(failed_runs(model.fit(X[:10], y[:10].astype(float)))) == 0


def test_a_frame_serves_as_a_lab_book():
    bounds = {"no": (1, 12), "salt": [1, "x"]}
    ask = {"bounds": bounds, "goal": {"gain": "max"}, "estimator": short(noise="none")}
    book = bnnmc.design(bounds, 12).sort_values("no").assign(gain=None, note="ignored")
    with pytest.warns(bnnmc.DataWarning, match="'gain' has 0 of the 4 results"):
        assert len(suggest(book, n=3, **ask).merge(book)) == 0
    book["gain"] = -((book.no - 8.0) ** 2)
    new = suggest(book, **ask)
    assert new.no[0] in (7, 8, 9)
    assert len(suggest(pd.concat([book, new]), **ask).merge(pd.concat([book, new]))) == 0
    assert bnnmc.best(book, **ask).no[0] == 8
    with pytest.raises(ValueError, match="one column with the name 'cost'"):
        suggest(book, bounds=bounds, goal={"cost": "min"})
