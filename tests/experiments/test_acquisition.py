"""Against closed forms, on draws of a line with a known Gaussian posterior."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from bnnmc.decisions.spans import even_points
from bnnmc.experiments.acquisition import Improvement, Learning, NormalImprovement
from bnnmc.experiments.goals import Goals, Objective
from bnnmc.experiments.search import Ranking
from bnnmc.families.regression import Regression

NOISE = 0.3


@Regression.register
class KnownNoise:
    def latent_moments(self, outputs, parameters):
        return outputs, np.full(outputs.shape, NOISE)


class Planes:
    """Two independent outputs, each x . w with standard normal weights."""

    states = norm.ppf(even_points(2**14, 4, np.random.default_rng(0))).reshape(-1, 2, 2)
    states = np.random.default_rng(0).permutation(states)  # the rays are a Sobol sequence too
    model, parameters = SimpleNamespace(family=KnownNoise()), None

    def outputs(self, cells):
        return self.states @ cells.T

    def function_draws(self, cells):
        return self.outputs(cells).swapaxes(1, 2)


POINTS = np.array([[1.0, 0], [0, 2], [1, 1], [-1, 0.5]])


def improvement(limits, *objectives):
    goals = Goals(list(objectives), limits, [])
    return Improvement(Planes(), goals, 10 * POINTS, np.random.default_rng(0))


def test_improvement_in_hypervolume_is_a_product_for_independent_goals():
    """From an empty front, with the reference point at 0."""
    acquisition = improvement({0: (0, np.inf), 1: (-np.inf, 0)}, Objective(0), Objective(1, -1))
    volumes = np.exp(acquisition.scores(POINTS)) * acquisition.fronts.extents.prod()
    assert_allclose(volumes, (np.linalg.norm(POINTS, axis=1) * norm.pdf(0)) ** 2, rtol=0.15)


@pytest.mark.parametrize("sign", [1, -1])
def test_improvement_is_over_each_draws_own_best(sign):
    acquisition = improvement({}, Objective(0, sign))
    acquisition.add(POINTS[:1])
    scores = acquisition.scores(POINTS)
    exact = np.linalg.norm(POINTS - POINTS[0], axis=1) * norm.pdf(0)
    assert_allclose(np.exp(scores), exact, atol=0.003)


def test_a_normal_lead_gives_the_same_improvement_alone_and_in_a_batch():
    smooth = NormalImprovement(Planes(), Goals([Objective(0)], {}, []), POINTS[:1])
    plain = improvement({}, Objective(0))
    plain.add(POINTS[:1])
    assert_allclose(np.exp(smooth.scores(POINTS)), np.exp(plain.scores(POINTS)), atol=0.003)
    for each in smooth, plain:
        each.add(POINTS[1:2])
    assert_allclose(np.exp(smooth.scores(POINTS)), np.exp(plain.scores(POINTS)), atol=0.05)
    assert smooth.scores(POINTS)[1] < np.log(0.05)


def test_improvement_counts_only_within_the_limits():
    acquisition = improvement({1: (-np.inf, 1)}, Objective(0))
    acquisition.add(np.zeros((1, 2)))
    sds = np.linalg.norm(POINTS, axis=1)
    exact = sds * norm.pdf(0) * norm.cdf(1 / sds)
    assert_allclose(np.exp(acquisition.scores(POINTS)), exact, atol=0.005)


def test_learning_is_the_fall_in_a_gaussian_posteriors_variance():
    def variance(measured):
        covariance = np.linalg.inv(np.eye(2) + measured.T @ measured / NOISE)
        return np.trace(POINTS @ covariance @ POINTS.T)

    acquisition = Learning(Planes(), Goals([], {}, [0]), POINTS)
    acquisition.add(POINTS[:2])
    falls = [variance(POINTS[:2]) - variance(POINTS[[0, 1, i]]) for i in range(4)]
    shares = np.exp(acquisition.scores(POINTS))
    assert_allclose(shares * variance(POINTS[:0]), falls, rtol=0.01)


def test_a_lazy_ranking_follows_scores_that_fall():
    rng = np.random.default_rng(0)
    scores = rng.random(2000)
    ranking = Ranking(lambda rows: scores[rows], np.arange(2000))
    for _ in range(5):
        assert ranking.leaders(3).tolist() == np.argsort(-scores)[:3].tolist()
        scores *= rng.random(2000) ** 4
