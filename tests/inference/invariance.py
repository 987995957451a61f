"""The exact invariance test (Gandy and Scott, arXiv 2001.06465).

Parameters from the prior and data from them are a draw from the posterior given those data, and
must stay one under any exact transition. Each statistic is compared with fresh joint draws, and
with its own value before the transitions: sharing the data makes that far the sharper test.
"""

from dataclasses import replace

import numpy as np
from scipy import stats

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.samplers.chain import STATS, advance
from bnnmc.model.model import Model
from tests._core import reference
from tests._core.models import draw_prior, planned_moves, with_rows

SMALLEST_P = 1e-6
REPLICATES, DRAWS, THIN = 1500, 5, 3
# A budget that falls so far short that units jump.
ONE_STEP = {"fewest_steps": 1, "most_steps": 1, "jump_steps": 13, "n_stretches": 1}


def assert_invariant(
    model,
    sampler,
    rng,
    beta=1.0,
    tamper=lambda rows: rows,
    make_target=Model.target,
    replicates=REPLICATES,
    **changes,
):
    """The moves are those that the planner makes of `sampler`, but for any `changes`.

    `tamper` changes the rows that the sampler sees, to show what the test can detect.
    """
    starts, fresh = (draw_prior(model, rng, n) for n in (replicates, 4 * replicates))
    y, fresh_y = (reference.draw_targets(model, states, rng) for states in (starts, fresh))
    moves = planned_moves(model, sampler, **changes)
    draws, reported = run_chains(model, moves, starts, y, beta, rng, tamper, make_target)
    before, expected = statistics(model, starts, y), statistics(model, fresh, fresh_y)
    after = [statistics(model, states, y) for states in draws]

    p_values = {}
    for name, values in before.items():
        later = np.array([each[name] for each in after])
        p_values[name, "against fresh draws"] = stats.ks_2samp(later[-1], expected[name]).pvalue
        p_values[name, "mean"] = stats.ttest_rel(later.mean(axis=0), values).pvalue
        centre = np.median(expected[name])
        spreads = abs(later - centre).mean(axis=0), abs(values - centre)
        p_values[name, "spread"] = stats.ttest_rel(*spreads).pvalue
    failures = {key: p for key, p in p_values.items() if not p > SMALLEST_P}
    assert not failures, f"not invariant: {failures}"

    free = np.zeros((1, model.state_size), bool)
    free[0, : model.effects.first] = [True] * model.prior.n_weights + [*model.prior.free_scales]
    free[0, model.noise_start :] = model.family.parameters.free
    for _, _, drawn in model.effects.each(free):
        drawn.parameters[:] = drawn.values[:] = True
    free = free[0]
    moved = (draws[-1] != starts).mean(axis=0)
    assert moved[free].min() > 0.7
    assert not moved[~free].any()
    assert np.median(abs(beta * reported - after[-1]["log-likelihood"])) < 1e-4


def run_chains(model, moves, starts, y, beta, rng, tamper, make_target):
    """A short untuned chain on each data set: (draw, replicate, state), and the last energies."""
    stream, stop = RandomStream(rng.bit_generator.seed_seq.spawn(1)[0]), StopFlag()
    draws, gains = np.empty((len(starts), DRAWS, model.state_size)), np.zeros(DRAWS)
    reported = np.empty(len(starts))
    for k, state in enumerate(starts.copy()):
        rows = reference.with_targets(model, y[k])
        replicate = with_rows(model, tamper(rows if beta == 1 else offset_tempering(rows, beta)))
        target = make_target(replicate)
        target.beta = beta
        transition = moves.transition(replicate, target)
        notes = np.empty((DRAWS, len(STATS) + transition.n_notes))
        assert advance(transition, state, stream, gains, THIN, draws[k], notes, stop)
        reported[k] = notes[-1, STATS.index("log_likelihood")]
    return draws.swapaxes(0, 1), reported


def first_moves(model, sampler, beta=1.0, make_target=Model.target, **changes):
    """(replicate, state) after one iteration, with the same data and random numbers in each call.

    So two calls differ in just those replicates where they took different paths.
    """
    rng = np.random.default_rng(0)
    states, moves = model.draw_prior(rng, 200), planned_moves(model, sampler, **changes)
    for k, y in enumerate(reference.draw_targets(model, states, rng)):
        rows = reference.with_targets(model, y)
        replicate = with_rows(model, rows if beta == 1 else offset_tempering(rows, beta))
        target = make_target(replicate)
        target.beta = beta
        transition = moves.transition(replicate, target)
        stream, notes = RandomStream(np.random.SeedSequence(k)), np.empty((1, len(STATS)))
        draw = np.empty((1, model.state_size))
        assert advance(transition, states[k], stream, np.zeros(1), 1, draw, notes, StopFlag())
    return states


def offset_tempering(rows, beta):
    """Rows whose weighted likelihood, to the power `beta`, is the plain one of `rows`.

    Each is split unevenly in two, and joined by a decoy of no weight. So a tempered, weighted
    posterior can be tested although no data can be drawn from its likelihood.
    """
    n = len(rows)
    split = rows.take(np.tile(np.arange(n), 3))
    split.X[2 * n :] *= -1
    shares = np.linspace(0.1, 0.4, n)
    return replace(split, weights=np.concatenate([shares, 1 - shares, np.zeros(n)]) / beta)


def statistics(model, states, y):
    """Light-tailed functions of a joint draw, so that t-tests hold far into their tails."""
    densities = reference.log_densities(model, states, reference.with_targets(model, y))
    found = {"log-likelihood": densities.sum(axis=1)}
    for index, scale in enumerate(model.prior.scales, model.prior.n_weights):
        if scale.width:
            found[f"log {scale.name}"] = states[:, index]
    for index in np.flatnonzero(model.family.parameters.free):
        found[f"noise parameter {index}"] = states[:, model.noise_start + index]
    for term, target, drawn in model.effects.each(states):
        totals = term.at(model.distinct.X, drawn, True)
        own = [*drawn.parameters.T, *np.arcsinh([totals[:, 0], *drawn.values[:, [1, -1]].T])]
        own += [
            np.log(totals.var(axis=1)),
            np.log1p((drawn.values / np.exp(drawn.parameters[:, :1])) ** 2).mean(axis=1),
        ]
        found |= {f"{term} on {target}, figure {k}": each for k, each in enumerate(own)}
    all_sizes = 0
    for group in model.prior.groups:
        relative = states[:, group.weights] / reference.group_scales(model, states, group)
        sizes = np.log1p(relative**2).sum(axis=1)
        found[f"precision x squared weights, from {group.first}"] = sizes
        found[f"signed weight {group.first}"] = np.arcsinh(relative[:, 0])
        all_sizes += sizes
    return found | {"precision x squared weights": all_sizes}
