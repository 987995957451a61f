import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import cross_val_score

import bnnmc


def policies(n, seed, dispersion=0.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"power": rng.normal(size=n), "years": 10 ** rng.uniform(-2, 1, n)})
    means = (3 * X.years * np.exp(0.6 * X.power)).to_numpy()
    frailty = rng.gamma(dispersion**-2, dispersion**2, n) if dispersion else 1
    return X, rng.poisson(means * frailty), means


def regressor(**settings):
    usual = {"exposure": "years", "hidden": 3, "random_state": 0, "n_jobs": 1}
    return bnnmc.BNNRegressor(**usual | settings)


@pytest.fixture(scope="module")
def model():
    return regressor().fit(*policies(400, 0)[:2])


def test_the_mean_is_proportional_to_the_exposure_however_far_from_the_data(model):
    X = pd.DataFrame({"power": 0.5, "years": [1e-5, 1, 500]})
    rates = model.predict(X) / X.years
    assert rates.to_numpy() == pytest.approx(rates[1], rel=1e-9)
    assert rates[1] == pytest.approx(3 * np.exp(0.3), rel=0.1)
    assert model.gradient_draws(X).mean(axis=(0, 1))[:, 1] == pytest.approx(rates, rel=1e-5)
    assert model.inputs_.encoding["years"] == "exposure"


def test_poisson_counts_are_predicted_almost_as_the_truth_would(model):
    X, y, means = policies(2000, 1)
    predictive = model.predictive(X)
    assert predictive.logpdf(y).mean() > stats.poisson(means).logpmf(y).mean() - 0.03
    assert np.mean((predictive.std / np.sqrt(means))[means < 1]) == pytest.approx(1, abs=0.1)
    assert np.exp(predictive.logpdf(y)) == pytest.approx(predictive.cdf(y) - predictive.cdf(y - 1))
    assert np.isneginf(model.predictive(X[:2]).logpdf([-1, 2.5])).all()


def test_extra_spread_is_found():
    draws = regressor().fit(*policies(800, 0, dispersion=0.7)[:2]).posterior_.draws
    assert draws["dispersion"].mean() == pytest.approx(0.7, abs=0.15)


def test_the_exposures_unit_changes_nothing(model):
    X, y, _ = policies(400, 0)
    days = X.assign(years=pd.to_timedelta(365 * X.years, "D"))
    assert regressor().fit(days, y).predict(days) == pytest.approx(model.predict(X), rel=0.1)


def test_files_and_pickles_predict_the_same(model, tmp_path):
    X = policies(5, 1)[0]
    model.save(tmp_path / "whole.bnn")
    model.save(tmp_path / "slim.bnn", slim=True)
    for again in bnnmc.load(tmp_path / "whole.bnn"), pickle.loads(pickle.dumps(model)):
        assert again.predictive(X).to_frame().equals(model.predictive(X).to_frame())
    slim = bnnmc.load(tmp_path / "slim.bnn")
    assert slim.predict(X) == pytest.approx(model.predict(X), rel=0.05)


def test_an_update_goes_on_to_the_fit_of_all_rows(model):
    X, y, _ = policies(400, 0)
    updated = regressor().fit(X[:300], y[:300]).update(X[300:], y[300:])
    assert updated.plan_["start"].value == "warm"
    assert updated.predict(X).sum() == pytest.approx(model.predict(X).sum(), rel=0.05)
    with pytest.raises(ValueError, match="y, row 0: exposure needs counts"):
        updated.update(X[:1], [0.5])
    with pytest.raises(ValueError, match="X, row 0, column 'years'"):
        updated.update(X[:1].assign(years=0), [1])


def test_folds_carry_it():
    X, y, means = policies(300, 0)
    scores = cross_val_score(regressor(), X, y, cv=2, scoring=bnnmc.scorers.log_likelihood)
    assert scores.mean() > stats.poisson(means).logpmf(y).mean() - 0.1


def test_a_row_without_a_target_needs_no_exposure():
    X, y, _ = policies(60, 0)
    X.loc[0, "years"] = np.nan
    blank, without = regressor().fit(X, [np.nan, *y[1:]]), regressor().fit(X[1:], y[1:])
    assert np.array_equal(blank.predict(X[1:]), without.predict(X[1:]))
    assert bnnmc.verdict(blank, cv=2).skill == bnnmc.verdict(without, cv=2).skill


@pytest.mark.parametrize(
    ("settings", "years", "arguments", "message"),
    [
        ({}, [1, 0, 2], {}, "X, row 1, column 'years': an exposure must be known, and above 0"),
        ({}, [1, 2, np.nan], {}, "X, row 2, column 'years'"),
        ({}, ["a", "b", "a"], {}, "must be numbers or durations"),
        ({}, [1, 2, 3], {"y": [1, 0.5, 2]}, "y, row 1: exposure needs counts"),
        ({}, [1, 2, 3], {"y": [1, 0, -2]}, "y, row 2: exposure needs counts"),
        ({}, [1, 2, 3], {"censored": [0, 1, 0]}, "censored cannot be used"),
        ({}, [1, 2, 3], {"y_err": 1}, "y_err cannot be used"),
        ({"noise": "student"}, [1, 2, 3], {}, "leave noise and outcome"),
        ({"outcome": "real"}, [1, 2, 3], {}, "leave noise and outcome"),
        ({"monotone": {"years": 1}}, [1, 2, 3], {}, "role of its own"),
        ({"exposure": "year"}, [1, 2, 3], {}, "did you mean 'years'"),
    ],
)
def test_what_is_no_count_over_an_exposure_is_refused(settings, years, arguments, message):
    X = pd.DataFrame({"power": [0.1, 0.5, 0.2], "years": years})
    with pytest.raises(ValueError, match=message):
        regressor(**settings).fit(X, **{"y": [1, 0, 2]} | arguments)


def test_a_new_row_needs_an_exposure(model):
    with pytest.raises(ValueError, match="X, row 1, column 'years'"):
        model.predict(pd.DataFrame({"power": 0, "years": [1, np.nan]}))


@pytest.mark.parametrize("exposure", [2, None])
def test_a_fleet_without_a_claim_counts_in_full(exposure):
    rng = np.random.default_rng(0)
    X = np.c_[np.r_[rng.normal(size=(200, 2)), np.full((500, 2), 3)], np.ones(700)]
    y = np.r_[rng.poisson(0.1, 200), np.zeros(500)]
    assert regressor(exposure=exposure).fit(X, y).predict(X[-1:]) < 0.02
