"""Inputs that are taken cell by cell, against the same network taken line by line."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import strategies as st

from bnnmc import HMC, GaussianNoise, HeteroscedasticNoise
from bnnmc._core.network import sparse
from bnnmc._core.samplers.metropolis import RandomWalk
from tests._core.chains import run_chain
from tests._core.models import make_model, tame_states
from tests._core.strategies import SEEDS, TOLERANCES, examples_in_each_dtype
from tests._core.test_lookups import auto_model, plain_outputs
from tests.inference.invariance import ONE_STEP, first_moves

SHAPES = st.fixed_dictionaries(
    {
        "n_rows": st.integers(5, 140) | st.integers(500, 700),
        "n_inputs": st.integers(2, 12),
        "hidden": st.lists(st.integers(1, 50), min_size=1, max_size=2),
        "activation": st.sampled_from(["tanh", "logistic", "relu"]),
        "n_targets": st.integers(1, 5),
        "noise": st.sampled_from([GaussianNoise(), HeteroscedasticNoise()]),
    }
)


def wherever_possible():
    return patch.multiple(
        sparse, CELL_COST=0, CELL_VECTOR_COST=0, TRANSPOSING_COST=0, FEWEST_ROWS=0, LARGEST_USUAL=1
    )


def nowhere():
    return patch.object(sparse, "FEWEST_ROWS", np.inf)


def sparse_model(rng, **shape):
    """The second input is constant, and others leave their usual values in up to half the rows."""
    model = auto_model(rng, **shape)
    X = model.rows.X
    is_usual = rng.uniform(size=X.shape) > rng.uniform(0, 0.5, X.shape[1])
    X[:] = np.where(is_usual, rng.uniform(-1.5, 1.5, X.shape[1]), X)
    X[:, shape["n_inputs"] // 2] = 0.5
    return model


def results(model, states, is_sparse):
    network, target = model.training_network(), model.target()
    assert (network.sparse is not None) == is_sparse
    outputs = network.outputs(states)
    slopes = network.input_gradients(states, np.ones_like(outputs))
    return outputs, slopes, *target.energy_and_gradient(states[0])


@examples_in_each_dtype(12, shape=SHAPES, seed=SEEDS)
def test_they_change_only_the_rounding(instruction_set, dtype, shape, seed):
    rng = np.random.default_rng(seed)
    if dtype == "float32" and shape["activation"] == "relu":  # rounding could cross its kink
        shape = shape | {"activation": "tanh"}
    model = sparse_model(rng, dtype=dtype, **shape)
    states = tame_states(model, rng, 2)
    model.layout.linear_path.of(states)[:] *= 30
    with wherever_possible():
        found = results(model, states, True)
    with nowhere():
        expected = results(model, states, False)
    for values, wanted in zip(found, expected, strict=True):
        allowed = TOLERANCES[dtype] * max(1, np.abs(wanted).max())
        np.testing.assert_allclose(values, wanted, rtol=0, atol=allowed)


def test_readouts_and_unit_jumps_are_the_same():
    model = sparse_model(np.random.default_rng(0), n_inputs=4)
    moves = []
    for choice in wherever_possible, nowhere:
        with choice(), plain_outputs(model):
            assert (model.training_network().sparse is None) == (choice is nowhere)
            moves.append(first_moves(model, HMC(step=1e-2, adapt=False), **ONE_STEP))
    assert np.isclose(*moves, rtol=1e-3, atol=1e-4).all(axis=1).mean() > 0.9


@pytest.mark.parametrize("mode", [None, "integrated", "sampled"])
def test_a_network_with_no_linear_path_takes_them_too(instruction_set, mode):
    rng = np.random.default_rng(0)
    model = make_model(rng, 90, 5, 2, hidden=7, output_weights=mode)
    model.rows.X[:, 1:4] *= rng.uniform(size=(90, 3)) < 0.2
    states, found = tame_states(model, rng, 2), []
    for choice in wherever_possible, nowhere:
        with choice():
            values, target = results(model, states, choice is not nowhere), model.target()
        walk = RandomWalk(target, list(model.layout.layer_indices()[0].T), 3, 0.5, True, 0, 0.3)
        found.append([*values, run_chain(walk, states[0], 3)[0]])
    for values, wanted in zip(*found, strict=True):
        np.testing.assert_allclose(values, wanted, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize(("n_rare", "n_rows", "n_found"), [(60, 500, 59), (5, 500, 0), (60, 9, 0)])
def test_only_many_rare_inputs_are_worth_it(n_rare, n_rows, n_found):
    """Not the first, which is looked up, nor the dense ones, nor one whose usual value is large."""
    rng = np.random.default_rng(0)
    rare = (rng.uniform(size=(n_rows, n_rare)) < 0.02) - 0.25
    X = np.column_stack([rare, rng.normal(size=(n_rows, 3)), np.full(n_rows, 1e6)])
    inputs, usual = sparse.find_sparse(X, 33, np.array([0]))
    assert inputs.tolist() == list(range(1, n_found + 1))
    assert usual.tolist() == [-0.25] * n_found
