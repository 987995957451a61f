"""Trajectories under the linear reparameterisation: the properties on which the accept step rests.

test_lookups.py and test_bounds.py have their invariance tests.
"""

import warnings

import numpy as np
import pytest
from hypothesis import strategies as st

import bnnmc
from bnnmc import GaussianNoise, HeteroscedasticNoise
from bnnmc._core.samplers.hmc import Hamiltonian
from tests._core.models import make_model, tame_states
from tests._core.strategies import SEEDS, examples
from tests._core.test_lookups import auto_model
from tests._core.test_sparse import nowhere, sparse_model, wherever_possible

SHAPES = st.fixed_dictionaries(
    {
        "n_rows": st.integers(5, 140) | st.integers(1200, 1500),
        "n_inputs": st.integers(2, 12),
        "hidden": st.lists(st.integers(1, 40), min_size=1, max_size=2),
        "n_targets": st.integers(1, 5),
        "noise": st.sampled_from([GaussianNoise(), HeteroscedasticNoise()]),
    }
)


def leapfrog_of(model, is_reparameterized=True):
    target = model.target()
    if is_reparameterized:
        target.add_reparameterization(model.rows.X, model.rows.weights)
    return Hamiltonian(target, 1, 1, 1, 1, 0, 0.8).leapfrog


def start_of(model, rng):
    state = tame_states(model, rng)[0]
    model.layout.linear_path.of(state)[:] *= 10
    return state, rng.normal(0, 0.3 / len(model.rows) ** 0.5, model.layout.n_weights)


@pytest.mark.parametrize("sparsity", [nowhere, wherever_possible])
@examples(8, shape=SHAPES, seed=SEEDS)
def test_the_gradient_is_that_of_the_energy(instruction_set, sparsity, shape, seed):
    """Any other would leave an error that shorter steps do not lessen."""
    rng = np.random.default_rng(seed)
    model = sparse_model(rng, **shape)
    state, velocity = start_of(model, rng)
    with sparsity():
        leapfrog = leapfrog_of(model)
    coarse, fine = (leapfrog(state.copy(), velocity.copy(), 0.1 / n, n) for n in (10, 40))
    assert abs(coarse) > 1e-8
    assert fine == pytest.approx(coarse / 16, rel=0.05)


def test_a_trajectory_retraces_its_steps_and_keeps_volume():
    rng = np.random.default_rng(0)
    model = auto_model(rng, n_rows=25, noise=HeteroscedasticNoise())
    leapfrog, (state, velocity) = leapfrog_of(model), start_of(model, rng)
    n = len(velocity)

    def flow(start):
        position, speed = np.concatenate([start[:n], state[n:]]), start[n:].copy()
        leapfrog(position, speed, 0.05, 10)
        return np.concatenate([position[:n], -speed])

    start = np.concatenate([state[:n], velocity])
    assert abs(flow(start) - start)[:n].min() > 0
    np.testing.assert_allclose(flow(flow(start)), start, atol=1e-9)
    jacobian = [(flow(start + gap) - flow(start - gap)) / 2e-7 for gap in 1e-7 * np.eye(2 * n)]
    assert abs(np.linalg.det(jacobian)) == pytest.approx(1, abs=1e-5)


def test_the_units_cannot_move_the_level_or_the_slopes():
    rng = np.random.default_rng(0)
    model = auto_model(rng, n_rows=400, n_inputs=3, hidden=5)
    state, velocity = start_of(model, rng)
    state[model.noise_start] = np.log(0.01)
    model.layout.linear_path.of(velocity)[:] = velocity[-1] = 0
    # Looked-up values at zero leave the inputs as the regression has them.
    looked_up = slice(model.layout.effects.start, model.layout.missing_cells.stop)
    state[looked_up] = velocity[looked_up] = 0
    inputs = np.column_stack([model.rows.X, np.ones(400)])

    def linear_change(is_reparameterized):
        moved = state.copy()
        leapfrog_of(model, is_reparameterized)(moved, 1e6 * velocity, 1e-8, 1)
        change = np.subtract(*model.training_network().outputs(np.stack([moved, state])))[0]
        return np.linalg.norm(inputs @ np.linalg.lstsq(inputs, change)[0])

    assert linear_change(True) < 0.02 * linear_change(False)


def test_signs_and_networks_with_no_linear_path_are_refused():
    rng = np.random.default_rng(0)
    for model in auto_model(rng, signs={0: 1}), make_model(rng):
        with pytest.raises(ValueError, match="a reparameterisation"):
            leapfrog_of(model)


def test_a_float64_fit_arrives_although_its_draft_has_other_tiles():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 4))
    truth = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 2
    settings = {"outcome": "real", "noise": "gaussian", "n_chains": 2, "n_draws": 30}
    model = bnnmc.BNNRegressor(8, dtype="float64", random_state=0, **settings)
    with warnings.catch_warnings(action="ignore", category=bnnmc.SamplingWarning):
        model.fit(X, truth + 0.1 * rng.normal(size=900))
    assert np.std(model.predict(X) - truth) < 0.06
