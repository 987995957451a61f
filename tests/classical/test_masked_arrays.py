"""A masked entry is missing, whatever value it hides."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import bnnmc

rng = np.random.default_rng(0)
BITS = rng.integers(2, size=(30, 3))
MASKED = np.ma.array(BITS, mask=rng.random(BITS.shape) < 0.15)
WITH_NAN = np.where(MASKED.mask, np.nan, BITS)
SQUARE = np.ma.array([[0, 1], [1, 0]], mask=[[1, 0], [0, 0]])


@pytest.mark.parametrize(
    "model",
    [
        bnnmc.PPCA(1, tol=1e-2),
        bnnmc.GTM(grid_size=5, tol=1e-2),
        bnnmc.BoltzmannMachine(1, n_iter=10, n_init=1, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_that_takes_nan_takes_a_mask_for_it(model):
    assert_array_equal(model.fit(MASKED).impute(MASKED), model.fit(WITH_NAN).impute(WITH_NAN))


def test_an_rbm_fills_in_masked_cells():
    rbm = bnnmc.RBM(2, n_epochs=5, random_state=0).fit(BITS)
    assert_array_equal(rbm.impute(MASKED), rbm.impute(WITH_NAN))


@pytest.mark.parametrize(
    "call",
    [
        lambda: bnnmc.BayesianLinearRegression().fit(MASKED, BITS),
        lambda: bnnmc.BayesianLinearRegression().fit(BITS, MASKED),
        lambda: bnnmc.BayesianLinearRegression().fit(BITS, BITS, MASKED.ravel()[:30]),
        lambda: bnnmc.BayesianLinearRegression().fit(BITS, BITS).predict(MASKED),
        lambda: bnnmc.RBM().fit(MASKED),
        lambda: bnnmc.DBN().fit(MASKED, BITS[:, 0]),
        lambda: bnnmc.DBN().fit(BITS, MASKED[:, 0]),
        lambda: bnnmc.MarkovChain(SQUARE),
        lambda: bnnmc.SpinSystem(SQUARE),
        lambda: bnnmc.SpinSystem(SQUARE.data, SQUARE[0]),
        lambda: bnnmc.BoltzmannDistribution(SQUARE[0]),
    ],
)
def test_where_nothing_may_be_missing_a_mask_is_refused_with_its_row(call):
    with pytest.raises(ValueError, match=r"row \d+.*missing"):
        call()
