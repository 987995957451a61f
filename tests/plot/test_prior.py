import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import cumulative_trapezoid

import bnnmc
from bnnmc import plot

COST = r"$\cost$"


@pytest.mark.parametrize("prior", [bnnmc.GaussianPrior(0.5), bnnmc.JeffreysPrior(0.2, 3)])
def test_the_density_is_that_of_the_weights_which_a_network_draws(prior, ax):
    weights, density = plot.prior(prior, span=(-4, 4), ax=ax).lines[0].get_data()
    model = bnnmc.BNNRegressor(1, prior=prior, standardize=False)
    drawn = bnnmc.prior_predictive(model, [[0], [1]], [0, 1], n_draws=1)
    sample = drawn._model.draw_prior(np.random.default_rng(0), 20_000)[:, :1]
    below = np.mean(sample <= weights, axis=0)
    assert_allclose(cumulative_trapezoid(density, weights, initial=0), below, atol=0.02)


def test_the_dip_of_the_jeffreys_prior_is_wide_enough_to_see(ax):
    weights, density = plot.prior("jeffreys", ax=ax).lines[0].get_data()
    assert abs(weights[density.argmax()]) == pytest.approx(bnnmc.JeffreysPrior().cutoff)
    assert abs(weights[density.argmax()]) > np.ptp(weights) / 50


@pytest.mark.filterwarnings("error")
def test_functions_are_the_prior_predictives_and_stand_beside_the_data(X, Y, ax):
    model, inputs = bnnmc.BNNRegressor(4, random_state=0), X[[COST]]
    plot.prior(model, inputs, Y, output="v", n_draws=3, span=(-1, 2), ax=ax)
    rows = inputs.reindex(range(200)).assign(**{COST: np.linspace(-1, 2, 200)})
    expected = bnnmc.prior_predictive(model, inputs, Y, n_draws=3).function_draws(rows)[..., 1]
    assert_allclose([line.get_ydata() for line in ax.lines], expected)
    assert_allclose(ax.collections[0].get_offsets(), np.c_[inputs, Y["v"]])
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"\$\cost\$", "v")


def test_a_wild_function_leaves_the_view_rather_than_flatten_the_rest(X, Y, ax):
    plot.prior(bnnmc.BNNRegressor(4, random_state=0), X[[COST]], Y["v"], n_draws=200, ax=ax)
    values, (low, high) = np.array([line.get_ydata() for line in ax.lines]), ax.get_ylim()
    assert np.mean((low < values) & (values < high)) > 0.9
    assert high - low < np.ptp(values) / 2


def test_a_classifiers_functions_are_the_probabilities_of_a_class(X, labels, ax):
    for name in set(labels):
        model = bnnmc.BNNClassifier(4, random_state=0)
        plot.prior(model, X[[COST]], labels, output=name, n_draws=1, ax=ax)
    assert_allclose(np.sum([line.get_ydata() for line in ax.lines], axis=0), 1, rtol=1e-6)


def test_bad_input_names_its_cause(X, Y):
    for call, words in [
        (lambda: plot.prior("hierarchical"), "no one density"),
        (lambda: plot.prior(bnnmc.JeffreysPrior(infer_cutoffs=True)), "no one density"),
        (lambda: plot.prior("flat"), "prior must be"),
        (lambda: plot.prior("gaussian", span=(1, 1)), "span must be"),
        (lambda: plot.prior("gaussian", X, Y), "give an estimator"),
        (lambda: plot.prior(bnnmc.BNNRegressor()), "needs X and y"),
        (lambda: plot.prior(bnnmc.BNNRegressor(), X, Y), "one numeric input"),
        (lambda: plot.prior(bnnmc.BNNRegressor(), X[["kind"]], Y), "one numeric input"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
