"""The shared warm-up: its decisions on made-up traces, and its place in a real fit."""

from itertools import count

import numpy as np
import pytest
from hypothesis import strategies as st

import bnnmc
from bnnmc.estimators import fit as fits
from bnnmc.estimators.arguments import given_rows
from bnnmc.inference.mcmc.chain import Chain
from bnnmc.inference.mcmc.run import Run, Snapshot
from bnnmc.inference.mcmc.settling import Settling
from bnnmc.planning.defaults import DEFAULTS
from tests._core.strategies import SEEDS, examples
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, assert_same_draws, noisy_curve

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)

OPENING, LONGEST, CLOSING = 40, 400, 6
RULE = Settling(OPENING, CLOSING, least_rise=10, least_growth=0.3, largest_lag=150)
TIME = np.arange(1.0, LONGEST + 1)


def settled(log_likelihoods, log_scales=0.0, seed=0):
    """Plays the warm-up on these curves plus noise. A chain's state is the number it began with."""
    curves = np.stack(np.broadcast_arrays(log_likelihoods, log_scales, TIME)[:2], axis=2)
    curves = curves + np.random.default_rng(seed).normal(0, [3, 0.05], curves.shape)
    chains = [Snapshot(np.array([k]), k, np.zeros(1), 0, np.ones(2)) for k in range(len(curves))]
    empty = np.zeros((len(curves), 0, 4))
    run = Run(LONGEST, 1, chains, empty, empty, np.full(curves.shape, np.nan))
    while goal := RULE.next_goal(run):
        assert all(chain.done < goal for chain in run.chains)
        run.trace[:, :goal] = curves[:, :goal]
        run.chains = [chain._replace(done=goal) for chain in run.chains]
    return run


def origins(run):
    return [int(chain.state[0]) for chain in run.chains]


def test_chains_that_have_arrived_stay_independent_and_skip_the_rest():
    run = settled(np.zeros((4, 1)))
    assert (origins(run), run.history.shape[1]) == ([0, 1, 2, 3], OPENING)
    assert [chain.done for chain in run.chains] == [LONGEST] * 4


@pytest.mark.parametrize("sign", [1, -1])
def test_the_chains_go_on_until_the_drift_has_ended(sign):
    run = settled(sign * 2 * np.minimum(TIME, 80) + np.array([[0], [40], [10], [30]]))
    assert origins(run) == [0, 1, 2, 3]
    assert 135 < run.history.shape[1] < LONGEST - CLOSING - 1
    assert [chain.done for chain in run.chains] == [LONGEST] * 4


def test_a_restarted_chain_keeps_its_stream_and_has_time_to_part():
    run = settled(np.array([[-1000], [0], [-1000], [0]]))
    assert origins(run) == [1, 1, 3, 3]
    assert [chain.done for chain in run.chains] == [LONGEST - CLOSING] * 4
    assert [chain.stream for chain in run.chains] == [0, 1, 2, 3]
    assert [chain.momentum.any() for chain in run.chains] == [False, True, False, True]
    assert np.array_equal(run.history[0], run.history[1])


def test_a_chain_that_soon_catches_up_is_left_alone():
    assert origins(settled(np.outer([0, -1000, 0, 0], TIME < OPENING))) == [0, 1, 2, 3]


def test_drifting_scales_keep_it_going_until_the_budget_is_spent():
    run = settled(np.zeros((4, 1)), log_scales=2 * np.log(TIME))
    assert run.history.shape[1] == LONGEST - CLOSING - 1


@pytest.mark.parametrize("stuck", [-1000, -np.inf, np.nan])
@pytest.mark.parametrize("slope", [0, 2])
@pytest.mark.parametrize("n_chains", [2, 3, 4])
def test_a_stuck_chain_is_restarted_from_a_sound_one(n_chains, slope, stuck):
    levels = np.zeros((n_chains, 1))
    levels[1] = stuck
    assert 1 not in origins(settled(slope * TIME + levels))


@examples(25, n_chains=st.integers(1, 9), seed=SEEDS)
def test_any_trace_ends_with_every_chain_at_one_place(n_chains, seed):
    rng = np.random.default_rng(seed)
    run = settled(rng.normal(0, 20 * rng.random(), (n_chains, LONGEST)).cumsum(axis=1), seed=seed)
    assert {chain.done for chain in run.chains} in ({LONGEST}, {LONGEST - CLOSING})
    assert np.isfinite(run.history).all()
    assert RULE.next_goal(run) is None


def fitted(changes=(), sd=0.5, **settings):
    settings = {"hidden": 8, "random_state": 0, "n_jobs": 1, "noise": "gaussian"} | settings
    model = bnnmc.BNNRegressor(**settings)
    model._defaults = DEFAULTS.changed(dict(changes))
    return model.fit(*noisy_curve(60, sd=sd))


def warmup_of(model):
    return model._fit.run.history.shape[1] - model._fit.run.n_draws


# So short an opening ends while a precise fit still drifts.
RESTLESS = {"run.warmup": 10, "run.least_rise": 1e-9, "run.least_growth": 1e-9}


