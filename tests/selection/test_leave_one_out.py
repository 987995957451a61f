import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from bnnmc.selection.leave_one_out import smoothed


@pytest.mark.parametrize("n_draws", [100, 230, 1200])
def test_smoothing_is_that_of_arviz(n_draws):
    rng = np.random.default_rng(0)
    logs = -(rng.normal(size=(20, n_draws)) ** 2) * np.geomspace(0.02, 5, 20)[:, None]
    weights = rng.uniform(0.5, 2, 20)
    log_weights, shapes = array_stats.psislw(weights[:, None] * logs)
    found = smoothed(logs, weights)
    np.testing.assert_allclose(found, [logsumexp(log_weights + logs, axis=1), shapes], atol=1e-9)


def test_a_row_without_weight_is_sound_and_a_stuck_chain_is_not():
    logs = np.tile(np.repeat([-1.0, -3.0], 100), (2, 1))
    with np.errstate(all="ignore"):
        found = smoothed(logs, np.array([0.0, 1.0]))
    np.testing.assert_allclose(found, [[np.log(np.exp(logs[0]).mean()), np.nan], [0, np.inf]])
