"""Trajectories under the Kronecker metric and with non-centred scales.

Each must retrace its steps, keep volume, follow the energy, and pass the exact invariance test.
"""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import strategies as st

import bnnmc
from bnnmc import HMC, Constraint, GaussianNoise, HeteroscedasticNoise, HierarchicalPrior
from bnnmc._core.samplers.hmc import Hamiltonian
from bnnmc._core.targets.noncentered import NoncenteredTarget
from bnnmc.planning.defaults import DEFAULTS
from tests._core.models import make_model, planned_moves, tame_states
from tests._core.strategies import SEEDS, examples
from tests._core.test_lookups import auto_model, plain_outputs
from tests._core.test_sparse import nowhere, sparse_model, wherever_possible
from tests.inference.invariance import assert_invariant

SHAPES = st.fixed_dictionaries(
    {
        "n_rows": st.integers(5, 140) | st.integers(600, 700),
        "n_inputs": st.integers(2, 12),
        "hidden": st.lists(st.integers(1, 40), min_size=1, max_size=3),
        "n_targets": st.integers(1, 5),
        "noise": st.sampled_from([GaussianNoise(), HeteroscedasticNoise()]),
    }
)
# Whether there is a Kronecker metric, whether the scales move, and whether the linear path does.
KINDS = [(True, False, False), (False, True, False), (True, True, True)]
# So narrow that the hyperprior is as good as quadratic over a trajectory.
NARROW = 0.02


def leapfrog_of(model, kronecker, noncentered, reparameterized):
    """And the size of a position."""
    target = model.target()
    target.has_kronecker_metric = kronecker
    if reparameterized:
        target.add_reparameterization(model.rows.X, model.rows.weights)
    if noncentered:
        target = NoncenteredTarget(target, NARROW)
    return Hamiltonian(target, 1, 1, 1, 1, 0, 0.8).leapfrog, target.size


@pytest.mark.parametrize("sparsity", [nowhere, wherever_possible])
@examples(8, shape=SHAPES, kind=st.sampled_from(KINDS), seed=SEEDS)
def test_the_error_in_energy_is_of_second_order(instruction_set, sparsity, shape, kind, seed):
    """A wrong gradient, or a kick that is not the drift's transpose, would leave one of order 0."""
    rng = np.random.default_rng(seed)
    model = sparse_model(rng, **shape)
    with sparsity():
        leapfrog, size = leapfrog_of(model, *kind)
    state, velocity = tame_states(model, rng)[0], rng.normal(0, 0.3 / len(model.rows) ** 0.5, size)
    coarse, fine = (leapfrog(state.copy(), velocity.copy(), 0.03 / n, n) for n in (2, 8))
    assert abs(coarse) > 1e-9
    # Where the scales move, the hyperprior's gradient is linearised, which leaves about 1e-8.
    assert fine == pytest.approx(coarse / 16, rel=0.1, abs=2e-8 * kind[1])


@pytest.mark.parametrize("hidden", [(4,), (3, 2), (2, 1, 3)])
@pytest.mark.parametrize("reparameterized", [False, True])
def test_a_kronecker_trajectory_retraces_its_steps_and_keeps_volume(hidden, reparameterized):
    rng = np.random.default_rng(0)
    model = auto_model(rng, n_rows=25, hidden=hidden, noise=HeteroscedasticNoise())
    assert model.layout.n_missing
    (leapfrog, n), state = leapfrog_of(model, True, False, reparameterized), tame_states(model, rng)

    def flow(start):
        position, speed = np.concatenate([start[:n], state[0, n:]]), start[n:].copy()
        leapfrog(position, speed, 0.05, 10)
        return np.concatenate([position[:n], -speed])

    start = np.concatenate([state[0, :n], rng.normal(0, 0.3, n)])
    assert abs(flow(start) - start)[:n].min() > 0
    np.testing.assert_allclose(flow(flow(start)), start, atol=1e-9)
    jacobian = [(flow(start + gap) - flow(start - gap)) / 2e-7 for gap in 1e-7 * np.eye(2 * n)]
    assert abs(np.linalg.det(jacobian)) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("hidden", [(4,), (2, 3)])
@pytest.mark.parametrize("kronecker", [False, True])
def test_moving_scales_retrace_their_steps_and_stretch_volume_as_the_energy_says(hidden, kronecker):
    rng = np.random.default_rng(0)
    model = make_model(rng, n_rows=25, hidden=hidden)
    (leapfrog, n), state = leapfrog_of(model, kronecker, True, False), tame_states(model, rng)[0]
    counts = np.zeros(n)
    for group in model.prior.groups:
        counts[model.layout.n_weights + group.scale] += group.size
    moves = (counts > 0) | (np.arange(n) < model.layout.n_weights)
    k = moves.sum()

    def flow(start):
        position, speed = state.copy(), np.zeros(n)
        position[:n][moves], speed[moves] = start[:k], start[k:]
        leapfrog(position, speed, 0.05, 10, state)
        return np.concatenate([position[:n][moves], -speed[moves]])

    start = np.concatenate([state[:n][moves], rng.normal(0, 0.1, k)])
    np.testing.assert_allclose(flow(flow(start)), start, atol=1e-9)
    jacobian = [(flow(start + gap) - flow(start - gap)) / 2e-7 for gap in 1e-7 * np.eye(2 * k)]
    expected = counts[moves] @ (flow(start) - start)[:k]
    assert abs(expected) > 1e-3
    assert np.linalg.slogdet(jacobian)[1] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("n_inputs", range(7, 11))
