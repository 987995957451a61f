"""A network's posterior: its statistics, how it prints, and its way into ArviZ."""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bnnmc
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, fit_quietly, noisy_curve, short, tiny

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)

X, Y = noisy_curve(40, sd=0.5)
Y = 100 * Y + 7
PLAIN = {"outcome": "real", "noise": "gaussian"}
MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def model():
    sampler = bnnmc.HMC(60, target_accept=0.93)
    return fit_quietly(short(dtype="float64", sampler=sampler, **PLAIN), X, Y)


@pytest.fixture(scope="module")
def two_outputs():
    return fit_quietly(tiny(), X, pd.DataFrame({MARKUP: Y, "cost": X[:, 0]}))


@pytest.fixture(scope="module")
def az():
    return pytest.importorskip("arviz")


def pointwise(model):
    return stats.norm.logpdf(Y, model.function_draws(X), model.posterior_.draws["noise_sd"])


@pytest.mark.parametrize("sampler", [bnnmc.HMC(n_steps=5), bnnmc.Metropolis(n_steps=2)])
def test_the_log_likelihood_is_that_of_each_draw_in_the_users_units(sampler):
    weights = np.resize([0, 1, 1, 2], 40)
    model = tiny(sampler=sampler, dtype="float64", **PLAIN).fit(X, Y, sample_weight=weights)
    assert_allclose(model.posterior_.stats["log_likelihood"], pointwise(model) @ weights, rtol=1e-6)


def test_everything_is_by_chain_and_draw(two_outputs):
    posterior = two_outputs.posterior_
    assert {values.shape[:2] for values in posterior.draws.values()} == {(2, 10)}
    assert {values.shape for values in posterior.stats.values()} == {(2, 10)}
    assert posterior.draws["noise_cov"].shape == (2, 10, 2, 2)
    assert_array_equal(posterior.stats["n_steps"], 5)


@pytest.mark.parametrize("settings", [{"outcome": "positive"}, {"noise": "heteroscedastic"}])
def test_noise_that_differs_between_rows_is_averaged_over_them_all(settings):
    inputs = noisy_curve(300)[0]
    y = np.exp(2 * inputs[:, 0] + np.random.default_rng(1).normal(0, 0.3, 300))
    weights = np.where(np.arange(300) % 10, 1, 3)
    model = tiny(**{"noise": "gaussian"} | settings).fit(inputs, y, weights)
    variances = model.predictive(inputs).std ** 2 - model.predictive(inputs, noise=False).std ** 2
    wanted = np.average(variances, weights=weights)
    assert np.mean(model.posterior_.draws["noise_sd"] ** 2) == pytest.approx(wanted, rel=0.05)


def test_the_summary_gives_the_noise_and_a_verdict(model):
    lines = repr(model.posterior_).splitlines()
    assert lines[0] == "Posterior of a 2-6-1 tanh network: 2 chains of 150 draws"
    assert lines[1].split() == ["mean", "sd", "5%", "95%", "R-hat", "ESS"]
    sd = model.posterior_.draws["noise_sd"]
    figures = [float(word) for word in lines[3].removeprefix("noise sd").split()]
    assert_allclose(figures[:4], [sd.mean(), sd.std(), *np.quantile(sd, [0.05, 0.95])], rtol=1e-3)
    assert lines[-1] == "No problem found."
    assert max(map(len, lines)) <= 80


def test_a_notebook_gets_a_table_with_the_users_text_escaped(two_outputs):
    posterior = two_outputs.posterior_
    assert f"noise correlation [{MARKUP}, cost]" in str(posterior.summary())
    assert "noise sd [&lt;script&gt;" in posterior._repr_html_()
    for result in posterior, posterior.summary(), posterior.diagnostics:
        assert "<table" in result._repr_html_()
        assert "too few to trust" in result._repr_html_()
        assert "<script>" not in result._repr_html_()


def test_a_summary_stays_short_with_many_outputs_and_one_draw():
    targets = np.random.default_rng(0).standard_normal((40, 12))
    text = repr(tiny(n_chains=1, n_draws=1).fit(X, targets).posterior_)
    assert "... and 49 more" in text
    assert "nan" not in text


