"""Random effects keep the posterior: in their own updates, and as they follow a trajectory."""

from dataclasses import replace

import numpy as np
import pytest

from bnnmc import HMC, GaussianPrior, Outcome
from bnnmc._core.base.random import RandomStream
from bnnmc.model.terms import LinearPath
from bnnmc.planning.defaults import DEFAULTS
from bnnmc.planning.pilot import with_family
from tests._core.models import draw_prior, make_model, planned_moves
from tests.inference.invariance import assert_invariant

MILD, RATING = {"prior": GaussianPrior(0.6), "n_rows": 9}, Outcome(-1, 1, step=0.5)
# The model, and a power of the likelihood, which brings row weights with it.
CASES = {
    "time, Gaussian, tempered": ({"effects": ["time"], "n_rows": 9}, 0.3),
    "series and groups, a mixture on ratings": (
        MILD | {"effects": ["group", "series"], "outcomes": [RATING], "mixture": (2, True)},
        1,
    ),
    "repeats, a mixture": (
        MILD | {"effects": ["repeats"], "outcomes": [Outcome()], "mixture": (2, True)},
        1,
    ),
    "time, counts": (MILD | {"effects": ["time"], "exposed": True}, 1),
    "groups, three classes, tempered": (MILD | {"effects": ["group"], "n_classes": 3}, 0.3),
    "groups, two censored targets, a mixture": (
        MILD
        | {
            "effects": ["group"],
            "outcomes": [RATING, Outcome(0)],
            "n_targets": 2,
            "mixture": (2, True),
        },
        1,
    ),
    "groups, correlated targets": (MILD | {"effects": ["group"], "n_targets": 2}, 1),
}
SEED = np.random.SeedSequence(0)
UPDATES = {"effect_rounds": 1, "slice_share": 1.0}


@pytest.mark.parametrize("case", CASES)
def test_effects_keep_the_posterior(case):
    settings, beta = CASES[case]
    rng = np.random.default_rng(list(case.encode()))
    assert_invariant(
        make_model(rng, **settings), HMC(n_steps=6), rng, beta, replicates=800, **UPDATES
    )


@pytest.mark.parametrize("is_reparameterized", [False, True])
def test_trajectories_that_effects_follow_keep_their_energy(is_reparameterized):
    """So the gradient is that of the energy. There are several tiles, some of them leading."""
    rng = np.random.default_rng(1)
    model = make_model(rng, 1300, n_targets=2, noise="student", effects=["group", "time"])
    model = with_family(replace(model, terms=(*model.terms, LinearPath())), model.family, DEFAULTS)
    start, rises = draw_prior(model, rng, 1)[0], []
    start[: model.layout.n_weights] = rng.normal(0, 0.3, model.layout.n_weights)
    changes = {"reparameterized": is_reparameterized, "anchor_sd": 0, "persistence": 0}
    transition = planned_moves(model, HMC(), **changes).transition(model, model.target())
    velocity, stream = rng.normal(0, 0.01, model.layout.n_weights), RandomStream(SEED)
    for n_steps in 80, 320:
        moves = start.copy(), velocity.copy(), 1 / n_steps, n_steps
        rises.append(abs(transition.leapfrog(*moves, random=stream)))
    assert rises[0] / rises[1] == pytest.approx(16, rel=0.2)
    held = planned_moves(model, HMC(), **changes).transition(model, model.target())
    held.leapfrog(end := start.copy(), velocity.copy(), 1 / 320, 320)
    assert abs(end - moves[0]).max() > 1e-3  # with the effects held, it ends elsewhere


def test_a_trajectory_that_moves_scales_and_effects_is_reversible():
    rng = np.random.default_rng(2)
    model = make_model(rng, 40, effects=["group"])
    model = with_family(replace(model, terms=(*model.terms, LinearPath())), model.family, DEFAULTS)
    start, n = draw_prior(model, rng, 1)[0], model.effects.first
    start[:n] = rng.normal(0, 0.3, n)
    moves = planned_moves(model, HMC(), reparameterized=True, anchor_sd=0.3, persistence=0)
    transition, velocity = moves.transition(model, model.target()), rng.normal(0, 0.1, n)
    transition.leapfrog(state := start.copy(), velocity, 0.02, 100, random=RandomStream(SEED))
    assert abs(state - start)[n : model.noise_start].max() > 0.01
    held = np.r_[start[:n], state[n:]]  # so that the anchors are the same
    transition.leapfrog(state, -velocity, 0.02, 100, held, RandomStream(SEED))
    assert state[:n] == pytest.approx(start[:n], abs=1e-9)
