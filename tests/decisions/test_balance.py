import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bnnmc
from bnnmc.decisions.balance import Balance
from bnnmc.decisions.identities import find_identities
from bnnmc.decisions.sobol import sobol_indices
from bnnmc.decisions.spans import Span, even_points
from bnnmc.model.model import Model
from tests.estimators.small_fits import fit_quietly, tiny

pytestmark = pytest.mark.filterwarnings("error")

SLOPES = np.array([0, 1, 3])  # of the blend


def balance_of(*columns):
    cells = np.column_stack(columns)
    return Balance(find_identities(cells), cells), cells


@pytest.fixture
def seen(monkeypatch):
    """The rows at which any network is evaluated."""
    rows, at = [], Model.at
    monkeypatch.setattr(Model, "at", lambda m, cells, *a: rows.append(cells) or at(m, cells, *a))
    return rows


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(2, 6), st.floats(0, 100))
def test_the_other_parts_keep_their_proportions(seed, n_parts, value):
    rng = np.random.default_rng(seed)
    balance, cells = balance_of(100 * rng.dirichlet([1] * n_parts, 20), rng.random(20))
    wanted = cells.copy()
    wanted[:, 1:-1] *= (100 - value) / (100 - cells[:, :1])
    cells[:, 0] = wanted[:, 0] = value
    found, obeys = balance.with_room(cells, [0])
    assert obeys.all()
    assert_allclose(found, wanted, atol=1e-6)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(3, 6))
def test_any_point_is_brought_onto_the_sum_within_its_limits(seed, n_parts):
    rng = np.random.default_rng(seed)
    balance, cells = balance_of(rng.dirichlet([3] * n_parts, 20))
    low, high = cells.min(axis=0), cells.max(axis=0)
    points = rng.uniform(low, high, (50, n_parts))
    found = balance.kept(points, "abcdef", {}, list(map(Span, low, high)))[0]
    assert_allclose(found.sum(axis=1), 1)
    assert ((low <= found) & (found <= high)).all()


def test_a_pure_part_gives_way_to_the_mean_mixture_and_a_gap_is_what_is_left():
    balance, cells = balance_of(np.random.default_rng(0).dirichlet([1, 2, 5], 20))
    others = cells.mean(axis=0)[1:]
    found, obeys = balance.with_room(np.array([[0.4, 0, 0], [1.1, 0.2, 0.3], [-0.1, 1, 0]]), [0])
    assert_allclose(found[0, 1:], 0.6 * others / others.sum())
    assert obeys.tolist() == [True, False, False]
    assert_allclose(balance.completed(np.array([[0.1, np.nan, 0.6]])), [[0.1, 0.3, 0.6]])


def test_a_derived_column_follows_and_otherwise_the_rest_move_least():
    a, b = np.random.default_rng(0).uniform(1, 9, (2, 40))
    balance, _ = balance_of(a, b, a + 2 * b)
    assert_allclose(balance.with_room(np.array([[5.0, 3, 7]]), [0])[0], [[5, 3, 11]], atol=1e-5)
    steps = np.array([a.var(), 2 * b.var()]) / (a.var() + 4 * b.var())
    found = balance.with_room(np.array([[1.0, 3, 8], [9, 0.1, 1]]), [2])[0]
    assert_allclose(found, [[1 + steps[0], 3 + steps[1], 8], [1, 0, 1]])
    assert balance.notes("abc", [0]) == ["Kept a + 2 b - c = 0: 'c' follows the other columns."]


def test_a_cost_follows_its_mixture():
    parts = np.random.default_rng(0).dirichlet([2, 2, 2], 30)
    balance, _ = balance_of(parts, parts @ [20, 30, 70])
    found, obeys = balance.with_room(np.array([[0.6, 0.2, 0.6, 52]]), [0])
    assert obeys.all()
    assert_allclose(found, [[0.6, 0.1, 0.3, 36]], atol=1e-4)


