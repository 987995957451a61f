"""The core's normalised priors and their gradients, against SciPy."""

import numpy as np
import pytest
from hypothesis import strategies as st
from scipy import stats

from bnnmc import Constraint, GaussianPrior, HierarchicalPrior, JeffreysPrior
from bnnmc.planning.defaults import DEFAULTS
from tests._core import reference
from tests._core.models import make_model, tame_states
from tests._core.strategies import SEEDS, SHAPES, examples

BOUNDS = [Constraint("input", lower=0.5, index=0), Constraint("bias", -2, -0.1)]
PRIORS = {
    "gaussian": GaussianPrior(0.7),
    "hierarchical": HierarchicalPrior(),
    "hierarchical, bounded": HierarchicalPrior(BOUNDS),
    "jeffreys": JeffreysPrior(),
    "jeffreys, inferred and bounded": JeffreysPrior(infer_cutoffs=True, constraints=BOUNDS),
}
# The volume of the set of correlation matrices, for one, two, three and four outputs.
CORRELATION_VOLUMES = [1, 2, np.pi**2 / 2, 32 * np.pi**2 / 27]


def log_scale_density(log_ratio, width):
    return stats.halfcauchy.logpdf(np.exp(log_ratio / width)) + log_ratio / width - np.log(width)


def scales_log_prior(model, states):
    log_scales, total = states[:, model.prior.n_weights : model.noise_start], 0
    for own, scale in zip(log_scales.T, model.prior.scales, strict=True):
        if scale.width:
            parent = log_scales[:, scale.parent] if scale.parent >= 0 else 0
            total += log_scale_density(own - parent - scale.log_median, scale.width)
    return total


def noise_log_prior(model, states):
    size, jeffreys = (
        model.family.n_targets,
        model.prior_settings if model.family.parameters.jeffreys else None,
    )
    parameters = states[:, model.noise_start :]
    variances, cutoff = np.exp(2 * parameters[:, :size]), np.exp(parameters[:, -1:])
    if jeffreys:
        mass = reference.jeffreys_mass(cutoff, 0, jeffreys.noise_maximum)
        densities = variances / (variances**2 + cutoff**2) / mass
    else:
        shape, rate = DEFAULTS.noise.variance_prior
        densities = stats.gamma.pdf(variances, shape, scale=1 / rate)
    total = np.log(densities * 2 * variances).sum(axis=1)
    if jeffreys and jeffreys.infer_cutoffs:
        total += log_scale_density(np.log(cutoff[:, 0] / jeffreys.noise_cutoff), 1)
    return total + [uniform_correlation_density(row[size:-1], size) for row in parameters]


def uniform_correlation_density(angles, size):
    """Its log, in the angles, through a Jacobian by differences."""
    steps, below = 1e-4 * np.eye(len(angles)), np.tril_indices(size, -1)
    up, down = (reference.correlations(angles + step, size)[:, *below] for step in (steps, -steps))
    return np.linalg.slogdet((up - down) / 2e-4)[1] - np.log(CORRELATION_VOLUMES[size - 1])


def log_prior(model, states, n_weights):
    weights = reference.weight_log_priors(model, states)[:, :n_weights].sum(axis=1)
    return weights + scales_log_prior(model, states) + noise_log_prior(model, states)


@pytest.mark.parametrize("output_weights", ["sampled", "integrated"])
@pytest.mark.parametrize("prior", PRIORS)
@examples(6, shape=SHAPES, n_targets=st.integers(1, 4), seed=SEEDS)
def test_normalised_prior(instruction_set, prior, output_weights, shape, n_targets, seed):
    rng = np.random.default_rng(seed)
    layout = shape | {"n_rows": 2, "n_targets": n_targets, "output_weights": output_weights}
    model = make_model(rng, prior=PRIORS[prior], **layout)
    states, target = model.draw_prior(rng, 3), model.target()
    expected = log_prior(model, states, target.size)
    np.testing.assert_allclose(target.evaluate(states)[0], expected, rtol=1e-7, atol=1e-4)


@pytest.mark.parametrize("scale", [1e-3, 0.5 / 35.1, 0.5 / 34.9, 1e4])
def test_bounds_far_into_a_gaussians_tail_are_normalised(scale):
    rng = np.random.default_rng(0)
    model = make_model(rng, prior=GaussianPrior(scale, BOUNDS))
    states, target = model.draw_prior(rng, 3), model.target()
    expected = log_prior(model, states, target.size)
    np.testing.assert_allclose(target.evaluate(states)[0], expected, rtol=0, atol=1e-7)


def test_the_jeffreys_energy_of_many_weights_does_not_overflow(instruction_set):
    rng = np.random.default_rng(0)
    model = make_model(rng, n_inputs=50, hidden=99, prior=JeffreysPrior(1e-12, 1e12))
    states, target = model.draw_prior(rng, 2), model.target()
    states[1, : target.size] = 1e12
    expected = log_prior(model, states, target.size)
    np.testing.assert_allclose(target.evaluate(states)[0], expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("where", "value"), [(0, 0.4), (2, 0), (2, 10.1), (4, -0.05), (-2, np.log(10.1) / 2)]
)
def test_there_is_no_mass_beyond_a_bound(instruction_set, where, value):
    rng = np.random.default_rng(0)
    prior = JeffreysPrior(maximum=10, noise_maximum=10, constraints=BOUNDS)
    model = make_model(rng, prior=prior)
    states = tame_states(model, rng)
    states[0, where] = value
    assert model.target().evaluate(states)[0] == -np.inf


@pytest.mark.parametrize("prior", PRIORS)
def test_gradient_of_the_prior(instruction_set, prior):
    rng = np.random.default_rng(0)
    model = make_model(rng, n_targets=2, hidden=(3, 5), prior=PRIORS[prior])
    state, target = tame_states(model, rng), model.target()
    target.beta = 0
    gaps = 1e-6 * abs(state[0, : target.size])
    steps = gaps[:, None] * np.eye(target.size, model.state_size)
    up, down = (reference.weight_log_priors(model, state + step) for step in (steps, -steps))
    expected = np.diag(down - up) / (2 * gaps)
    np.testing.assert_allclose(target.energy_and_gradient(state[0])[1], expected, 1e-6, 1e-5)