def test_a_likelihood_that_is_tempered_away_leaves_the_metric_finite(n_inputs):
    rng = np.random.default_rng(0)
    model = make_model(rng, n_inputs=n_inputs, hidden=8)
    target = model.target()
    target.beta, target.has_kronecker_metric = 0, True
    leapfrog = Hamiltonian(target, 1, 1, 1, 1, 0, 0.8).leapfrog
    assert np.isfinite(leapfrog(tame_states(model, rng)[0], np.ones(target.size), 0.01, 3))


# Long steps and loose anchors, so that a fault shows before the Gibbs updates can repair it.
BOLD = {"kronecker": True, "anchor_sd": 0.5, "n_stretches": 0}
BOUNDS = HierarchicalPrior([Constraint("input", -1.5, 2), Constraint("output", -2, 1.5)])
CASES = {
    "one layer and two outputs": ({"hidden": 3, "n_targets": 2}, 1),
    "two layers": ({"hidden": (2, 2)}, 1),
    "three layers and classes, tempered": ({"hidden": (2, 3, 2), "n_classes": 3}, 0.3),
    "two outputs in float32": ({"hidden": (3, 2), "n_targets": 2, "dtype": "float32"}, 1),
    "bounds that are kept by rejection": ({"hidden": (2, 2), "prior": BOUNDS}, 1),
}


@pytest.mark.parametrize("case", CASES)
def test_both_keep_the_posterior(case):
    settings, beta = CASES[case]
    rng = np.random.default_rng(list(case.encode()))
    assert_invariant(make_model(rng, **settings), HMC(n_steps=6), rng, beta, **BOLD)


def test_both_keep_the_posterior_with_lookups_and_the_reparameterisation():
    rng = np.random.default_rng(0)
    model = auto_model(rng, hidden=(2, 2))
    assert planned_moves(model, HMC()).reparameterized
    with plain_outputs(model):
        assert_invariant(model, HMC(n_steps=6), rng, **BOLD)


def test_the_paper_s_prior_is_refused():
    target = make_model(np.random.default_rng(0), hidden=(2, 2), prior="jeffreys").target()
    with pytest.raises(ValueError, match="Gaussian weights"):
        NoncenteredTarget(target, 0.3)
    target.has_kronecker_metric = True
    with pytest.raises(ValueError, match="Gaussian weights"):
        Hamiltonian(target, 1, 1, 1, 1, 0, 0.8)


def draws_of(hidden, n_rows, sd, changes):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (n_rows, 4))
    y = rng.normal(np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2], sd)
    model = bnnmc.BNNRegressor(hidden, noise="gaussian", n_warmup=40, n_draws=30, random_state=0)
    model._defaults = DEFAULTS.changed(changes)
    fit = model.fit(X, y)._fit
    return fit.model, fit.states()


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
def test_a_middle_layer_moves_far_faster_under_the_kronecker_metric():
    def movement(**changes):
        model, states = draws_of((12, 12), 600, 0.05, changes)
        middle = model.layout.matrices[1].of(states)
        return np.mean(np.diff(middle, axis=1) ** 2) / np.mean(middle**2)

    assert movement() > 10 * movement(**{"hmc.most_kronecker_units": 0})


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
def test_scales_move_faster_inside_the_trajectory():
    def movement(**changes):
        model, states = draws_of(50, 60, 0.5, changes | {"hmc.steps_for_each_extra": 10**6})
        scales = [s.name.startswith("input_scales") for s in model.prior.scales]
        logs = states[..., model.layout.n_weights : model.noise_start][..., scales]
        return np.median(np.diff(logs, axis=1) ** 2)

    assert movement() > 1.5 * movement(**{"hmc.anchor_sd": 0})


def test_neither_is_planned_where_trajectories_must_reflect():
    rng = np.random.default_rng(0)
    free = make_model(rng, n_rows=8, hidden=(2, 2))
    assert (moves := planned_moves(free, HMC())).kronecker
    assert moves.anchor_sd
    bounded = planned_moves(make_model(rng, n_rows=8, hidden=(2, 2), prior=BOUNDS), HMC())
    assert replace(moves, kronecker=False, anchor_sd=0, n_stretches=0) == replace(
        bounded, n_stretches=0, jump_steps=moves.jump_steps
    )
