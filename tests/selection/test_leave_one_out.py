import numpy as np
from scipy.stats import norm

from bnnmc.selection.leave_one_out import smoothed


def test_a_normal_mean_has_its_exact_left_out_densities():
    rng = np.random.default_rng(0)
    y, weights = rng.normal(size=30), rng.uniform(0.5, 2, 30)
    total = weights.sum()
    means = rng.normal(weights @ y / total, total**-0.5, 4000)
    found, shapes = smoothed(norm.logpdf(y[:, None], means), weights)
    rest = total - weights
    exact = norm.logpdf(y, (weights @ y - weights * y) / rest, np.sqrt(1 + 1 / rest))
    np.testing.assert_allclose(found, exact, atol=0.03)
    assert (shapes < 0.5).all()


def test_a_tail_of_mostly_ties_is_doubtful_and_left_unsmoothed():
    logs = np.append(np.full(190, -1.0), np.linspace(-2, -3, 10))[None]
    with np.errstate(all="ignore"):
        found = smoothed(logs, np.ones(1))
    np.testing.assert_allclose(found, [[-np.log(np.exp(-logs).mean())], [np.nan]])


def test_a_row_without_weight_is_sound_and_a_stuck_chain_is_not():
    logs = np.tile(np.repeat([-1.0, -3.0], 100), (2, 1))
    with np.errstate(all="ignore"):
        found = smoothed(logs, np.array([0.0, 1.0]))
    np.testing.assert_allclose(found, [[np.log(np.exp(logs[0]).mean()), np.nan], [0, np.inf]])