def test_a_predictive_prints_its_first_rows(model):
    predictive = model.predictive(X)
    title, _, *rows, rest = repr(predictive).splitlines()
    assert "40 rows" in title
    assert_allclose(np.loadtxt(rows)[:, 1:], predictive.to_frame()[:10], rtol=0.001)
    assert rest == "... and 30 more"


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_arviz_gets_the_draws_and_can_leave_one_out(model, az):
    data = model.posterior_.to_arviz()
    assert_array_equal(data.posterior["noise_cov"], model.posterior_.draws["noise_cov"])
    assert_array_equal(data.observed_data["y"], Y)
    assert_allclose(data.log_likelihood["y"], pointwise(model), rtol=1e-6)
    loo = az.loo(data)
    elpd = loo.elpd_loo if az.__version__.startswith("0.") else loo.elpd
    plain = -np.log(np.exp(-pointwise(model)).mean(axis=(0, 1))).sum()
    assert elpd == pytest.approx(plain, abs=3)
    assert elpd < model.predictive(X).logpdf(Y).sum()
    assert len(az.summary(data, var_names=["noise_sd"])) == 1


@pytest.mark.parametrize(
    ("kind", "y"),
    [
        (bnnmc.BNNRegressor, np.c_[np.where(X > 1, np.nan, X), Y]),
        (bnnmc.BNNClassifier, np.arange(40) % 3),
    ],
)
def test_arviz_gets_each_given_rows_share_of_the_log_likelihood(kind, y, az):
    posterior = tiny(kind).fit(X, y, sample_weight=1 + np.arange(40) % 2).posterior_
    by_row = posterior.to_arviz().log_likelihood["y"].to_numpy()
    assert by_row.shape == (2, 10, 40)
    assert_allclose(by_row.sum(axis=2), posterior.stats["log_likelihood"], atol=0.005)


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_arviz_gets_only_the_rows_that_were_fitted_under_their_own_numbers(az, n_outputs):
    y, weights = np.exp(np.c_[Y, Y[::-1]] / 100)[:, :n_outputs], np.arange(40) != 5
    y[2], y[5] = np.nan, -1
    model = tiny(outcome="positive", n_draws=50).fit(X, y, sample_weight=weights)
    data, rows = model.posterior_.to_arviz(), np.delete(np.arange(40), [2, 5])
    for group in data.log_likelihood, data.observed_data, data.posterior_predictive:
        (name,) = group.data_vars
        assert_array_equal(group[f"{name}_dim_0"], rows)
        assert np.isfinite(group[name]).all()
    loo = az.loo(data)
    assert np.isfinite(loo.elpd_loo if az.__version__.startswith("0.") else loo.elpd)


def test_a_missing_arviz_is_named(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "arviz", None)
    with pytest.raises(ImportError, match="pip install arviz"):
        model.posterior_.to_arviz()


def test_arviz_gets_each_draws_own_replicate_of_the_targets(model, az):
    again = model.posterior_.to_arviz().posterior_predictive["y"].to_numpy()
    noise = (again - model.function_draws(X)) / model.posterior_.draws["noise_sd"]
    assert stats.kstest(noise.ravel(), "norm").pvalue > 1e-6
    assert_array_equal(model.posterior_.to_arviz().posterior_predictive["y"], again)


def test_arviz_gets_classes_as_often_as_they_are_predicted(az):
    model = tiny(bnnmc.BNNClassifier).fit(X, np.digitize(X[:, 0], [-1.5, 0]))
    again = model.posterior_.to_arviz().posterior_predictive["y"].to_numpy()
    assert again.dtype.kind == "i"
    misses = (again[..., None] == np.arange(3)) - model.function_draws(X)
    assert np.abs(misses.mean(axis=(0, 1, 2))).max() < 0.07


def test_arviz_plots_a_predictive_check(two_outputs, az):
    plt.switch_backend("agg")
    data = two_outputs.posterior_.to_arviz()
    assert data.posterior_predictive["y_observed"].shape == (2, 10, 40, 2)
    if not az.__version__.startswith("0."):
        pytest.skip("ArviZ 1 has other plots")
    labels = az.plot_ppc(data, num_pp_samples=2).get_legend_handles_labels()[1]
    plt.close("all")
    assert {"Observed", "Posterior predictive"} <= set(labels)
