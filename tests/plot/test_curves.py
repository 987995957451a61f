import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bnnmc
from bnnmc import plot
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, tiny

COST = r"$\cost$"


def band_ends(band, x):
    corners = band.get_paths()[0].vertices
    heights = [corners[corners[:, 0] == value, 1] for value in x]
    return np.array([(min(pair), max(pair)) for pair in heights]).T


@pytest.mark.filterwarnings("error")
def test_fit_shows_the_training_data_the_mean_and_both_intervals(one_input, X, Y, ax):
    assert plot.fit(one_input, level=0.8, span=(-5, 5), ax=ax) is ax
    points, inner, outer = ax.collections
    x, mean = ax.lines[0].get_data()
    rows = pd.DataFrame({COST: x})
    assert (x[0], x[-1]) == (-5, 5)
    assert_allclose(points.get_offsets(), np.c_[X[COST], Y["$u_$"]])
    assert_allclose(mean, one_input.predict(rows))
    assert_allclose(band_ends(outer, x), one_input.predictive(rows).interval(0.8))
    assert_allclose(band_ends(inner, x), one_input.predictive(rows, noise=False).interval(0.8))


def test_fit_takes_a_linear_model_and_an_output_by_name(X, Y, ax):
    inputs = X[[COST]].to_numpy()
    model = bnnmc.BayesianLinearRegression().fit(inputs, Y)
    x, mean = plot.fit(model, inputs, Y, output="v", ax=ax).lines[0].get_data()
    assert_allclose(mean, model.predict(x[:, None])[:, 1])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x", "v")
    with pytest.raises(ValueError, match="give X and y"):
        plot.fit(model)


def test_response_averages_each_draw_over_the_training_rows(regressor, X, ax):
    x, mean = plot.response(regressor, COST, level=0.5, ax=ax).lines[0].get_data()
    draws = regressor.function_draws(X.assign(**{COST: x[7]}))[..., 0].mean(axis=2)
    assert (x[0], x[-1]) == (X[COST].min(), X[COST].max())
    assert_allclose(mean[7], draws.mean())
    assert_allclose(band_ends(ax.collections[0], x)[:, 7], np.quantile(draws, [0.25, 0.75]))


def test_response_has_a_point_for_each_category(regressor, X, ax):
    plot.response(regressor, "kind", output="v", ax=ax)
    expected = [regressor.predict(X.assign(kind=kind))[:, 1].mean() for kind in ("$a^$", "_b")]
    assert_allclose(ax.lines[0].get_ydata(), expected)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == [r"\$a^\$", "_b"]


def test_response_shows_every_class_or_the_chosen_one(classifier, ax):
    curves = [line.get_ydata() for line in plot.response(classifier, 1, ax=ax).lines[:3]]
    assert_allclose(np.sum(curves, axis=0), 1, rtol=1e-6)
    assert [text.get_text() for text in ax.get_legend().get_texts()][1:] == ["_mid", "low"]
    ax.clear()
    low = plot.response(classifier, 1, output="low", ax=ax).lines[0].get_ydata()
    assert_allclose(low, curves[2])
    assert low[0] > 0.8 > 0.2 > low[-1]


def test_relevance_is_ranked_and_can_be_cut_short(regressor, ax):
    plot.relevance(regressor, top=2, ax=ax)
    assert_allclose([bar.get_width() for bar in ax.patches], np.sort(regressor.relevance_)[:0:-1])
    assert {tick.get_text() for tick in ax.get_yticklabels()} == {r"\$\cost\$", "kind"}
    assert ax.get_ylabel() == "top 2 of 3 inputs"


def test_relevance_is_drawn_with_its_intervals(regressor, ax):
    plot.relevance(regressor, level=0.8, ax=ax)
    draws = regressor.relevance_draws_[:, np.argsort(-regressor.relevance_)]
    ends = np.array(ax.collections[0].get_segments())[..., 0].T
    assert_allclose(ends, np.quantile(draws, [0.1, 0.9], axis=0).clip(0))


def test_bad_input_names_its_cause(regressor, classifier, one_input, X):
    for call, words in [
        (lambda: plot.fit(regressor), "one numeric input"),
        (lambda: plot.fit(classifier), "use plot.response"),
        (lambda: plot.fit(one_input, X[[COST]]), "both X and y"),
        (lambda: plot.fit(one_input, span=(1, 0)), "span must be"),
        (lambda: plot.fit(bnnmc.BNNRegressor()), "not fitted"),
        (lambda: plot.response(regressor, "cost"), "column must be one of 'idle'"),
        (lambda: plot.response(regressor, output=2), "'v' or an index below 2, not 2"),
        (lambda: plot.response(regressor, level=90), "level must lie between"),
        (lambda: plot.relevance("model.bnn"), "not a str"),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            call()


@pytest.mark.parametrize("fixture", ["regressor", "classifier", "binary"])
def test_responses_share_a_scale_on_which_an_idle_input_is_flat(fixture, request, ax):
    model, limits = request.getfixturevalue(fixture), {}
    for column in (COST, "kind", "idle"):
        ax.clear()
        limits[column] = plot.response(model, column, ax=ax).get_ylim()
    height = np.ptp(limits["idle"])
    assert_allclose(list(limits.values()), [limits["idle"]] * 3, atol=0.02 * height)
    assert np.ptp(ax.lines[0].get_ydata()) < 0.2 * height
    ax.clear()
    assert np.ptp(plot.response(model, "idle", zoom=True, ax=ax).get_ylim()) < 0.6 * height


@pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)
def test_fit_passes_over_missing_inputs_and_sends_dates_to_response():
    x, y = np.array([[0], [1], [np.nan], [4]]), [0, 1, 2, 3]
    assert bnnmc.plot.fit(tiny().fit(x, y)).get_xlim() == pytest.approx((-0.4, 4.4))
    with pytest.raises(ValueError, match=r"use plot\.response"):
        bnnmc.plot.fit(tiny().fit(np.arange(4).astype("datetime64[D]")[:, None], y))
