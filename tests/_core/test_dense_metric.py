"""A dense mass's inverse and its product with a gradient, at every remainder of their blocks."""

import numpy as np
import pytest

from bnnmc import GaussianPrior
from bnnmc._core.samplers.hmc import Hamiltonian
from tests._core.models import make_model, tame_states


@pytest.mark.parametrize(("n_inputs", "hidden"), [(7, 8), (8, 9), (16, 3), (18, 16), (29, 27)])
def test_a_kick_agrees_with_the_kinetic_energy(instruction_set, n_inputs, hidden):
    """Only then does the energy's error vanish with the step; the latter uses no inverse."""
    rng = np.random.default_rng(0)
    model = make_model(rng, 70, n_inputs, hidden=hidden, prior=GaussianPrior())
    target, state = model.target(), tame_states(model, rng)[0]
    leapfrog = Hamiltonian(target, 1, 1, 1, 1, 0, 0.8).leapfrog
    velocity = rng.normal(0, 0.01, target.size)
    coarse, fine = (leapfrog(state.copy(), velocity.copy(), 1 / n, n) for n in (100, 200))
    assert coarse / fine == pytest.approx(4, rel=0.01)
