import numpy as np
import pytest
from scipy import stats

import bnnmc
from benchmarks.evidence import sine
from bnnmc._core.base.random import RandomStream
from bnnmc._core.targets.weighing import independence_visits
from tests.selection.small_models import (
    LABELS,
    MODELS,
    PROBES,
    X,
    Y,
    assert_predicts,
    classifier,
    exact,
    exact_classes,
    regressor,
)

METHODS = bnnmc.importance_sample, bnnmc.independence_chain


@pytest.mark.parametrize(
    ("name", "proposal"), [*((name, "fitted") for name in MODELS), ("gaussian", "prior")]
)
def test_importance_sampling_gives_the_answer_of_quadrature(name, proposal):
    found = bnnmc.importance_sample(regressor(**MODELS[name]), X, Y, proposal=proposal)
    assert found.ess > 700
    assert abs(found.log_evidence - exact(name).log_evidence) < 4 * np.hypot(found.stderr, 0.01)
    assert_predicts(found, exact(name), 0.12)


def test_the_prior_of_a_covariance_is_normalised():
    # The fitted proposal needs that prior's density, and the other only draws from it.
    y = np.column_stack([Y, [5, 3, 6, 2, 2, 3, -1, 0]])
    model = regressor(**MODELS["jeffreys, integrated"])
    fitted = bnnmc.importance_sample(model, X, y)
    plain = bnnmc.importance_sample(model, X, y, proposal="prior", n_draws=300_000)
    error = np.hypot(fitted.stderr, plain.stderr)
    assert abs(fitted.log_evidence - plain.log_evidence) < 4 * error < 0.4


@pytest.mark.parametrize("proposal", ["fitted", "prior"])
def test_the_independence_chain_gives_the_answer_of_quadrature(proposal):
    found = bnnmc.independence_chain(regressor(prior="gaussian"), X, Y, proposal=proposal)
    assert 300 < found.ess < found.accept_rate * found.n_draws
    assert_predicts(found, exact("gaussian"), 0.12)


def test_the_chain_turns_a_wide_normal_into_a_narrow_one():
    points = np.random.default_rng(0).normal(0, 2, 200_000)
    log_weights = stats.norm.logpdf(points, 1, 0.5) - stats.norm.logpdf(points, 0, 2)
    held = points[independence_visits(log_weights, 0, RandomStream(np.random.SeedSequence(0)))]
    assert (held.mean(), held.std()) == pytest.approx((1, 0.5), abs=0.012)


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
@pytest.mark.parametrize("method", METHODS)
def test_the_effective_size_bounds_the_scatter_between_seeds(method):
    model, answer = regressor(prior="gaussian"), exact("gaussian")
    found = [
        method(model, X, Y, proposal="prior", n_draws=30_000, random_state=s) for s in range(20)
    ]
    scores = [(one.predict(PROBES) - answer.mean) / answer.std * one.ess**0.5 for one in found]
    # It errs on the safe side: the heaviest draws lie near the mean.
    assert 0.25 < np.sqrt(np.mean(np.square(scores))) < 1.2


@pytest.mark.parametrize("method", METHODS)
def test_classes_are_predicted(method):
    found = method(classifier(prior="gaussian"), X, LABELS, proposal="prior")
    np.testing.assert_allclose(found.predict_proba(PROBES)[:, 1], exact_classes()[1], atol=0.015)
    assert list(found.predict(PROBES[[0, 2]])) == ["low", "high"]


@pytest.mark.parametrize("method", METHODS)
def test_too_few_effective_draws_are_reported(method):
    with pytest.warns(bnnmc.SamplingWarning, match="are worth only"):
        found = method(regressor(3), *sine(noise=0.02), proposal="prior", n_draws=2000)
    assert not found.reliable
    assert "are worth only" in str(found)


@pytest.mark.parametrize(
    ("hidden", "options", "message"),
    [
        (1, {"proposal": "wide"}, "proposal must be one of"),
        (1, {"n_draws": 10**12}, "n_draws"),
        (600, {}, "no proposal can be fitted to 1,200 weights"),
    ],
)
def test_bad_input_is_named(hidden, options, message):
    with pytest.raises(ValueError, match=message):
        bnnmc.importance_sample(regressor(hidden), X, Y, **options)
