from dataclasses import replace

import numpy as np
import pytest

from bnnmc import HMC, Constraint, GaussianNoise, Metropolis, Outcome
from bnnmc import GaussianPrior as Gaussian
from bnnmc import HierarchicalPrior as Hierarchical
from bnnmc import JeffreysPrior as Jeffreys
from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.samplers.chain import STATS, advance
from bnnmc._core.samplers.population import Population
from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc.model.model import Model
from tests._core.models import make_model, planned_moves
from tests.inference.invariance import ONE_STEP, assert_invariant, first_moves

TRAJECTORY = HMC(n_steps=8)
# A good trajectory would soon repair the harm of a faulty stretch or change of sign.
STANDSTILL = HMC(n_steps=40, step=1e-4, adapt=False)
BY_UNIT, JOINT = Metropolis(proposal="unit", n_steps=2), Metropolis(proposal="joint", n_steps=8)
INTEGRATED, SAMPLED = {"output_weights": "integrated"}, {"output_weights": "sampled"}

# Untuned chains move under these cut-offs; under the defaults most posteriors would be too sharp.
JEFFREYS = Jeffreys(cutoff=0.3, maximum=2.5, noise_cutoff=0.3, noise_maximum=4)
INFERRED = replace(JEFFREYS, infer_cutoffs=True)
HIDDEN_BOUNDS = [Constraint("input", lower=0, index=0), Constraint("bias", -1.5, -0.2)]
BOUNDS = [*HIDDEN_BOUNDS, Constraint("output", -0.4, 1)]
# A hierarchical prior's tails would make the noise overflow.
HETEROSCEDASTIC = {"noise": "heteroscedastic", "prior": Gaussian(0.5)}
EXPOSED = {"exposed": True, "n_inputs": 3, "prior": Gaussian(0.7)}
RATING = Outcome(-1, 1, step=0.5)
INCOMPLETE = {"n_targets": 2, "missing": True, "errors": True}

