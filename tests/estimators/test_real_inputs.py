"""Fits to tables as they come: gaps, many categories, dates, wild values and known directions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import bnnmc
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, assert_same_draws, rms, short, tiny

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS, "ignore::bnnmc.DataWarning")


def fitted(X, y, **settings):
    plain = {"outcome": "real", "noise": "gaussian", "n_warmup": 80, "n_draws": 100}
    return short(**plain | settings).fit(X, y)


def coverage(predictive, y):
    lower, upper = predictive.interval(0.9)
    return np.mean((lower <= y) & (y <= upper))


def mixed_table(n=120, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "id": [f"row {k}" for k in range(n)],
            "dose": np.where(rng.random(n) < 0.2, np.nan, np.exp(2 * rng.normal(size=n))),
            "site": [f"s{k % 40}" if k % 11 else None for k in range(n)],
            "soil": rng.choice(np.array(["clay", "sand", None]), n),
            "day": pd.Timestamp("2023-01-01", tz="Europe/Oslo")
            + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "plot": rng.integers(3, size=n),
        }
    )
    return X, rng.normal(size=n)


@pytest.mark.parametrize("missing_in_training", [0, 0.25])
def test_a_row_that_lacks_an_input_gets_a_wider_interval_that_covers(missing_in_training):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 3))
    X[:, 2] = 0.8 * X[:, 0] + 0.6 * X[:, 2]  # it tells of the first, and has no effect itself
    y = 2 * X[:, 0] + np.sin(X[:, 1]) + 0.2 * rng.normal(size=1200)
    X[:200, 0][rng.random(200) < missing_in_training] = np.nan
    model = fitted(X[:200], y[:200])
    whole, lacking = (model.predictive(X[200:] * keep) for keep in (1, [np.nan, 1, 1]))
    assert whole.std.mean() == pytest.approx(0.2, rel=0.25)
    assert lacking.std.mean() == pytest.approx(np.hypot(2 * 0.6, 0.2), rel=0.2)
    assert 0.83 < coverage(whole, y[200:]) < 0.96
    assert 0.83 < coverage(lacking, y[200:]) < 0.96


def test_that_a_cell_is_missing_may_itself_be_the_signal():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(100) < 0.3, np.nan, rng.normal(size=100))
    model = fitted(x[:, None], 3 * np.isnan(x) + 0.1 * rng.normal(size=100))
    assert_allclose(model.predict([[np.nan], [0]]), [3, 0], atol=0.15)


@pytest.mark.parametrize("n_levels", [25, 80])
def test_a_new_level_is_drawn_from_the_spread_of_the_others(n_levels):
    rng = np.random.default_rng(0)
    effects, site = rng.normal(size=n_levels), np.arange(4 * n_levels) % n_levels
    y = effects[site] + 0.3 * rng.normal(size=len(site))
    model = fitted(site[:, None], y, categorical=[0])
    assert "Repeats of one design" not in str(model.posterior_.summary())
    known = model.predictive(np.arange(n_levels)[:, None], noise=False)
    assert rms(known.mean - effects) < 0.25
    with pytest.warns(bnnmc.DataWarning, match="not in the training data") as caught:
        new = model.predictive([[999], [999], [1000]], noise=False)
    assert len(caught) == 1
    assert_allclose(new.std, effects.std(), rtol=0.35)
    same, again, other = model.function_draws([[999], [999], [1000]]).reshape(-1, 3).T
    assert_array_equal(same, again)
    assert abs(np.corrcoef(same, other)[0, 1]) < 0.35
    assert model.posterior_.draws["hidden_weights"].shape[2] == n_levels


def test_a_level_of_one_row_shrinks():
    rng = np.random.default_rng(0)
    site = np.r_[np.arange(200) % 10, 10]
    y = np.r_[0.3 * rng.normal(size=10)[site[:-1]] + rng.normal(size=200), 3]
    assert fitted(site[:, None], y, categorical=[0]).predict([[10]])[0] < 1.2


def test_a_weekly_cycle_carries_on_past_the_data():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=154)})
    truth = 2.0 * (days["day"].dt.day_of_week >= 5) + np.arange(154) / 100
    model = fitted(days[:140], truth[:140] + np.random.default_rng(0).normal(0, 0.1, 140))
    assert rms(model.predict(days[140:]) - truth[140:]) < 0.15


def test_one_wild_cell_does_no_harm():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (400, 2))
    truth = np.sin(2 * X[:, 0]) + X[:, 1] / 2
    X[7, 0] = -999
    with pytest.warns(bnnmc.DataWarning, match="-999"):
        model = fitted(X[:150], truth[:150] + rng.normal(0, 0.1, 150))
    assert rms(model.predict(X[150:]) - truth[150:]) < 0.12


def test_an_input_over_many_decades_is_followed_in_all_of_them():
    rng = np.random.default_rng(0)
    logs = rng.normal(0, 2.5, 150)
    model = fitted(np.exp(logs)[:, None], np.sin(logs) + rng.normal(0, 0.1, 150))
    grid = np.linspace(-3.5, 3.5, 50)
    assert rms(model.predict(np.exp(grid)[:, None]) - np.sin(grid)) < 0.1


def test_a_line_is_still_covered_far_from_the_data():
    rng = np.random.default_rng(0)
    x, far = rng.random(100), np.array([3.0, 10, 20])
    model = fitted(pd.DataFrame({"dose": x}), 2 * x + rng.normal(0, 0.1, 100))
    with pytest.warns(bnnmc.DataWarning, match="far outside.*'dose'"):
        predictive = model.predictive(pd.DataFrame({"dose": far}))
    assert (predictive.cdf(2 * far) < 0.99).all()
    assert (np.diff(predictive.std) > 0.3).all()


@pytest.mark.parametrize("hidden", [4, (3, 3, 3)])
@pytest.mark.parametrize("kind", [bnnmc.BNNRegressor, bnnmc.BNNClassifier])
@pytest.mark.parametrize("sampler", ["hmc", "metropolis"])
def test_monotone_holds_in_every_draw(kind, hidden, sampler):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(60, 3)), columns=["dose", "age", "other"])
    X["other"] += 3 * X["dose"]
    y = np.sin(3 * X["dose"]) + X["age"] ** 2 - X["other"]
    X.loc[::5, "other"] = np.nan
    model = tiny(kind, hidden=hidden, sampler=sampler, monotone={"dose": 1, 1: -1}, dtype="float64")
    model.fit(X, y > 0 if kind is bnnmc.BNNClassifier else y)
    for column, sign in ("dose", 1), ("age", -1):
        for row in 0, 1:  # the first lacks its third value
            draws = model.function_draws(
                X.iloc[[row] * 40].assign(**{column: np.linspace(-6, 6, 40)})
            )
            rises = sign * np.diff(draws[..., 1] if draws.ndim == 4 else draws, axis=2)
            assert rises.min() > -1e-12
            assert rises.max() > 0


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"monotone": ["dose"]}, "must map columns"),
        ({"monotone": {"dose": "up"}}, "must be 1"),
        ({"monotone": {"dos": 1}}, "did you mean 'dose'"),
        ({"monotone": {"site": 1}}, "no order"),
        ({"inputs": "robust"}, "inputs must be one of"),
    ],
)
def test_bad_settings_are_named(settings, words):
    with pytest.raises(ValueError, match=words):
        tiny(**settings).fit(*mixed_table())


def test_sign_constraints_that_a_second_layer_undoes_are_pointed_out():
    signs = [bnnmc.Constraint("input", lower=0, index=0), bnnmc.Constraint("output", lower=0)]
    model = tiny(hidden=(2, 2), prior=bnnmc.HierarchicalPrior(signs))
    with pytest.warns(bnnmc.SamplingWarning, match="monotone="):
        model.fit(np.eye(3), [0, 1, 2])


@pytest.mark.parametrize("settings", [{}, {"inputs": "standard"}, {"sampler": "metropolis"}])
def test_a_mixed_table_is_saved_resumed_and_predicted_row_by_row(settings, tmp_path):
    (X, y), new = mixed_table(), mixed_table(12, seed=1)[0]
    new.loc[3, ["site", "soil", "plot"]] = "elsewhere", "peat", 7
    if "sampler" in settings or "inputs" in settings:
        X, new = X.drop(columns="id"), new.drop(columns="id")
    settings = settings | {"categorical": ["plot"]}
    tiny(**settings).fit(X, y).save(tmp_path / "model.bnn")
    model = bnnmc.load(tmp_path / "model.bnn").resume(5)
    assert_same_draws(model, tiny(**settings, n_draws=15).fit(X, y))
    together = model.predictive(new)
    assert np.isfinite([together.mean, together.std, together.logpdf(y[:12])]).all()
    assert_allclose([model.predict(new[k : k + 1])[0] for k in range(12)], together.mean, atol=1e-5)
    assert model.relevance_.shape == (X.shape[1],)


def test_inputs_says_how_each_column_was_taken():
    with pytest.warns(bnnmc.DataWarning, match="left out: 'id'"):
        inputs = tiny().fit(*mixed_table()).inputs_
    assert inputs["kind"].tolist() == ["unused", "number", "category", "category", "date", "number"]
    assert inputs.loc["id", "encoding"] == "left out"
    assert "logarithm, missing flag, gaps inferred" in inputs.loc["dose", "encoding"]


def test_a_wide_sparse_table_finds_the_few_inputs_that_matter():
    rng = np.random.default_rng(0)
    X = (rng.random((260, 150)) < 0.2) * 1.0
    truth = 3 * X[:, 0] - 3 * X[:, 1]
    model = fitted(sparse.csr_array(X[:60]), truth[:60] + rng.normal(0, 0.2, 60), hidden=3)
    assert rms(model.predict(sparse.csc_matrix(X[60:])) - truth[60:]) < 0.4
    assert set(np.argsort(model.relevance_)[-2:]) == {0, 1}


@pytest.mark.parametrize("repeats", [1, 1000])
def test_repeats_of_an_incomplete_row_do_not_share_its_missing_value(repeats):
    X, labels = np.repeat([[0], [1], [np.nan]], 2, axis=0), [0, 1] * 3
    weights = repeats * np.array([80, 20, 20, 80, 6, 54])
    model = short(bnnmc.BNNClassifier, hidden=3, n_warmup=80, n_draws=80).fit(X, labels, weights)
    assert_allclose(model.predict_proba(X[::2])[:, 1], [0.2, 0.8, 0.9], atol=0.08)


@pytest.mark.parametrize(("n_levels", "monotone"), [(3, None), (40, None), (3, {"grade": 1})])
def test_a_new_level_of_an_ordered_category_has_no_rank(n_levels, monotone):
    grades = pd.Categorical(np.arange(120) % n_levels, ordered=True)
    X = pd.DataFrame({"grade": grades, "x": np.arange(120.0)})
    model = tiny(monotone=monotone).fit(X, np.random.default_rng(0).normal(size=120))
    for x in 5, np.nan:
        assert abs(model.predict(pd.DataFrame({"grade": [99], "x": [x]}))[0]) < 5


def test_gaps_in_one_column_lend_no_relevance_to_another():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=75).repeat(2), np.tile([-1, 1], 75)])  # uncorrelated
    y = X[:, 0] + 0.05 * rng.normal(size=150)
    X[:50, 0] = np.nan
    assert fitted(X, y, hidden=3).relevance_[1] < 0.03


def test_the_largest_float_is_only_a_wild_value():
    X = np.r_[np.linspace(0, 1, 59), 1.7e308][:, None]
    assert np.isfinite(tiny().fit(X, np.arange(60.0) % 7).predict(X)).all()
