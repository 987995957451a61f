"""Beyond the training range each draw bends in its own way, and inside it nothing changes."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bnnmc
from bnnmc.model.extrapolation import ONSET, STRAIGHT
from bnnmc.model.terms import Bends
from bnnmc.results.ensemble import Ensemble
from tests._core.models import tame_states
from tests.estimators.small_fits import IGNORE_FAR_ROWS, IGNORE_SHORT_RUNS, planner, tiny
from tests.results.test_gradients import assert_matches_differences

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS, IGNORE_FAR_ROWS)

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.uniform(-1, 1, 120), RNG.lognormal(0, 1.5, 120)])
Y = np.sin(2.5 * X[:, 0]) + RNG.normal(0, 0.2, 120)
OUTSIDE = np.array([[1.4, 1], [-2, 1], [0, 1e-4], [1.2, 300], [0.1, 1]])


def networks(X, y, n_draws=3, **settings):
    model = planner(bnnmc.BNNRegressor(3, dtype="float64", **settings), X, y).draft
    return Ensemble.of_draws(model, tame_states(model, np.random.default_rng(1), n_draws), 1)


def unbent(ensemble):
    terms = tuple(term for term in ensemble.model.terms if not isinstance(term, Bends))
    return replace(ensemble, model=replace(ensemble.model, terms=terms))


def test_only_rows_outside_change_whatever_rows_and_draws_are_beside_them():
    ensemble, cells = networks(X, Y), np.vstack([OUTSIDE, X])
    found, plain = ensemble.outputs(cells), unbent(ensemble).outputs(cells)
    assert_allclose(found[..., 4:], plain[..., 4:], atol=1e-12)
    assert (np.abs(found - plain)[..., :4] > 1e-9).all()
    alone = Ensemble.of_draws(ensemble.model, ensemble.states[1:2])
    assert_allclose([alone.outputs(row[None]).item() for row in OUTSIDE], found[1, 0, :5])


def test_gradients_and_densities_follow_the_bends():
    ensemble = networks(X, Y)
    assert_matches_differences(ensemble, OUTSIDE)
    rows = replace(ensemble.model.given.take(slice(5)), X=OUTSIDE)
    sds = np.sqrt(ensemble.parameters[:, 0]) * ensemble.model.family.targets.scale
    wanted = stats.norm.logpdf(rows.y.T, ensemble.function_draws(OUTSIDE)[..., 0], sds)
    assert_allclose(ensemble.log_densities(rows), wanted)


def test_the_further_weights_are_independent_draws_from_their_prior():
    ensemble = networks(X[:20, :1], Y[:20], 2000)
    model, bends = ensemble.model, ensemble.model._bends
    extended = model.at(np.array([[-3.0], [3.0]]), ensemble.states)
    own, further = np.split(extended.states[:, :9].reshape(-1, 3, 3), [1], axis=1)
    squares = np.mean(own**2, axis=2, keepdims=True)
    normals = further / (bends.amplitude * squares / np.sqrt(squares + STRAIGHT**2))
    assert stats.kstest(normals.ravel(), "norm").pvalue > 1e-6
    assert_allclose(np.corrcoef(normals.reshape(-1, 6).T), np.eye(6), atol=0.1)
    distance = bends.distances(model.encoding.encode(np.array([[3.0]]))[0])[0, 1]
    assert extended.slopes[1, 1] == pytest.approx(1 - (ONSET / (distance + ONSET)) ** 2)


def test_a_band_just_outside_holds_a_curve_that_turns():
    covered = {"bent": [], "unbent": []}
    for seed in range(4):
        x = (rng := np.random.default_rng(seed)).uniform(-1, 1, (100, 1))
        model = bnnmc.BNNRegressor(random_state=seed, n_jobs=1)
        ensemble = model.fit(x, rng.normal(np.sin(2.5 * x[:, 0]), 0.3))._ensemble()
        new = np.outer([-1, 1], np.linspace(1.1, 1.5, 8)).reshape(-1, 1)
        for name, each in ("bent", ensemble), ("unbent", unbent(ensemble)):
            lower, upper = np.quantile(each.function_draws(new), [0.05, 0.95], axis=0)
            covered[name].append((lower < np.sin(2.5 * new)) & (np.sin(2.5 * new) < upper))
    assert np.mean(covered["bent"]) > max(0.5, np.mean(covered["unbent"]) + 0.2)


def test_a_missing_cells_own_effect_is_no_reason_to_bend():
    x = np.where(np.arange(40) < 8, np.nan, X[:40, 0])[:, None]
    ensemble = networks(x, Y[:40], 50)
    before = ensemble.outputs(np.array([[1.5]])) - unbent(ensemble).outputs(np.array([[1.5]]))
    ensemble.model.layout.linear_path.of(ensemble.states)[:, 1] += 3
    after = ensemble.outputs(np.array([[1.5]])) - unbent(ensemble).outputs(np.array([[1.5]]))
    assert_allclose(after, before, atol=1e-12)


def test_a_monotone_column_keeps_its_direction_beyond_the_data():
    model = tiny(monotone={0: 1}).fit(X, X[:, 0] + Y)
    cells = np.column_stack([np.linspace(-4, 4, 30), np.full(30, 400)])
    assert (np.diff(model.function_draws(cells), axis=2) >= -1e-5).all()