@pytest.mark.parametrize("n_calls", [2, 3])
def test_a_stopped_warm_up_resumes_exactly_on_any_threads(n_calls, tmp_path, monkeypatch):
    whole, calls, next_goal = fitted(RESTLESS, 1e-3), [], Settling.next_goal
    assert warmup_of(whole) > 10 + DEFAULTS.run.closing

    def interrupt(rule, run):
        calls.append(goal := next_goal(rule, run))
        if len(calls) == n_calls:
            raise KeyboardInterrupt
        return goal

    with monkeypatch.context() as patched:
        patched.setattr(Settling, "next_goal", interrupt)
        with pytest.raises(KeyboardInterrupt):
            fitted(RESTLESS, 1e-3, checkpoint=tmp_path / "m.bnn")
    assert_same_draws(bnnmc.load(tmp_path / "m.bnn").set_params(n_jobs=3).resume(), whole)
    assert_same_draws(whole.resume(), fitted(RESTLESS, 1e-3, n_jobs=2))


@pytest.mark.parametrize("n_advances", [3, 12, 25])
def test_a_warm_up_stopped_within_a_round_resumes_exactly(n_advances, tmp_path, monkeypatch):
    whole, calls, advance = fitted(RESTLESS, 1e-3), count(1), Chain.advance

    def interrupt(chain, stop):
        if next(calls) == n_advances:
            raise KeyboardInterrupt
        return advance(chain, stop)

    with monkeypatch.context() as patched:
        patched.setattr(Chain, "advance", interrupt)
        with pytest.raises(KeyboardInterrupt):
            fitted(RESTLESS, 1e-3, checkpoint=tmp_path / "m.bnn")
    assert_same_draws(bnnmc.load(tmp_path / "m.bnn").set_params(n_jobs=3).resume(), whole)


def test_a_chain_that_starts_in_a_trap_is_mended(monkeypatch):
    starts, chain_start = [], fits.chain_start

    def trapped(model, *settings):
        starts.append(state := chain_start(model, *settings))
        if len(starts) % 4 == 2:  # its units are saturated, far beyond the reach of a trajectory
            model.layout.matrices[0].of(state)[-1] = 1e6
            names = [scale.name for scale in model.prior.scales]
            state[model.layout.n_weights + names.index("bias_scales 0")] = np.log(1e6)
        return state

    monkeypatch.setattr(fits, "chain_start", trapped)
    quiet = {"run.held_share": 0.9}
    with pytest.warns(bnnmc.SamplingWarning, match="Chain 1 is stuck at a much worse fit"):
        fitted(quiet, 0.05, n_warmup=10, n_draws=10, sampler=bnnmc.HMC(n_steps=7))
    mended = fitted(quiet, 0.05)
    assert np.ptp(mended.posterior_.stats["log_likelihood"].mean(axis=1)) < 10
    assert mended.posterior_.diagnostics.converged


def test_a_run_that_still_drifts_is_not_converged():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (600, 4))
    y = rng.normal(np.sin(6 * X[:, 0] * X[:, 1]) + np.abs(X[:, 2] - X[:, 3]), 0.02)
    plain = {"inputs": "standard", "outcome": "real", "noise": "gaussian"}
    with pytest.warns(bnnmc.SamplingWarning, match="still improving .* raise effort"):
        model = bnnmc.BNNRegressor((24, 12), effort=0.05, random_state=0, **plain).fit(X, y)
    assert not model.posterior_.diagnostics.converged


@pytest.mark.parametrize("sampler", ["hmc", "metropolis"])
def test_effort_multiplies_the_default_lengths_and_no_others(sampler):
    def lengths(**settings):
        model = bnnmc.BNNRegressor(hidden=2, noise="gaussian", sampler=sampler, **settings)
        X, y = noisy_curve(20)
        length = model._check(given_rows(model, X, y, None, {})).plan().length
        return np.array([length.n_warmup, length.n_draws])

    assert list(lengths(effort=3)) == list(3 * lengths())
    assert list(lengths(effort=3, n_warmup=7, n_draws=9)) == [7, 9]


@pytest.mark.parametrize("effort", [0, -1, np.nan, 1e9, "high", None, True])
def test_a_bad_effort_is_refused_by_name(effort):
    with pytest.raises(ValueError, match="effort must be"):
        fitted(effort=effort)


def test_the_least_effort_still_fits():
    assert np.isfinite(fitted(effort=1e-9).predict([[0.0, 1.0]])).all()


def test_chains_start_linear_or_not_and_rough_or_smooth():
    X = np.random.default_rng(0).normal(size=(40, 20))
    model = bnnmc.BNNClassifier()
    plan = model._check(given_rows(model, X, X.sum(axis=1) > 0, None, {})).plan()
    begun, prior = fits.Fit.begin(plan, np.random.SeedSequence(0), DEFAULTS.start), plan.model.prior
    states = np.array([chain.state[prior.n_weights :] for chain in begun.run.chains])
    scales = dict(zip((scale.name for scale in prior.scales), np.exp(states.T), strict=True))
    linear, inputs = scales["linear_scale"], scales["input_scale"]
    assert linear / linear[0] == pytest.approx([1, DEFAULTS.start.class_slopes] * 2)
    assert len(set(inputs)) == 4
    assert inputs.max() / inputs.min() == pytest.approx(DEFAULTS.start.class_rough, rel=0.05)
