import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bnnmc.results import relevance
from bnnmc.results.ensemble import Ensemble
from tests._core.models import tame_states
from tests._core.strategies import SEEDS, SHAPES
from tests._core.test_lookups import auto_model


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
    np.testing.assert_allclose(relevance.input_relevance(ensemble), expected, atol=1e-12)