def test_a_parts_effect_lies_along_coxs_direction(blend):
    X, found = blend._fitted.model.given.X, bnnmc.effect(blend, "a", grid=[0.1, 0.7])
    for a, mean in zip(found.grid, found.mean, strict=True):
        rows = np.column_stack([np.full(len(X), a), X[:, 1:] * (1 - a) / (1 - X[:, :1])])
        assert mean == pytest.approx(blend.predict(pd.DataFrame(rows, None, [*"abc"])).mean())
        assert mean == pytest.approx((rows @ SLOPES).mean(), abs=0.06)
    assert found.identities == ["a + b + c = 1"]
    assert "make room in proportion" in repr(found)
    plain = bnnmc.effect(blend, "a", grid=[0.7], identities=False)
    rows = pd.DataFrame(X, None, [*"abc"]).assign(a=0.7)
    assert plain.mean[0] == pytest.approx(blend.predict(rows).mean())
    assert not plain.identities


def test_a_point_that_the_sum_rules_out_has_no_value(blend):
    found = bnnmc.effect(blend, "a", "b", grid=([0.2, 0.7], [0.3, 0.6]))
    assert_allclose(found.mean, [[1.8, 1.2], [0.3, np.nan]], atol=0.1)
    assert "have no value" in repr(found)


def test_the_indices_are_those_of_the_true_mixture_function(blend):
    found = bnnmc.sensitivity(blend, dict.fromkeys("abc", stats.uniform(0.1, 0.5)), n_points=128)
    A, B = np.split(0.1 + even_points(4096, 6, np.random.default_rng(0)) / 2, 2, axis=1)
    true = sobol_indices(lambda X: (X @ SLOPES / X.sum(axis=1))[None, None], A, B, range(3))
    assert_allclose(found.total, true.total[0, :, 0], atol=0.04)
    assert found.correlated == []
    assert "Kept a + b + c = 1" in found.summary()


@pytest.mark.parametrize(
    "bounds",
    [{}, {"a": 0.3}, {"a": (0.6, 0.9), "b": (0.0, 0.3)}, {"a": stats.norm(0.3, 0.05), "b": 0.2}],
)
def test_no_network_is_evaluated_off_the_sum(blend, seen, bounds):
    bnnmc.sensitivity(blend, bounds, n_points=8)
    bnnmc.effect(blend, "c", grid=5, at={"b": 0.2})
    rows = np.vstack(seen)
    assert_allclose(rows.sum(axis=1), 1)
    assert rows.min() >= 0


def test_an_effect_elsewhere_leaves_the_rows_alone_and_a_derived_column_has_no_share():
    a, b, c = np.random.default_rng(0).uniform(1, 9, (3, 30))
    model = fit_quietly(tiny(noise="gaussian"), np.column_stack([a, b, a + b, c]), a + c)
    assert not bnnmc.effect(model, 3, grid=2).identities
    found = bnnmc.sensitivity(model, n_points=8)
    assert found.total[2] < 1e-9 < found.total[0]
    assert found.correlated == []


def test_the_parts_that_are_not_named_make_up_the_sum(blend, seen):
    inputs = {"a": stats.norm(0.3, 0.05), "b": 0.2}
    found = bnnmc.propagate(blend, inputs, noise=False, n_points=256)
    assert (found.average.mean, found.sd.mean) == pytest.approx((1.7, 0.15), rel=0.05)
    assert_allclose(np.vstack(seen).sum(axis=1), 1)
    assert found.identities == ["a + b + c = 1"]
    seen.clear()
    bnnmc.propagate(blend, inputs | {"c": 0.4}, n_points=8)  # a whole recipe is rescaled
    rows = np.vstack(seen)
    assert_allclose([rows.sum(axis=1), 2 * rows[:, 1] / rows[:, 2]], 1)
    seen.clear()
    bnnmc.propagate(blend, inputs | {"c": 0.4}, n_points=8, identities=False)
    assert_array_equal(np.unique(np.vstack(seen)[:, 1:]), [0.2, 0.4])


def test_what_cannot_obey_is_said(blend):
    with pytest.warns(bnnmc.DataWarning, match=r"(49|5\d)\.\d% of the inputs' distribution cannot"):
        bnnmc.propagate(blend, {"a": stats.uniform(0.3, 0.4), "b": 0.5}, n_points=256)
    for call, words in [
        (lambda: bnnmc.effect(blend, "a", at={"b": 0.6, "c": 0.6}), "no point of this effect"),
        (lambda: bnnmc.propagate(blend, {"a": 0.6, "b": 0.6}), "values given rule out"),
        (lambda: bnnmc.sensitivity(blend, [(0.1, 0.5), 0.3, 0.4]), "'a' cannot vary alone"),
        (lambda: bnnmc.effect(blend, "a", identities="no"), "identities must be True or False"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
