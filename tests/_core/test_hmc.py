"""The leapfrog's properties on which the accept step rests."""

import numpy as np
import pytest
from hypothesis import strategies as st

from bnnmc import Constraint, GaussianPrior
from bnnmc._core.samplers.hmc import Hamiltonian
from tests._core.models import make_model, tame_states
from tests._core.strategies import SEEDS, examples

# The biases cross their range several times in one step.
BOUNDS = [
    Constraint("input", lower=0),
    Constraint("output", -0.2, 0.1),
    Constraint("bias", 0, 1e-3),
]
PRIORS = {"dense metric": GaussianPrior(), "bounds": GaussianPrior(1, BOUNDS)}


def trajectory_start(prior, seed, n_inputs=3, hidden=3):
    rng = np.random.default_rng(seed)
    model = make_model(rng, 25, n_inputs, hidden=hidden, prior=PRIORS[prior])
    target = model.target()
    leapfrog = Hamiltonian(target, 1, 1, 1, 1, 0, 0.8).leapfrog
    return model, leapfrog, tame_states(model, rng)[0], rng.normal(0, 0.1, target.size)


@pytest.mark.parametrize("prior", PRIORS)
@examples(
    15, n_inputs=st.integers(2, 6), hidden=st.integers(1, 45), steps=st.integers(1, 120), seed=SEEDS
)
def test_a_trajectory_retraces_its_steps(instruction_set, prior, n_inputs, hidden, steps, seed):
    model, leapfrog, start, start_velocity = trajectory_start(prior, seed, n_inputs, hidden)
    state, velocity = start.copy(), start_velocity.copy()
    rise = leapfrog(state, velocity, 0.05, steps)
    assert abs(state - start).max() > 1e-3
    for group in model.prior.groups:
        assert np.all((group.lower <= state[group.weights]) & (state[group.weights] <= group.upper))
    velocity *= -1
    assert leapfrog(state, velocity, 0.05, steps) == pytest.approx(-rise, abs=1e-7)
    np.testing.assert_allclose(state, start, atol=1e-8)
    np.testing.assert_allclose(-velocity, start_velocity, atol=1e-8)


@pytest.mark.parametrize("hidden", [3, 45])
def test_the_energy_error_falls_as_the_square_of_the_step(instruction_set, hidden):
    _, leapfrog, state, velocity = trajectory_start("dense metric", 0, hidden=hidden)
    coarse, fine = (leapfrog(state.copy(), velocity.copy(), 1 / n, n) for n in (100, 200))
    assert coarse / fine == pytest.approx(4, rel=0.01)


@pytest.mark.parametrize("prior", PRIORS)
def test_a_trajectory_keeps_volume(prior):
    _, leapfrog, state, velocity = trajectory_start(prior, 0)
    n = len(velocity)

    def flow(shift):
        position, speed = state.copy(), velocity + shift[n:]
        position[:n] += shift[:n]
        leapfrog(position, speed, 0.1, 10)
        return np.concatenate([position[:n], speed])

    jacobian = [(flow(shift) - flow(-shift)) / 2e-7 for shift in 1e-7 * np.eye(2 * n)]
    assert abs(np.linalg.det(jacobian)) == pytest.approx(1, abs=1e-5)


def test_an_unstable_trajectory_is_abandoned():
    _, leapfrog, state, velocity = trajectory_start("dense metric", 0)
    assert np.isnan(leapfrog(state, velocity, 50, 200))