# The sampler, the model, and a power of the likelihood, which brings row weights with it.
CASES = {
    "hmc": (TRAJECTORY, {}, 1),
    "hmc choosing its length, in float32": (HMC(), {"dtype": "float32", "prior": Gaussian()}, 1),
    "hmc, three outputs, tempered": (TRAJECTORY, {"n_targets": 3}, 0.3),
    "hmc, known noise": (TRAJECTORY, {"prior": Gaussian(), "noise": GaussianNoise(0.5)}, 1),
    "hmc, jeffreys": (TRAJECTORY, {"prior": JEFFREYS, "n_targets": 2}, 1),
    "hmc, inferred cut-offs, tempered": (TRAJECTORY, {"prior": INFERRED}, 0.3),
    "hmc, bounds": (TRAJECTORY, {"prior": Hierarchical(BOUNDS)}, 1),
    "hmc, bounded jeffreys": (TRAJECTORY, {"prior": replace(INFERRED, constraints=BOUNDS)}, 1),
    "hmc, student, tempered": (TRAJECTORY, {"noise": "student", **INCOMPLETE}, 0.3),
    "hmc, heteroscedastic": (TRAJECTORY, HETEROSCEDASTIC | INCOMPLETE, 1),
    "hmc, a point mass at zero": (TRAJECTORY, {"outcomes": [Outcome(0)]}, 1),
    "hmc, mixture on ratings": (TRAJECTORY, {"outcomes": [RATING], "mixture": (2, True)}, 1),
    "hmc, three components, tempered": (
        TRAJECTORY,
        {"outcomes": [Outcome(), RATING], "mixture": (3, False)} | INCOMPLETE,
        0.3,
    ),
    "hmc, student on ratings": (TRAJECTORY, {"outcomes": [RATING], "noise": "student"}, 1),
    "hmc, laplace with a point mass": (
        TRAJECTORY,
        {"outcomes": [Outcome(0)], "noise": "laplace"},
        1,
    ),
    "hmc, intervals under jeffreys": (TRAJECTORY, {"outcomes": [RATING], "prior": INFERRED}, 1),
    "hmc, jeffreys with gaussian outputs": (
        TRAJECTORY,
        {"prior": replace(JEFFREYS, output_scale=0.8)},
        1,
    ),
    "hmc, truncated": (TRAJECTORY, {"truncated": True, "prior": Gaussian()}, 1),
    "hmc, counts over an exposure": (TRAJECTORY, EXPOSED | {"n_targets": 2, "missing": True}, 1),
    "hmc, truncated mixture": (
        TRAJECTORY,
        {"truncated": True, "outcomes": [Outcome()], "mixture": (2, True), "prior": Gaussian(0.5)},
        1,
    ),
    "hmc, successes out of trials": (TRAJECTORY, {"trials": True, "prior": Gaussian(0.7)}, 1),
    "hmc, ordered classes, tempered": (
        TRAJECTORY,
        {"n_classes": 4, "ranks": (2, 0, 3, 1), "prior": Gaussian(0.5)},
        0.3,
    ),
    "hmc, two classes, logistic": (TRAJECTORY, {"n_classes": 2, "activation": "logistic"}, 1),
    "hmc, three classes, tempered": (TRAJECTORY, {"n_classes": 3}, 0.3),
    "hmc, two relu layers": (TRAJECTORY, {"hidden": (2, 2), "activation": "relu"}, 1),
    "stretches alone, tempered": (STANDSTILL, {"n_classes": 3}, 0.1),
    "changes of sign alone, tempered": (STANDSTILL, {"prior": INFERRED, "n_classes": 3}, 0.1),
    "integrated by unit, tempered": (BY_UNIT, {**INTEGRATED, "n_targets": 2}, 0.3),
    "integrated by unit, jeffreys": (BY_UNIT, {**INTEGRATED, "prior": INFERRED, "hidden": 3}, 1),
    "integrated by unit, two layers": (BY_UNIT, {**INTEGRATED, "hidden": (2, 2)}, 1),
    "integrated jointly, bounds": (JOINT, {**INTEGRATED, "prior": Hierarchical(HIDDEN_BOUNDS)}, 1),
    "integrated, keeping rejected points": (
        replace(BY_UNIT, keep_rejected=True),
        {**INTEGRATED, "prior": Gaussian(), "noise": GaussianNoise(0.5)},
        1,
    ),
    "sampled by unit, tempered": (BY_UNIT, {**SAMPLED, "n_targets": 2}, 0.3),
    "sampled by unit, heteroscedastic": (BY_UNIT, SAMPLED | HETEROSCEDASTIC, 1),
    "sampled by unit, three classes": (BY_UNIT, {**SAMPLED, "n_classes": 3}, 1),
    "sampled jointly, bounds": (JOINT, {**SAMPLED, "prior": Gaussian(1, BOUNDS)}, 1),
    "sampled with the paper's fixed step": (
        Metropolis(step=0.2, adapt=False, n_steps=16),
        {**SAMPLED, "prior": JEFFREYS},
        1,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_transitions_keep_the_posterior(case):
    sampler, settings, beta = CASES[case]
    rng = np.random.default_rng(list(case.encode()))
    assert_invariant(make_model(rng, **settings), sampler, rng, beta)


@pytest.mark.parametrize("settings", [{}, {"prior": Hierarchical(BOUNDS)}], ids=["free", "bounds"])
def test_persistent_momentum_keeps_the_posterior(settings):
    rng = np.random.default_rng(len(settings))
    model = make_model(rng, n_rows=12, n_classes=2, **settings)
    assert_invariant(model, HMC(n_steps=2, step=1.1), rng, persistence=0.95)


@pytest.mark.parametrize("case", ["hmc, three outputs, tempered", "hmc, bounded jeffreys"])
def test_fresh_momentum_keeps_the_posterior(case):
    """Populations, and runs from older files, move like this."""
    sampler, settings, beta = CASES[case]
    rng = np.random.default_rng(list(case.encode()))
    assert_invariant(make_model(rng, **settings), sampler, rng, beta, persistence=0)


@pytest.mark.parametrize(("n_steps", "step"), [(1, 1.4), (3, 1.6)])
def test_a_long_persistent_chain_has_the_exact_variance(n_steps, step):
    """A fault in the momentum builds up over more moves than the invariance test makes."""
    rng, n = np.random.default_rng(0), 200_000
    model = make_model(rng, n_rows=2, n_inputs=1, hidden=1, n_classes=2, prior=Gaussian())
    sampler, target = HMC(n_steps, step, adapt=False), model.target()
    target.beta = 0
    transition = planned_moves(model, sampler, persistence=0.9).transition(model, target)
    draws, notes = np.empty((n, model.state_size)), np.empty((n, len(STATS)))
    stream, start = RandomStream(np.random.SeedSequence(0)), model.draw_prior(rng, 1)[0]
    advance(transition, start, stream, np.zeros(n), 1, draws, notes, StopFlag())
    assert 0.3 < notes[:, STATS.index("accept_rate")].mean() < 0.7
    assert draws[:, : model.layout.n_weights].var() == pytest.approx(1, abs=0.05)


# Units jump when the budget of steps falls far short, unless the user has set the number of steps.
# The sampler, the model, the likelihood's power, and the range of the share of moves that jump.
JUMPS = {
    "alone, tempered": (replace(STANDSTILL, n_steps=None), {"n_targets": 2}, 0.3, 1, 1),
    "at some scales, bounds": (
        HMC(),
        {"prior": Hierarchical(HIDDEN_BOUNDS)},
        1,
        0.1,
        0.9,
    ),
}


@pytest.mark.parametrize("case", JUMPS)
def test_unit_jumps_keep_the_posterior(case):
    sampler, settings, beta, least, most = JUMPS[case]
    rng = np.random.default_rng(list(case.encode()))
    model = make_model(rng, **settings)
    without = replace(sampler, n_steps=1)
    assert planned_moves(model, sampler).jump_steps > planned_moves(model, without).jump_steps == 0
    jumped = (
        first_moves(model, sampler, beta, **ONE_STEP) != first_moves(model, without, beta)
    ).any(axis=1)
    assert least <= jumped.mean() <= most
    assert_invariant(model, sampler, rng, beta, **ONE_STEP)


def redrafted(model, draft=None):
    """The model's target with another draft, or with none."""
    target, rows = model.target(), model.rows
    return NetworkTarget(
        target.likelihood, target.prior, target.readout, rows.X, rows.weights, 1, draft
    )


def test_even_a_poor_draft_keeps_the_posterior():
    """Float32 is too close to float64 for the test to tell which of them a move accepted on."""

    def misled(model):
        network = replace(model.layout, dtype="float32").network(model.rows.X)
        rows = replace(model.rows, weights=model.rows.weights / 2)
        return redrafted(model, model.family.core(network, rows))

    rng = np.random.default_rng(0)
    model, sampler = make_model(rng, noise="student"), TRAJECTORY
    steered, exact = (first_moves(model, sampler, 1, each) for each in (misled, redrafted))
    assert (abs(steered - exact).max(axis=1) > 0.01).mean() > 0.5
    assert_invariant(model, sampler, rng, make_target=misled)


def assert_apart_by_rounding(drafted, exact):
    gaps = abs(drafted - exact).max(axis=1)
    assert (gaps > 0).mean() > 0.3  # a rejected trajectory leaves no trace
    assert (gaps < 5e-3).mean() > 0.95  # the coarse tanh's error grows along a trajectory


@pytest.mark.parametrize("case", [case for case in CASES if case.startswith("hmc, ")])
def test_the_float64_cases_follow_a_faithful_draft(case):
    sampler, settings, beta = CASES[case]
    model, sampler = make_model(np.random.default_rng(0), **settings), replace(sampler, n_steps=8)
    assert_apart_by_rounding(
        first_moves(model, sampler, beta), first_moves(model, sampler, beta, redrafted)
    )


def test_the_draft_follows_a_tempered_noise_floor():
    rng = np.random.default_rng(0)
    model = make_model(rng)

    def moved(make_target):
        ends = []
        for k, state in enumerate(starts):
            moves = planned_moves(model, TRAJECTORY, anchor_sd=0)
            transition = moves.transition(model, make_target(model))
            stream = RandomStream(np.random.SeedSequence(k))
            population = Population(transition, [state], stream, StopFlag(), 1.0)
            population.temper(np.array([1e-8]), transition.log_steps.copy())
            ends.append(population.states[0])
        return np.array(ends)

    starts = model.draw_prior(rng, 100)
    assert_apart_by_rounding(moved(Model.target), moved(redrafted))


def test_tiny_noise_is_not_left_to_the_draft():
    model = make_model(np.random.default_rng(0), prior=Gaussian(), noise=GaussianNoise(1e-4))
    sampler = TRAJECTORY
    assert np.array_equal(first_moves(model, sampler), first_moves(model, sampler, 1, redrafted))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_coarse_tanh_never_reaches_an_energy(instruction_set, dtype):
    rng = np.random.default_rng(0)
    model = make_model(rng, prior=Gaussian(), noise=GaussianNoise(0.5), dtype=dtype)
    target, state = model.target(), model.draw_prior(rng, 1)
    transition = planned_moves(model, TRAJECTORY).transition(model, target)
    draw, stats = np.empty_like(state), np.empty((1, len(STATS)))
    stream = RandomStream(np.random.SeedSequence(0))
    advance(transition, state[0], stream, np.zeros(1), 1, draw, stats, StopFlag())
    assert stats[0, STATS.index("log_likelihood")] == model.target().evaluate(draw)[1][0]


def test_a_likelihood_a_fifth_too_strong_is_detected():
    def exaggerate(rows):
        return replace(rows, weights=1.2 * rows.weights)

    rng = np.random.default_rng(0)
    with pytest.raises(AssertionError, match="not invariant"):
        assert_invariant(make_model(rng), TRAJECTORY, rng, tamper=exaggerate)
