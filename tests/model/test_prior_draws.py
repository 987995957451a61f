"""Draws from the priors have the stated distributions. The invariance test starts from them."""

import numpy as np
import pytest
from scipy import stats

from bnnmc import Constraint, GaussianPrior, HierarchicalPrior, JeffreysPrior
from bnnmc.planning.defaults import DEFAULTS
from tests._core import reference
from tests._core.models import make_model, start

BOUNDS = [Constraint("input", lower=0.5, index=1), Constraint("output", -2, 0.1, index=0)]


def prior_draws(prior, **layout):
    rng = np.random.default_rng(0)
    model = make_model(rng, prior=prior, **layout)
    return model, model.draw_prior(rng, 10_000)


def assert_follows(values, cdf):
    assert stats.kstest(np.ravel(values), cdf).pvalue > 1e-6


def jeffreys_cdf(cutoff, lower, upper):
    """By quadrature, so as not to repeat the closed form."""
    x = np.linspace(lower, upper, 100_001)
    mass = np.cumsum(abs(x) / (x**2 + cutoff**2))
    return lambda value: np.interp(value, x, mass / mass[-1])


def test_a_gaussian_prior_is_the_same_on_every_weight_and_bias():
    model, states = prior_draws(GaussianPrior(0.7), n_targets=2, hidden=(2, 3))
    for weight in states.T[: model.prior.n_weights]:
        assert_follows(weight, stats.norm(0, 0.7).cdf)


def test_jeffreys_weights_and_variances():
    model, states = prior_draws(JeffreysPrior(0.2, 5, noise_cutoff=0.1, noise_maximum=3))
    assert_follows(states[:, : model.prior.n_weights], jeffreys_cdf(0.2, -5, 5))
    assert_follows(reference.noise_matrices(model, states), jeffreys_cdf(0.1, 0, 3))


def test_bounds_truncate_a_prior():
    for prior, cdf in {
        GaussianPrior(2, BOUNDS): stats.truncnorm(-1, 0.05, scale=2).cdf,
        JeffreysPrior(0.2, constraints=BOUNDS): jeffreys_cdf(0.2, -2, 0.1),
    }.items():
        model, states = prior_draws(prior)
        assert_follows(model.layout.layers(states)[-1][:, :-1], cdf)


def test_scales_are_powers_of_a_cauchy_and_weights_are_normal_under_them():
    model, states = prior_draws("hierarchical", n_targets=2, hidden=(2, 3))
    log_scales = states.T[model.prior.n_weights : model.noise_start]
    for own, scale in zip(log_scales, model.prior.scales, strict=True):
        ratio = own - scale.log_median - (log_scales[scale.parent] if scale.parent >= 0 else 0)
        if scale.width:
            assert_follows(np.exp(ratio / scale.width), "halfcauchy")
    for group in model.prior.groups:
        scales = reference.group_scales(model, states, group)
        assert_follows(states[:, group.weights] / scales, "norm")


def test_noise_has_gamma_variances_and_a_uniform_correlation_matrix():
    model, states = prior_draws("hierarchical", n_targets=4)
    parameters = states[:, model.noise_start :]
    variances = np.exp(2 * parameters[:, :4])
    shape, rate = DEFAULTS.noise.variance_prior
    assert_follows(variances * rate, stats.gamma(shape).cdf)
    correlations = reference.correlations(parameters[:, 4:-1], 4)
    # Each entry of a uniform n x n correlation matrix is Beta(n / 2, n / 2) on (-1, 1).
    for entry in correlations[:, *np.tril_indices(4, -1)].T:
        assert_follows(entry, stats.beta(2, 2, -1, 2).cdf)
    found = model.family.parameters.core().matrices(parameters.copy())
    np.testing.assert_allclose(found, reference.noise_matrices(model, states), atol=1e-12)


@pytest.mark.parametrize("kind", [HierarchicalPrior, GaussianPrior, JeffreysPrior])
def test_constraints_bind_the_weights_they_name_and_no_others(kind):
    model, states = prior_draws(kind(constraints=BOUNDS), n_targets=2, noise="heteroscedastic")
    starts = [start(model, np.random.default_rng(seed)) for seed in range(20)]
    first, last = model.layout.layers(np.vstack([states, starts]))
    assert (first >= 0.5).all(axis=0).tolist() == [[False] * 2, [True] * 2, [False] * 2]
    within = ((last >= -2) & (last <= 0.1)).all(axis=0)
    assert np.argwhere(within).tolist() == [[0, 0], [1, 0]]


@pytest.mark.parametrize("prior", ["hierarchical", "gaussian", "jeffreys"])
@pytest.mark.parametrize("hidden", [1, 3, (2, 1, 3)])
@pytest.mark.parametrize("n_targets", [1, 3])
def test_every_weight_is_in_exactly_one_group(prior, hidden, n_targets):
    layout = make_model(np.random.default_rng(0), 6, 2, n_targets, prior=prior, hidden=hidden).prior
    members = [np.arange(layout.n_weights)[group.weights] for group in layout.groups]
    assert sorted(np.concatenate(members)) == list(range(layout.n_weights))


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ([Constraint("hidden", 0)], "matches no weight"),
        ([Constraint("input", 0, index=2)], "matches no weight"),
        ([Constraint("bias", 1), Constraint("bias", upper=0)], "no value"),
    ],
)
def test_impossible_constraints_are_refused(constraints, message):
    with pytest.raises(ValueError, match=message):
        prior_draws(HierarchicalPrior(constraints))
