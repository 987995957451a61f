"""Tables large enough to be cut into stripes, which threads share."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.samplers.chain import STATS, advance
from bnnmc._core.samplers.hmc import Hamiltonian
from tests._core import reference
from tests._core.models import make_model, tame_states


@pytest.fixture(scope="module", params=["gaussian", "student"])
def model(request):
    return make_model(np.random.default_rng(0), 6001, 20, 2, hidden=40, noise=request.param)


def short_chain(model, n_workers):
    target, draws = model.target(n_workers), np.empty((3, model.state_size))
    assert target.sweep.n_workers == n_workers
    state, stats = tame_states(model, np.random.default_rng(1))[0], np.empty((3, len(STATS)))
    transition = Hamiltonian(target, 5, 5, 1, 0.02, 0, 0.8)
    stream = RandomStream(np.random.SeedSequence(0))
    with ThreadPoolExecutor(n_workers) as pool:
        helpers = [pool.submit(target.sweep.help, k) for k in range(1, n_workers)]
        try:
            advance(transition, state, stream, np.zeros(3), 1, draws, stats, StopFlag())
        finally:
            target.sweep.dismiss()
    assert [helper.result() for helper in helpers] == [None] * (n_workers - 1)
    assert stats[:, STATS.index("accept_rate")].min() > 0.5
    return np.hstack([draws, stats])


def test_threads_that_share_a_pass_change_no_draw(model):
    np.testing.assert_array_equal(short_chain(model, 3), short_chain(model, 1))


def test_stripes_add_up_to_the_whole_table(model):
    rng = np.random.default_rng(1)
    state, target = tame_states(model, rng), model.target()
    assert target.evaluate(state)[1] == pytest.approx(reference.log_likelihood(model, state))
    direction = np.zeros(model.state_size)
    direction[: target.size] = rng.normal(0, 1e-6, target.size)
    up, down = (target.energy_and_gradient(state[0] + step)[0] for step in (direction, -direction))
    slope = target.energy_and_gradient(state[0])[1] @ direction[: target.size]
    assert slope == pytest.approx((up - down) / 2, rel=1e-5)
