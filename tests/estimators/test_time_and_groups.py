import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import bnnmc
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, rms, tiny
from tests.estimators.structured import TABLES, estimator

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)


def regressor(**settings):
    return bnnmc.BNNRegressor(**{"hidden": 4, "n_chains": 2, "random_state": 0} | settings)


def days(n):
    return pd.DataFrame({"date": pd.date_range("2024-01-01", periods=n)})


def test_a_random_walk_s_forecast_starts_at_its_end_and_widens_as_a_root():
    y = np.random.default_rng(0).normal(size=200).cumsum()
    model = regressor().fit(days(200), y)
    forecast = model.predictive(model.future_rows(36))
    assert forecast.mean[0] == pytest.approx(y[-1], abs=0.7)
    assert forecast.std[[0, 8, 35]] == pytest.approx([1, 3, 6], rel=0.4)
    # One sample is one path.
    assert np.diff(forecast.sample(400, 0), axis=1).std() == pytest.approx(1, rel=0.3)


def test_a_gap_is_bridged_and_least_certain_in_its_middle():
    y = np.random.default_rng(1).normal(size=160).cumsum()
    X, is_seen = pd.DataFrame({"t": np.arange(160) / 4}), np.abs(np.arange(160) - 80) > 15
    found = regressor(time="t").fit(X[is_seen], y[is_seen]).predictive(X[~is_seen])
    assert found.std[15] == pytest.approx(np.sqrt(8), rel=0.45)
    assert found.std[15] > 1.7 * found.std[[0, -1]].max()


def test_an_input_that_only_shares_a_trend_has_no_effect():
    slopes = []
    for seed in range(3):
        x, y = (0.2 + np.random.default_rng(seed).normal(size=(2, 150))).cumsum(axis=1)
        X = days(150).assign(x=x)
        slopes.append(regressor().fit(X, y).gradient_draws(X)[..., 1].mean())
    assert np.abs(slopes).max() < 0.25  # least squares gives about 1


def test_dates_without_a_signal_lose_nothing():
    rng = np.random.default_rng(0)
    X = days(400).assign(x=rng.normal(size=400))
    y = np.sin(2 * X.x) + rng.normal(0, 0.3, 400)
    scores = [
        regressor(time=time).fit(X[:300], y[:300]).predictive(X[300:]).logpdf(y[300:]).mean()
        for time in ("auto", None)
    ]
    assert scores[0] > scores[1] - 0.05


def test_each_series_goes_on_from_its_own_end():
    y = lfilter([1], [1, -0.97], np.random.default_rng(0).normal(size=(3, 80)))
    X = pd.concat([days(80).assign(shop=name) for name in "abc"])
    model = regressor(group="shop").fit(X, y.ravel())
    future = model.future_rows(1)
    assert future.shop.tolist() == list("abc")
    assert set(future.date) == {pd.Timestamp("2024-03-21")}
    assert model.predict(future) == pytest.approx(y[:, -1], abs=1)


@pytest.mark.parametrize(
    ("frequency", "wanted"),
    [
        ("B", ["2024-02-12", "2024-02-13"]),
        ("ME", ["2026-07-31", "2026-08-31"]),
        ("QS", ["2031-07-01", "2031-10-01"]),
        ("6h", ["2024-01-08 12:00", "2024-01-08 18:00"]),
    ],
)
def test_future_rows_keep_the_calendar(frequency, wanted):
    X = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=30, freq=frequency)})
    model = tiny().fit(X, np.sin(np.arange(30)))
    assert model.future_rows(2).date.tolist() == list(map(pd.Timestamp, wanted))


def test_without_a_time_there_is_no_future():
    X, y, _ = TABLES["series"]
    with pytest.raises(ValueError, match="has no time"):
        tiny(time=None).fit(X, y).future_rows(1)


def test_nested_and_crossed_spreads_are_told_apart():
    rng = np.random.default_rng(0)
    school, room, rater = np.arange(600) // 20, np.arange(600) // 5 % 4, rng.integers(0, 25, 600)
    parts = (
        rng.normal(0, 2, 30)[school],
        rng.normal(0, 1, 120).repeat(5),
        rng.normal(0, 0.5, 25)[rater],
    )
    X = pd.DataFrame({"school": school, "room": room, "rater": rater})
    y = sum(parts) + rng.normal(0, 0.5, 600)
    found = regressor(group=list(X)).fit(X, y).variance_components_
    wanted = [*map(np.std, parts), 0.5]
    names = ["school", "school:room", "rater", "noise"]
    assert found.sd[names].to_numpy() == pytest.approx(wanted, rel=0.2)
    assert found.share.sum() == pytest.approx(1)


@pytest.mark.filterwarnings("ignore:X has categories:bnnmc.DataWarning")
def test_an_integer_id_is_a_group_and_a_new_one_has_the_whole_spread():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"subject_id": 100 + np.arange(240) // 6, "x": rng.normal(size=240)})
    effects = rng.normal(0, 2, 40)
    y = effects.repeat(6) + X.x + rng.normal(0, 0.5, 240)
    for model in regressor().fit(X, y), regressor(group="subject_id").fit(X, y):
        assert rms(model.predict(X.assign(x=0)) - effects.repeat(6)) < 0.35
        new = model.predictive(pd.DataFrame({"subject_id": [120, 500], "x": 0}))
        assert new.std == pytest.approx([0.55, np.hypot(effects.std(), 0.5)], rel=0.3)


def test_a_new_design_has_the_error_that_repeats_share():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (60, 2))
    y = (x[:, 0] + rng.normal(0, 0.5, 60)).repeat(4) + rng.normal(0, 0.1, 240)
    model = regressor().fit(x.repeat(4, axis=0), y)
    assert model.predictive(x).std.mean() == pytest.approx(0.11, rel=0.3)
    assert model.predictive(x + 0.05).std.mean() == pytest.approx(0.53, rel=0.3)


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("nested", {}, "4 groups by 'site'"),
        ("panel", {"time": "month"}, "ordered by 'month'"),
        ("panel", {}, "4 groups by 'shop'"),
    ],
)
def test_stated_roles_decide_the_folds(name, settings, words):
    found = bnnmc.verdict(estimator(name, **settings).fit(*TABLES[name][:2]))
    assert any(words in note for note in found.notes)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"time": "shop", "categorical": ["shop"], "group": None}, "holds labels"),
        ({"time": "x", "group": "x"}, "two roles"),
        ({"group": "store"}, "group"),
        ({"sampler": "metropolis"}, "group needs the default sampler"),
        ({"time": "x", "monotone": {"x": 1}}, "role of its own"),
    ],
)
def test_roles_that_cannot_be_met_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        estimator("panel", **settings).fit(*TABLES["panel"][:2])
