import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import bnnmc
from bnnmc.decisions import contributions
from bnnmc.decisions.shapley import Coalitions
from bnnmc.model.effects.levels import SharedErrors
from tests.estimators.small_fits import fit_quietly, noisy_curve, tiny

pytestmark = pytest.mark.filterwarnings("error")


def by_definition(function, row, background):
    """Each column's mean gain over every order of joining. `function` has the rows first."""
    names = list(background)
    coalitions = [s for n in range(len(names) + 1) for s in itertools.combinations(names, n)]
    worth = {
        frozenset(own): function(background.assign(**row[list(own)])).mean(axis=0)
        for own in coalitions
    }

    def gain(name, order):
        before = frozenset(order[: order.index(name)])
        return worth[before | {name}] - worth[before]

    return np.mean([[gain(n, order) for n in names] for order in itertools.permutations(names)], 0)


def test_each_draws_values_are_the_exact_ones(reactor, runs):
    X, found = runs[0], bnnmc.contributions(reactor, runs[0][5:7])
    exact = by_definition(
        lambda rows: reactor.function_draws(rows).reshape(-1, len(rows), 2).swapaxes(0, 1),
        X.loc[6],
        X,
    )
    assert found.is_exact
    assert_allclose(found.draws[:, 1], exact.swapaxes(0, 1), atol=1e-5)
    assert_allclose(found.base, reactor.predict(X).mean(axis=0), rtol=1e-6)
    assert found.mean[1, 0, 1] == pytest.approx(4 * (X.heat[6] - X.heat.mean()), abs=0.1)
    figures = found.to_frame(0.5).loc[(6, "stirs", "waste")]
    assert_allclose(figures[1:], np.quantile(exact[1, :, 1], [0.25, 0.75]), atol=1e-5)
    steps = found.summary(1, "waste").to_frame()["mean"]
    assert steps["prediction"] == pytest.approx(reactor.predict(X[6:7])[0, 1])
    assert f"solvent = {X.solvent[6]}" in steps


def test_a_classifiers_values_are_in_probability(grader, runs):
    X, found = runs[0], bnnmc.contributions(grader, runs[0][:1], runs[0][10:20])
    exact = by_definition(grader.predict_proba, X.loc[0], X[10:20])
    assert_allclose(found.mean[0], exact, atol=1e-6)
    assert_allclose(found.base + found.mean.sum(axis=1), grader.predict_proba(X[:1]), atol=1e-12)


@pytest.mark.parametrize("role", ["group", "time", "exposure", "trials", "treatment", "entry", ""])
def test_roles_and_shared_errors_count_as_they_do_in_predict(role):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(30), "z": rng.integers(5, 9, 30)}).loc[[*range(30)] * 3]
    X["z"] = np.arange(90) if role == "time" else X.z
    y = rng.normal(size=30)[X.index] + rng.normal(12, 0.05, 90)
    y = rng.binomial(X.z, 0.5) if role in ("exposure", "trials") else y + X.z.to_numpy() / 9
    model = fit_quietly(tiny(**{role: "z"} if role else {}), X, y)
    assert role or model._fitted.model.terms_of(SharedErrors)
    found = bnnmc.contributions(model, X[:1], X[1:5])
    assert_allclose(found.mean[0], by_definition(model.predict, X.iloc[0], X[1:5]), atol=1e-5)
    assert found.base + found.mean.sum() == pytest.approx(model.predict(X[:1])[0], rel=1e-9)


@pytest.mark.parametrize("n_points", [None, 200])
def test_columns_of_every_kind_add_up_whatever_the_batch(untidy, n_points):
    X = untidy._fitted.model.columns.frame(untidy._fitted.model.given.X)
    X = X.sort_values("size", na_position="first")[:12:4]
    found = bnnmc.contributions(untidy, X, n_points=n_points)
    assert found.is_exact == (n_points is None)
    assert_allclose(found.base + found.mean.sum(axis=1), untidy.predict(X), rtol=1e-9)
    assert_array_equal(bnnmc.contributions(untidy, X[2:], n_points=n_points).mean, found.mean[2:])
    assert not found.draws[:, :, -1].any()
    assert "size = missing" in repr(found)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(1, 7))
def test_one_order_and_its_reverse_are_exact_for_a_quadratic(seed, n):
    rng = np.random.default_rng(seed)
    row, other, *form = rng.normal(size=(n + 2, n))
    wanted = (row - other) * ((form + np.transpose(form)) @ (row + other)) / 2

    def quadratic(X):
        return ((X @ form) * X).sum(axis=1)

    for own in Coalitions.every(n, np.ones(1)), Coalitions.sampled(n, np.ones(1), 3, 1, rng):
        found = own.estimates(quadratic, row, other[None], [*range(n)], [slice(1), slice(1, None)])
        assert_allclose(found - wanted, 0, atol=1e-9)


def test_the_error_of_a_sample_is_inside_the_interval():
    X, y = noisy_curve(60, 5)
    model = fit_quietly(tiny(noise="gaussian", n_draws=50), X, y, sample_weight=[0.5, 1.5] * 30)
    states = model._fitted.states()
    states[:] = states[0, -1]  # so that the posterior adds nothing to the intervals
    exact = bnnmc.contributions(model, X[:2])
    assert exact.base == pytest.approx(np.average(model.predict(X), weights=[1, 3] * 30), abs=1e-6)
    held, errors = [], []
    for seed in range(12):
        found = bnnmc.contributions(model, X[:2], n_points=400, random_state=seed)
        lower, upper = found.interval(0.9)
        held.append((lower <= exact.mean) & (exact.mean <= upper))
        errors.append(found.mean - exact.mean)
        assert_allclose(found.draws.sum(axis=2), exact.draws.sum(axis=2), atol=1e-9)
    assert np.mean(held) > 0.75
    assert np.std(errors) < 0.05 * exact.mean.std()
    assert "sampled" in repr(found)


def test_a_slim_model_needs_a_background(reactor, runs, tmp_path):
    reactor.save(tmp_path / "slim.bnn", slim=True)
    X, slim = runs[0], bnnmc.load(tmp_path / "slim.bnn")
    with pytest.raises(ValueError, match=r"slim=True.*pass background="):
        bnnmc.contributions(slim, X[:1])
    found = bnnmc.contributions(slim, X[:1], X[1:2])
    assert_allclose(found.base, slim.predict(X[1:2])[0])
    assert_allclose(found.base + found.mean.sum(axis=1), slim.predict(X[:1]))


def test_bad_input_names_its_cause(reactor, untidy, runs, monkeypatch):
    monkeypatch.setattr(contributions, "MOST_COLUMNS", 3)
    monkeypatch.setattr(contributions, "MOST_ROWS", 2)
    X = runs[0][:1]
    for call, words in [
        (lambda: bnnmc.contributions(untidy, X), "at most 3 columns, and the model has 6"),
        (lambda: bnnmc.contributions(reactor, runs[0]), "at most 2 rows at a time, not 70"),
        (lambda: bnnmc.contributions(reactor, X, X.assign(heat="x")), "in background, .*'heat'"),
        (lambda: bnnmc.contributions(reactor, X, n_points=0), "n_points must"),
        (lambda: bnnmc.contributions(reactor, X, X).summary(1), "position below 1, not 1"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
