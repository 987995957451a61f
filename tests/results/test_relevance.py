from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import bnnmc
from bnnmc.results import relevance
from bnnmc.results.ensemble import Ensemble
from tests._core.models import tame_states
from tests._core.strategies import SEEDS, SHAPES
from tests._core.test_lookups import auto_model
from tests.estimators.small_fits import fit_quietly, short, tiny


@settings(max_examples=10)
@given(shape=SHAPES, n_targets=st.integers(1, 3), seed=SEEDS)
def test_it_equals_what_whole_passes_over_shuffled_rows_give(shape, n_targets, seed):
    rng = np.random.default_rng(seed)
    model = auto_model(rng, **shape | {"n_rows": 12}, n_targets=n_targets)
    model.distinct.X[np.isnan(model.distinct.X)] = 0.5  # a gap's guess would follow the shuffle
    ensemble = Ensemble.of_draws(model, tame_states(model, rng, 4))
    rows = np.random.default_rng(0).choice(12, (2, relevance.PROBE_ROWS), p=np.full(12, 1 / 12))
    X, others = model.distinct.X[rows]
    changes = [
        (ensemble.functions(np.where(shuffled, others, X)) - ensemble.functions(X)).mean(axis=0)
        for shuffled in np.eye(X.shape[1], dtype=bool)
    ]
    expected = np.sqrt(np.mean(np.square(changes), axis=(1, 2)) / 2)
    assert model.layout.n_effects
    with mock.patch.object(relevance, "MOST_RESAMPLED", 0):
        np.testing.assert_allclose(relevance.input_relevance(ensemble).size, expected, atol=1e-12)


def test_a_rare_flag_counts_as_it_does_over_all_rows():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=1500), np.arange(1500)[:, None] % 750 == [0, 1, 2]])
    y = X @ [1, 9, 9, 9] + rng.normal(0, 0.3, 1500)
    model = fit_quietly(tiny(outcome="real", noise="gaussian"), X, y)
    rows = np.tile(X, (8, 1))
    others, usual = rng.permutation(rows), model.predict(rows)
    changes = [model.predict(np.where(own, others, rows)) - usual for own in np.eye(4, dtype=bool)]
    expected = np.sqrt(np.mean(np.square(changes), axis=1) / 2) / y.std()
    np.testing.assert_allclose(model.relevance_, expected, rtol=0.2)


@given(seed=SEEDS)
def test_the_draws_of_a_line_are_its_slopes(seed):
    rng = np.random.default_rng(seed)
    slopes, moves = rng.normal(-1, 1, 30), rng.normal(size=(2, 40))
    found = relevance._sizes(np.multiply.outer(slopes, moves), np.full((30, 40), 1 / 40))
    unit = np.sign(slopes.mean()) * np.sqrt(np.mean(moves**2) / 2)
    np.testing.assert_allclose(found, unit * np.append(slopes.mean(), slopes), atol=1e-12)


def test_a_slope_is_established_and_an_idle_input_is_not(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 2))
    y = X[:, 0] + rng.normal(size=100)
    y -= X[:, 1] * np.linalg.lstsq(np.c_[X, np.ones(100)], y)[0][1]  # not even a chance effect
    model = fit_quietly(short(outcome="real", noise="gaussian"), X, y)
    line = bnnmc.BayesianLinearRegression().fit(X, y)
    exact = np.array([line.coef_[0], np.sqrt(line.coef_cov_[0, 0])]) * X[:, 0].std() / y.std()
    slope, idle = model.relevance_draws_.T
    np.testing.assert_allclose([slope.mean(), model.relevance_[0]], exact[0], rtol=0.15)
    assert 1 < slope.std() / exact[1] < 3  # a network is also unsure of the shape
    assert np.quantile(idle, 0.05) < 0 < np.quantile(idle, 0.95) < np.quantile(slope, 0.05)
    model.save(tmp_path / "slim.bnn", slim=True)
    kept = bnnmc.load(tmp_path / "slim.bnn").relevance_draws_
    np.testing.assert_array_equal(kept, model.relevance_draws_)


def test_draws_that_agree_still_have_the_error_of_the_pairs():
    rng = np.random.default_rng(0)
    changes = rng.normal(size=(200, 1, relevance.PROBE_ROWS))
    weights = rng.dirichlet(np.ones(relevance.PROBE_ROWS), 200)
    repeated = [relevance._sizes(own[None], weights[:1])[0] for own in changes]
    draws = relevance._sizes(np.repeat(changes[:1], 200, axis=0), weights)[1:]
    np.testing.assert_allclose(draws.std(), np.std(repeated), rtol=0.3)


def test_an_effect_that_is_only_the_noise_of_many_levels_is_not_established():
    # The posterior of 25 idle levels under a flat prior: their chance means, with as much error.
    rng, weights = np.random.default_rng(0), np.full((64, 500), 1 / 500)
    for _ in range(20):
        levels = rng.normal(size=25) + rng.normal(size=(64, 25))
        draws = relevance._sizes(np.tile(levels, 20)[:, None], weights)[1:]
        assert np.quantile(draws, 0.05) < 0.2 * np.quantile(draws, 0.95)
