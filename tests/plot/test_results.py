"""The plots of a predictive distribution, a propagation and an annealing."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bnnmc
from bnnmc import plot


def test_each_row_keeps_its_own_interval_and_observation(regressor, X, Y, ax):
    found = regressor.predictive(X[:12].set_axis(list("abcdefghijkl")))
    plot.predictive(found, Y[:12], output="v", level=0.5, ax=ax)
    frame = found.to_frame(0.5).assign(seen=Y["v"][:12].to_numpy()).sort_values("v_median")
    bars, dots = ax.collections
    assert_allclose(np.array(bars.get_segments())[..., 1], frame[["v_lower", "v_upper"]])
    assert_allclose(dots.get_offsets()[:, 1], frame.seen)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == list(frame.index)
    assert ax.get_ylabel() == "v"


def test_many_rows_are_thinned_from_end_to_end(one_input, X, ax):
    found = one_input.predictive(X[[r"$\cost$"]])
    medians = plot.predictive(found, most=30, ax=ax).lines[0].get_ydata()
    assert len(medians) == 30
    assert_allclose(medians[[0, -1]], [found.median.min(), found.median.max()])
    assert ax.get_xlabel().startswith("30 of 80 rows")


def test_a_propagation_puts_each_quantile_at_its_share(regressor, ax):
    made = bnnmc.propagate(regressor, {r"$\cost$": stats.norm(0, 0.3)}, n_points=256)
    values, scores = plot.propagation(made, output="v", ax=ax).lines[0].get_data()
    assert_allclose(values, made.quantile(special.ndtr(scores)).mean[:, 1])
    ticks = {tick.get_text(): tick.get_position()[1] for tick in ax.get_yticklabels()}
    assert ticks["99%"] == pytest.approx(2.326, abs=0.001)


def test_annealing_has_a_line_for_each_restart(ax):
    found = bnnmc.anneal(bnnmc.SpinSystem(np.ones((6, 6))), n_steps=40, random_state=0)
    *restarts, lowest = plot.annealing(found, ax=ax).lines
    assert_allclose([line.get_ydata() for line in restarts], found.trace)
    assert lowest.get_ydata()[0] == found.energy


@pytest.mark.parametrize("draw", [plot.predictive, plot.propagation, plot.annealing])
def test_a_model_in_place_of_a_result_is_refused(draw, regressor):
    with pytest.raises(TypeError, match=r"must come from .* not be a BNNRegressor"):
        draw(regressor)


@pytest.mark.parametrize(
    "use",
    [
        lambda model, X, y, ax: model.predictive(X).logpdf(y),
        lambda model, X, y, ax: model.predictive(X).cdf(y),
        lambda model, X, y, ax: plot.predictive(model.predictive(X), y, ax=ax),
        lambda model, X, y, ax: plot.residuals(model, X, y, ax=ax),
    ],
    ids=["logpdf", "cdf", "predictive", "residuals"],
)
def test_observations_in_another_order_are_refused(use, regressor, X, Y, ax):
    with pytest.raises(ValueError, match="in that order"):
        use(regressor, X, Y.iloc[:, ::-1], ax)
    with pytest.raises(ValueError, match="index of X in another order"):
        use(regressor, X, Y[::-1], ax)


def test_several_propagations_share_a_legend_of_plain_text(regressor, ax):
    made = bnnmc.propagate(regressor, {"idle": 0}, n_points=16)
    for label in "_a", "$5_ and #$":
        plot.propagation(made, label=label, ax=ax)
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_a", r"\$5_ and #\$"]
