import numpy as np
from hypothesis import strategies as st

from bnnmc._core.network import one_row
from tests._core.models import tame_states
from tests._core.strategies import SEEDS, SHAPES, examples
from tests._core.test_lookups import auto_model


@examples(20, shape=SHAPES, n_targets=st.integers(1, 10), is_whole=st.booleans(), seed=SEEDS)
def test_a_row_alone_has_the_outputs_that_it_has_in_a_tile(
    instruction_set, shape, n_targets, is_whole, seed
):
    rng = np.random.default_rng(seed)
    model = auto_model(rng, **shape | {"n_rows": 8}, n_targets=n_targets)
    states = tame_states(model, rng, 3)[:, : model.layout.n_weights].copy()
    cells = model.given.X[[0 if is_whole else 1, 2]]
    alone, both = (model.at(each, states).network for each in (cells[:1], cells))
    np.testing.assert_array_equal(one_row.outputs(alone, states), both.outputs(states)[..., :1])
