from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.targets.collapsed import CollapsedTarget
from bnnmc._core.targets.readout import Readout
from bnnmc.inference.smc.long_runs import CollapsedSampler
from tests._core import reference
from tests._core.models import make_model, tame_states, with_rows
from tests.inference.invariance import SMALLEST_P, statistics


@pytest.mark.parametrize("activation", ["tanh", "logistic", "relu"])
def test_saturated_units_leave_the_energy_and_its_gradient_exact(activation):
    rng = np.random.default_rng(0)
    settings = {"hidden": 21, "activation": activation, "weighted": True}
    model = make_model(rng, 300, 3, 2, output_weights="integrated", **settings)
    state, rows = tame_states(model, rng)[0], model.rows
    noise = model.family.core(model.training_network(), rows)
    target = CollapsedTarget(noise, model.prior.core(), Readout(noise, False), rows.X, rows.weights)
    target.energy_and_gradient(state)
    all_active = target.work
    state[63:84:3], state[64:84:3] = 30, -30
    energy, gradient = target.energy_and_gradient(state)
    assert target.work - all_active < 0.8 * all_active

    plain = model.target()
    assert energy == pytest.approx(plain.energy_and_gradient(state)[0], abs=1e-4)
    for direction in rng.normal(size=(3, target.size)):
        nudge = np.pad(1e-6 * direction, (0, len(state) - target.size))
        ahead, behind = (plain.energy_and_gradient(state + sign * nudge)[0] for sign in (1, -1))
        assert gradient @ direction == pytest.approx((ahead - behind) / 2e-6, rel=1e-4)


def test_the_moves_keep_the_posterior_while_units_saturate_and_return():
    """By the exact test of `invariance`, with biases so wide that about half the units saturate."""
    rng = np.random.default_rng(0)
    model = make_model(rng, 6, 2, 2, hidden=5, output_weights="integrated")
    smc = CollapsedSampler(model)
    model = replace(model, prior=smc.first_prior)
    starts = model.draw_prior(rng, 1000)
    y, ends = reference.draw_targets(model, starts, rng), np.empty_like(starts)
    seeds, stream = np.random.SeedSequence(0).spawn(len(y)), RandomStream(np.random.SeedSequence(1))
    for k, seed in enumerate(seeds):
        smc.model = with_rows(model, reference.with_targets(model, y[k]))
        population = smc.begin_at(starts[k : k + 1], seed, StopFlag())[0]
        population.temper(np.ones(8), np.full(8, -2.0))
        smc.model.target().set_output_weights(population.states, stream)
        ends[k] = population.states[0]

    before, after = (statistics(model, states, y) for states in (starts, ends))
    for found, states in (before, starts), (after, ends):
        found["active"] = (abs(states[:, 10:15]) < 3).sum(axis=1)
    for name, values in before.items():
        centre = np.median(values)
        assert stats.ttest_rel(after[name], values).pvalue > SMALLEST_P, name
        assert stats.ttest_rel(abs(after[name] - centre), abs(values - centre)).pvalue > SMALLEST_P
    assert ((abs(starts[:, 10:15]) < 3) != (abs(ends[:, 10:15]) < 3)).any(axis=1).mean() > 0.4
