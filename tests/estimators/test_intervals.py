import numpy as np
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats
from sklearn.model_selection import cross_val_score

import bnnmc
from bnnmc.estimators.arguments import given_rows

INF = np.inf


def lives(n, seed):
    """Log-normal, inspected every 4 until 16."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 1))
    life = np.exp(2 + 0.6 * X[:, 0] + rng.normal(0, 0.4, n))
    lower = np.minimum(4 * np.floor(life / 4), 16)
    return X, lower, np.where(lower == 16, INF, lower + 4), life


def regressor(**settings):
    return bnnmc.BNNRegressor(hidden=3, random_state=0, n_jobs=1, **settings)


@pytest.fixture(scope="module")
def model():
    X, lower, upper, _ = lives(400, 0)
    return regressor().fit(X, lower, y_upper=upper)


def test_the_truth_is_found_between_the_inspections(model):
    X, lower, upper, life = lives(2000, 1)
    predictive, truth = model.predictive(X), stats.lognorm(0.4, scale=np.exp(2 + 0.6 * X[:, 0]))
    assert model.outcome_ == bnnmc.Outcome(0, inclusive=False)
    start, end = predictive.interval(0.9)
    assert np.mean((start < life) & (life < end)) == pytest.approx(0.9, abs=0.06)
    best = np.log(truth.cdf(upper) - truth.cdf(lower)).mean()
    assert predictive.logpdf(lower, y_upper=upper).mean() > best - 0.05


def test_an_intervals_score_is_its_probability(model):
    lower, upper, predictive = [-INF, 4, 8], [5, 9, INF], model.predictive(np.zeros((3, 1)))
    expected = predictive.probability(above=lower, below=upper)
    assert np.exp(predictive.logpdf(lower, y_upper=upper)) == pytest.approx(expected)


def test_on_steps_both_ends_are_included():
    X, *_, life = lives(80, 0)
    predictive = regressor(outcome="count").fit(X, life.round()).predictive([[0]])
    each = np.exp([predictive.logpdf(k)[0] for k in range(8)])
    assert np.exp(predictive.logpdf([5], y_upper=[7])) == pytest.approx(each[5:].sum())
    assert np.exp(predictive.logpdf([-INF], y_upper=[7])) == pytest.approx(each.sum())


def test_equal_ends_are_exact_and_open_ones_are_censored():
    X, *_, life = lives(60, 0)
    exact = regressor().fit(X, life).predict(X)
    assert_array_equal(regressor().fit(X, life, y_upper=life).predict(X), exact)
    y = life.clip(4, 12)
    lower, upper = np.where(y > life, -INF, y), np.where(y < life, INF, y)
    censored = regressor().fit(X, y, censored=np.sign(life - y)).predict(X)
    assert_array_equal(regressor().fit(X, lower, y_upper=upper).predict(X), censored)


ENDS = st.one_of(st.floats(-9, 9), st.sampled_from([-INF, INF]))


@given(
    st.lists(
        st.tuples(ENDS, ENDS).map(sorted).filter(lambda e: e[0] < INF and e[1] > -INF), min_size=1
    )
)
def test_the_ends_survive_being_passed_on(ends):
    X, (lower, upper) = np.zeros((len(ends), 1)), np.array(ends).T
    rows = given_rows(regressor(), X, lower, None, {"y_upper": upper})
    again = given_rows(regressor(), X, rows.y, None, rows.fields).observed
    is_known = np.isfinite(ends).any(axis=1)
    assert_array_equal(np.hstack([again.lower, again.upper])[is_known], np.array(ends)[is_known])
    assert np.isnan(again.y[~is_known]).all()


def test_a_file_keeps_them_and_an_update_narrows_them(model, tmp_path):
    X, lower, upper, life = lives(400, 0)
    model.save(tmp_path / "m.bnn")
    loaded = bnnmc.load(tmp_path / "m.bnn")
    assert_array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="new rows need it too"):
        loaded.update([[0.1]], [5])
    first = np.isinf(upper).argmax()
    lower[first], upper[first] = np.floor(life[first]), np.ceil(life[first])
    with pytest.warns(bnnmc.DataWarning) as caught:
        loaded.update(X, lower, y_upper=upper)
    assert "completes or corrects 1 row" in str(caught[-1].message)
    assert_array_equal(loaded._fit.model.given.observed.upper[:, 0], upper)


def test_folds_carry_them(model):
    X, lower, upper, _ = lives(400, 0)
    fitted = bnnmc.scorers.log_likelihood(model, X, lower, y_upper=upper)
    with sklearn.config_context(enable_metadata_routing=True):
        asking = regressor().set_fit_request(y_upper=True)
        scoring, params = bnnmc.scorers.log_likelihood, {"y_upper": upper}
        scores = cross_val_score(asking, X, lower, cv=2, scoring=scoring, params=params)
    assert scores.mean() == pytest.approx(fitted, abs=0.1)
    assert bnnmc.verdict(model, cv=2).coverage["y"][0.9] == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize(
    ("lower", "fields", "message"),
    [
        ([1, 2, 3], {"y_upper": [2, 1, 4]}, "y_upper, row 1: is below y"),
        ([1, 2, 3], {"y_upper": [2, 3, np.nan]}, "y_upper, row 2: is missing"),
        ([np.nan, 2, 3], {"y_upper": [2, 3, 4]}, "y_upper, row 0: y is missing"),
        ([1, INF, 3], {"y_upper": [2, INF, 4]}, "y, row 1: infinity"),
        ([1, 2, 3], {"y_upper": [2, 3]}, "y_upper has 2"),
        ([1, 2, 3], {"y_upper": [1, 3, 4], "censored": [1, 1, 0]}, "y, row 1: is both"),
    ],
)
def test_ends_that_make_no_interval_are_refused(lower, fields, message):
    with pytest.raises(ValueError, match=message):
        regressor().fit([[0], [1], [2]], lower, **fields)


@pytest.mark.parametrize("top", [999, 1e9])
def test_a_generous_last_bin_is_as_good_as_an_open_one(model, top):
    X, lower, upper, _ = lives(400, 0)
    generous = regressor().fit(X, lower, y_upper=np.minimum(upper, top))
    mean, sd = generous.predict([[0]], return_std=True)
    assert (mean, sd) == (pytest.approx(8, rel=0.15), pytest.approx(3.3, rel=0.3))


def test_bins_beside_exact_zeros_are_no_steps_and_hold_no_zeros():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 1))
    amount = np.maximum(0, 5 + 10 * X[:, 0] + rng.normal(0, 5, 400))
    fitted = regressor().fit(X, amount // 10 * 10, y_upper=np.ceil(amount / 10) * 10)
    assert fitted.outcome_ == bnnmc.Outcome(0)
    assert fitted.predictive(X).cdf(0).mean() == pytest.approx(np.mean(amount == 0), abs=0.04)


def test_the_edge_of_the_last_bin_is_no_bound():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (300, 1))
    lower = (20 + 60 * X[:, 0] + rng.normal(0, 5, 300)) // 25 * 25
    assert lower.max() + 25 == 100
    assert regressor().fit(X, lower, y_upper=lower + 25).outcome_.upper is None


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
@pytest.mark.parametrize(("shift", "width"), [(20, 4), (20, 0), (2, 4), (2, INF)])
def test_a_replicate_that_leaves_its_interval_is_a_new_row(shift, width):
    X, lower, *_ = lives(60, 0)
    fitted = regressor().fit(X, lower, y_upper=lower + 4)
    fitted.update(X[:10], lower[:10] + shift, y_upper=lower[:10] + shift + width)
    assert len(fitted._fit.model.given) == 70
