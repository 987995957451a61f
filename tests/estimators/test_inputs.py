"""The forms that data come in, and the results that must not depend on them."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import bnnmc
from bnnmc.model.model import PRECISE_ROWS
from tests.estimators.small_fits import (
    IGNORE_FAR_ROWS,
    IGNORE_SHORT_RUNS,
    assert_same_draws,
    fit_quietly,
    noisy_curve,
    short,
    tiny,
)

pytestmark = pytest.mark.filterwarnings("error", IGNORE_SHORT_RUNS, IGNORE_FAR_ROWS)

X, Y = noisy_curve()
NOISES = ["gaussian", "student", "heteroscedastic"]
SAMPLERS = [bnnmc.HMC(n_steps=5), bnnmc.Metropolis(n_steps=2)]


@pytest.fixture(scope="module")
def model():
    return fit_quietly(tiny(), X, Y)


def every_result(model, X):
    p = model.predictive(X)
    return [p.mean, p.std, *p.interval(), p.cdf(p.mean), p.logpdf(p.mean), p.sample(1, 0)[0]]


def assert_finite(model, X):
    for values in *every_result(model, X), model.relevance_, *model.posterior_.draws.values():
        assert np.isfinite(values).all()


@pytest.mark.parametrize("n_rows", [1, 16, 18])
def test_any_number_of_rows_can_be_predicted(model, n_rows):
    new = noisy_curve(n_rows, seed=1)[0]
    assert {result.shape for result in every_result(model, new)} == {(n_rows,)}
    assert model.function_draws(new).shape == (2, 10, n_rows)
    assert model.predictive(new).cov.shape == (n_rows, 1, 1)


@given(rows=st.lists(st.integers(0, 99), min_size=1, max_size=80))
def test_a_prediction_does_not_depend_on_the_other_rows(model, rows):
    new = noisy_curve(100, seed=1)[0]
    if len(rows) <= PRECISE_ROWS:  # in float64, so equal only to another short request
        assert_allclose(model.predict(new[rows]), model.predict(new)[rows], atol=1e-6)
        new, rows = new[:PRECISE_ROWS], [row % PRECISE_ROWS for row in rows]
    assert_array_equal(model.function_draws(new[rows]), model.function_draws(new)[..., rows])
    together, alone = every_result(model, new)[:-1], every_result(model, new[rows])[:-1]
    assert_allclose(alone, np.array(together)[:, rows], rtol=1e-9, atol=1e-12)


def test_a_column_of_targets_gives_the_same_draws_in_its_own_shape(model):
    column = tiny().fit(X, Y[:, None])
    assert_same_draws(column, model)
    assert column.function_draws(X).shape == (2, 10, 16, 1)
    assert_array_equal(column.predict(X), model.predict(X)[:, None])
    shapes = [result.shape for result in every_result(column, X)]
    assert shapes == [(16, 1)] * 5 + [(16,), (16, 1)]


def memmap(values, folder):
    path = folder / f"{values.ndim}.npy"
    np.save(path, values)
    return np.load(path, mmap_mode="r")


FORMS = {
    "float64": lambda a, _: a.copy(),
    "integers": lambda a, _: a.astype(np.int16),
    "float32": lambda a, _: a.astype(np.float32),
    "big-endian": lambda a, _: a.astype(">f8"),
    "Fortran order": lambda a, _: np.asfortranarray(a),
    "strided": lambda a, _: np.repeat(a[::-1], 2, axis=0)[::-2],
    "read-only memmap": memmap,
    "lists": lambda a, _: a.tolist(),
    "pandas": lambda a, _: pd.DataFrame(a, columns=["a", "b"]) if a.ndim == 2 else pd.Series(a),
    "polars": lambda a, _: (
        pl.DataFrame(a, ["a", "b"], orient="row") if a.ndim == 2 else pl.Series(a)
    ),
}


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_array_gives_the_same_fit_and_is_left_alone(form, standardize, tmp_path):
    whole_X, whole_y = np.round(10 * X), np.round(10 * Y)
    plain = tiny(standardize=standardize).fit(whole_X, whole_y)
    given_X, given_y = (FORMS[form](values, tmp_path) for values in (whole_X, whole_y))
    model = tiny(standardize=standardize).fit(given_X, given_y)
    assert_same_draws(model, plain)
    assert_array_equal(model.predict(given_X), plain.predict(whole_X))
    logpdf = model.predictive(given_X).logpdf(given_y)
    assert_array_equal(logpdf, plain.predictive(whole_X).logpdf(whole_y))
    assert_array_equal(given_X, whole_X)
    assert_array_equal(given_y, whole_y)


def test_changing_the_arrays_afterwards_changes_nothing(model):
    mine_X, mine_y = X.copy(), Y.copy()
    fitted = tiny(n_draws=4).fit(mine_X, mine_y)
    mine_X[:], mine_y[:] = 0, 0
    assert_same_draws(fitted.resume(6), model)
    mine_X[:] = X
    predictive = fitted.predictive(mine_X)
    mine_X[:] = 0
    assert_array_equal(predictive.mean, model.predict(X))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_reordered_columns_are_refused(frame):
    table = frame({"a": X[:, 0], "b": X[:, 1]})
    with pytest.raises(ValueError, match="same order"):
        tiny().fit(table, Y).predict(table[["b", "a"]])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_text_column_is_one_input_with_categories(frame):
    rng = np.random.default_rng(0)
    effects = {"clay": -2.0, "loam": 3.0, "sand": 0.0}
    soil = rng.choice(list(effects), 60).tolist()
    y = [effects[name] for name in soil] + 0.1 * rng.standard_normal(60)
    model = short(hidden=3).fit(frame({"soil": soil, "idle": rng.random(60)}), y)
    assert model.categories_ == [list(effects), None]
    new = frame({"soil": ["sand", "clay"], "idle": [0.5, 0.5]})
    assert_allclose(model.predict(new), [0, -2], atol=0.15)
    assert model.relevance_ == pytest.approx([1, 0], abs=0.15)
    with pytest.warns(bnnmc.DataWarning, match="column 'soil': 'peat'"):
        model.predict(frame({"soil": ["peat"], "idle": [0.5]}))


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("case", ["constant input", "constant target", "zeros", "one row"])
def test_data_without_spread_give_finite_results(case, noise, sampler):
    data = {
        "constant input": (np.column_stack([X[:, 0], np.full(16, 0.1)]), Y),
        "constant target": (X, np.full(16, 0.1)),
        "zeros": (0 * X, 0 * Y),
        "one row": (X[:1], Y[:1]),
    }[case]
    assert_finite(tiny(noise=noise, sampler=sampler, n_warmup=60).fit(*data), X)


def test_a_constant_target_is_predicted():
    assert_allclose(short().fit(X, np.full(16, 7.0)).predict(X), 7, rtol=1e-3)


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("case", ["16 outputs", "one output twice another", "fewer rows"])
def test_awkward_sets_of_outputs_can_be_factored(case, noise, sampler):
    many = Y[:, None] + 0.1 * np.random.default_rng(1).standard_normal((16, 16))
    inputs, y = {
        "16 outputs": (X, many),
        "one output twice another": (X, np.column_stack([Y, 2 * Y])),
        "fewer rows": (X[:3], many[:3, :8]),
    }[case]
    model = tiny(noise=noise, sampler=sampler, n_chains=1, n_warmup=40).fit(inputs, y)
    assert_finite(model, X)
    assert np.linalg.eigvalsh(model.posterior_.draws["noise_cov"]).min() > 0


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("factor", "shift"), [(1e6, 1e9), (1e-9, 0)])
def test_results_follow_a_change_of_units(factor, shift, noise):
    plain = tiny(noise=noise).fit(X, Y, y_err=0.05)
    moved_X, moved_y = factor * X + shift, factor * Y + shift
    moved = tiny(noise=noise).fit(moved_X, moved_y, y_err=0.05 * factor)
    before, after = plain.predictive(X), moved.predictive(moved_X)
    for found, wanted in [
        ((after.mean - shift) / factor, before.mean),
        (after.std / factor, before.std),
        ((after.quantile(0.1) - shift) / factor, before.quantile(0.1)),
        (after.logpdf(moved_y) + np.log(factor), before.logpdf(Y)),
        (moved.posterior_.draws["noise_cov"] / factor**2, plain.posterior_.draws["noise_cov"]),
        (moved.relevance_, plain.relevance_),
    ]:
        assert_allclose(found, wanted, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("kind", [bnnmc.BNNRegressor, bnnmc.BNNClassifier])
@given(counts=st.lists(st.integers(0, 3), min_size=14, max_size=14), order=st.randoms())
def test_a_weight_counts_repeats_of_a_row_in_any_order(kind, counts, order):
    y = Y if kind is bnnmc.BNNRegressor else np.arange(16) % 2
    weights = [1, 1, *counts]
    rows = np.repeat(np.arange(16), weights).tolist()
    order.shuffle(rows)
    with warnings.catch_warnings(action="ignore"):  # that so many exact repeats are copies
        weighted, repeated = tiny(kind).fit(X, y, weights), tiny(kind).fit(X[rows], y[rows])
    assert_array_equal(weighted.function_draws(X), repeated.function_draws(X))
