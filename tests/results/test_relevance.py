from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bnnmc.results import relevance
from bnnmc.results.ensemble import Ensemble
from tests._core.models import tame_states
from tests._core.strategies import SEEDS, SHAPES
from tests._core.test_lookups import auto_model
from tests.estimators.small_fits import fit_quietly, tiny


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
        np.testing.assert_allclose(relevance.input_relevance(ensemble), expected, atol=1e-12)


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
