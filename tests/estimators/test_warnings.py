"""A warning appears when predictions are in doubt, says what to change, and is otherwise silent."""

import numpy as np
import pytest

import bnnmc
from bnnmc import Metropolis, SamplingWarning
from bnnmc.results.network_posterior import NetworkPosterior
from bnnmc.results.problems import fit_problems, start_problems
from tests.estimators.small_fits import noisy_curve, short, tiny

pytestmark = pytest.mark.filterwarnings("error")

X, Y = noisy_curve(60, 1)
PLAIN = {"inputs": "standard", "noise": "gaussian"}


@pytest.mark.parametrize(("kind", "y"), [(bnnmc.BNNRegressor, Y), (bnnmc.BNNClassifier, Y > 0)])
def test_a_default_fit_of_sound_data_is_silent(kind, y):
    model = kind(random_state=0).fit(X[:30], y[:30])
    assert model.posterior_.diagnostics.converged
    assert model.score(X[30:], y[30:]) > 0.7


def test_too_few_draws_are_reported_at_the_callers_line():
    with pytest.warns(SamplingWarning, match="20 draws are too few.*raise n_draws") as fitting:
        model = tiny().fit(X, Y)
    with pytest.warns(SamplingWarning, match="22 draws are too few") as resuming:
        model.resume(1)
    assert [warning.filename for warning in [*fitting, *resuming]] == [__file__] * 2
    assert not model.posterior_.diagnostics.converged


def test_a_chain_that_cannot_move_is_reported():
    with pytest.warns(SamplingWarning, match=r"Chain \d is stuck.*smaller step"):
        short(sampler=Metropolis("sampled", step=100, adapt=False)).fit(X, Y)


def test_one_chain_stuck_at_a_bad_fit_is_named():
    fit = short(n_chains=3, **PLAIN).fit(X, Y)._fit
    # A chain that moves freely but never found the signal is one that sees none.
    lost = short(n_chains=1, **PLAIN).fit(X, np.random.default_rng(0).permutation(Y))._fit.run
    fit.run.draws[1], fit.run.stats[1] = lost.draws[0], lost.stats[0]
    diagnostics = NetworkPosterior(fit.model, fit.run).diagnostics
    assert not diagnostics.converged
    assert "Chain 1 is stuck at a much worse fit" in str(diagnostics)
    assert "raise n_warmup" in str(diagnostics)


@pytest.mark.parametrize(
    ("levels", "is_stuck"),
    [([0, 0, 0, 0.6], False), ([0, 0.6, 0.6, 0.6], True), ([0, 0, 0, 2], True), ([0], False)],
)
def test_a_chain_that_fits_a_little_closer_does_not_condemn_the_rest(levels, is_stuck):
    rng, n = np.random.default_rng(0), len(levels)
    log_likelihood = rng.normal(np.c_[levels], 0.01, (n, 100))
    problems = fit_problems(rng.normal(size=(n, 100, 5)), np.ones(5), log_likelihood, np.ones(n))
    assert ["stuck" in problem for problem in problems] == [True] * is_stuck


def test_chains_that_differ_by_permuted_and_flipped_units_have_converged():
    model = short().fit(X, Y)
    fit, before = model._fit, model.posterior_.diagnostics.rhat
    weights = model.posterior_.draws["hidden_weights"]
    hidden, output = fit.model.layout.layers(fit.run.draws[1])
    hidden[:], output[:, :-1] = -hidden[..., ::-1], -output[:, -2::-1]
    mirrored = NetworkPosterior(fit.model, fit.run)
    np.testing.assert_array_equal(mirrored.draws["hidden_weights"][1], -weights[1, ..., ::-1])
    assert mirrored.diagnostics.converged
    assert mirrored.diagnostics.rhat == pytest.approx(before, abs=1e-3)


def test_least_squares_warns_only_when_the_network_is_wide_for_its_data():
    def messages(hidden):
        with pytest.warns(SamplingWarning) as caught:
            tiny(hidden=hidden, sampler=Metropolis("least_squares")).fit(X, Y)
        return " ".join(str(warning.message) for warning in caught)

    assert "overfit with 20 hidden units on 60 rows" in messages(20)
    assert "output_weights='integrated'" in messages(20)
    assert "overfit" not in messages(2)


@pytest.mark.parametrize(("factor", "is_problem"), [(1.4, False), (3, True)])
def test_chains_that_differ_on_the_noise_are_never_passed_in_silence(factor, is_problem):
    fit = short(outcome="real", noise="gaussian", n_chains=2).fit(X, Y)._fit
    fit.run.draws[1, :, fit.model.noise_start] += np.log(factor)
    diagnostics = NetworkPosterior(fit.model, fit.run).diagnostics
    assert diagnostics.rhat["noise"] > 1.1
    assert diagnostics.converged != is_problem
    words = "disagree on the noise" if is_problem else "noise (R-hat"
    assert words in str(diagnostics)
    assert "No problem" not in str(diagnostics)


def test_a_few_divergences_are_mentioned_without_a_warning():
    stats = {"accept_rate": np.ones((2, 50)), "divergences": np.arange(100).reshape(2, 50) < 9}
    diagnostics = bnnmc.Diagnostics({}, stats, [])
    assert diagnostics.converged
    assert str(diagnostics).splitlines()[-1].startswith("9% of the draws had a divergence")


@pytest.mark.parametrize(
    ("n_warmup", "rise", "rate", "apart", "words"),
    [
        (0, 20, 0.7, 0, "on their way from the start"),
        (100, 20, 0.7, 0, ""),
        (0, 0, 0.7, 0, ""),
        (100, 0, 0.999, 3, "steps are too short"),
        (100, 0, 0.999, 0, ""),
        (100, 0, 0.7, 3, ""),
    ],
)
def test_chains_that_have_not_left_their_start_are_reported(n_warmup, rise, rate, apart, words):
    rng = np.random.default_rng(0)
    fits = rng.normal(size=(2, 100)) - rise * np.exp(-np.arange(100) / 5)
    predictions = rng.normal(size=(2, 100, 3)) + np.reshape([0, apart], (2, 1, 1))
    stats = {"log_likelihood": fits, "accept_rate": np.full((2, 100), rate)}
    found = start_problems(stats, n_warmup, predictions)
    assert [words in problem for problem in found] == [True] * bool(words)
