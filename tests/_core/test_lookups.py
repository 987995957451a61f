"""The linear path, categories' effects and missing cells, against NumPy and the exact posterior."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import strategies as st
from scipy import stats

from bnnmc import HMC, GaussianNoise, HeteroscedasticNoise
from bnnmc.data.columns import Columns
from bnnmc.data.dataset import Dataset
from bnnmc.data.encoding.lookups import Lookups
from bnnmc.model.priors import Hyperprior
from bnnmc.planning.defaults import DEFAULTS
from tests._core import reference
from tests._core.models import draft, planned_moves, tame_states
from tests._core.strategies import SEEDS, SHAPES, TOLERANCES, examples_in_each_dtype
from tests.inference.invariance import ONE_STEP, assert_invariant, first_moves


def auto_model(
    rng,
    n_rows=8,
    n_inputs=1,
    hidden=2,
    activation="tanh",
    dtype="float64",
    n_targets=1,
    noise=None,
    n_classes=0,
    signs=(),
    is_learned=False,
):
    """Numbers, a quarter of whose rows lack one, and a category whose effects are looked up."""
    X = np.column_stack([rng.normal(size=(n_rows, n_inputs)), np.arange(n_rows) % 3])
    X[1::4, 0] = np.nan
    y = rng.normal(size=(n_rows, n_targets))
    rows = Dataset(X, (y > 0) * 1.0 if n_classes else y, np.ones(n_rows))
    columns = Columns.of_categories([None] * n_inputs + [["a", "b", "c"]])
    defaults = DEFAULTS.changed({"inputs.most_dummies": 2, "inputs.rank": 2})
    if not is_learned:  # so that tolerances hold whatever the defaults learn
        defaults = replace(defaults, hyperprior=Hyperprior(), class_hyperprior=Hyperprior())
    network = {"hidden": hidden, "activation": activation, "dtype": dtype, "signs": dict(signs)}
    auto = {"standardize": True, "has_standard_inputs": False}
    return draft(columns, rows, n_classes, defaults, noise=noise, **network, **auto)


def plain_outputs(model):
    """In place of `reference.all_outputs`, for the training rows."""

    def outputs(_, states, rows):
        layout, inputs = model.layout, np.tile(rows.X, (len(states), 1, 1))
        for row, line, index, factor in zip(*model._encoded[1], strict=True):
            inputs[:, row, line] += factor * states[:, layout.effects.start + index]
        *hidden, last = layout.layers(states)
        values = inputs
        for layer in hidden:
            values = reference.ACTIVATIONS[layout.activation](
                values @ layer[:, :-1] + layer[:, -1:]
            )
        values = values @ last[:, :-1] + last[:, -1:]
        values[..., : layout.n_targets] += inputs @ layout.linear_path.of(states)
        return values

    return patch.object(reference, "all_outputs", outputs)


@pytest.mark.parametrize("noise", [GaussianNoise(), HeteroscedasticNoise()])
@examples_in_each_dtype(5, shape=SHAPES, n_targets=st.integers(1, 3), seed=SEEDS)
def test_energy_and_gradient(instruction_set, dtype, noise, shape, n_targets, seed):
    rng = np.random.default_rng(seed)
    model = auto_model(rng, dtype=dtype, n_targets=n_targets, noise=noise, **shape)
    state, n = tame_states(model, rng), model.layout.n_weights
    model.layout.linear_path.of(state)[:] *= 30
    sds = np.empty(n)
    for group in model.prior.groups:
        sds[group.weights] = reference.group_scales(model, state, group)[0, 0]

    def energies(states):
        with plain_outputs(model):
            fit = reference.log_likelihood(model, states)
        return ((states[:, :n] / sds) ** 2).sum(axis=1) / 2 - fit

    energy, gradient = model.target().energy_and_gradient(state[0])
    allowed = max(TOLERANCES[dtype], 1e-6) * (len(model.rows) + abs(energy))
    assert energy == pytest.approx(energies(state)[0], abs=allowed)
    # One direction for each new block, so that none can hide behind another's size.
    layout, gap = model.layout, 1e-8
    blocks = range(layout.linear_path.first, layout.linear_path.end), layout.effects
    directions = np.zeros((4, model.state_size))
    for direction, block in zip(directions, (*blocks, layout.missing_cells, range(n)), strict=True):
        direction[list(block)] = rng.normal(size=len(block)) / np.sqrt(max(1, len(block)))
    slopes = (energies(state + gap * directions) - energies(state - gap * directions)) / (2 * gap)
    np.testing.assert_allclose(directions[:, :n] @ gradient, slopes, rtol=0, atol=allowed)


CASES = {
    "two targets": {"n_targets": 2, "is_learned": True},
    "classes, two layers": {"n_classes": 2, "hidden": (2, 2), "is_learned": True},
    "monotone": {"signs": {0: -1}, "hidden": (2, 2)},
}


@pytest.mark.parametrize("case", CASES)
def test_hmc_keeps_the_posterior(case):
    rng = np.random.default_rng(list(case.encode()))
    model = auto_model(rng, **CASES[case])
    assert (model.layout.n_effects, model.layout.n_missing) == (6, 2)
    assert planned_moves(model, HMC()).reparameterized == (case != "monotone")
    with plain_outputs(model):
        assert_invariant(model, HMC(n_steps=8), rng)


def test_unit_jumps_keep_the_posterior():
    rng, sampler = np.random.default_rng(0), HMC(step=1e-2, adapt=False)
    model = auto_model(rng)
    with plain_outputs(model):
        without = first_moves(model, replace(sampler, n_steps=1))
        assert (first_moves(model, sampler, **ONE_STEP) != without).any(axis=1).mean() > 0.9
        assert_invariant(model, sampler, rng, **ONE_STEP)


def test_made_up_values_are_independent_standard_normals():
    """The linear path alone passes one input to the output."""
    rng = np.random.default_rng(0)
    model = auto_model(rng)
    states = np.zeros((4000, model.state_size))
    states[:, 0], model.layout.linear_path.of(states)[:, 0] = rng.normal(size=4000), 1
    lookups = Lookups(np.arange(3), np.zeros(3, int), np.array([-1, -2, -1]), np.full(3, 2.0))
    inputs = np.ones((3, model.layout.widths[0]))
    first, second, again = model.layout.network(inputs, lookups).outputs(states)[:, 0].T
    assert stats.kstest(first, stats.norm(1, 2).cdf).pvalue > 1e-4
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.07
    np.testing.assert_array_equal(first, again)


@pytest.mark.parametrize("entry", [(3, 0, 0), (0, 99, 0), (-1, 0, 0), (0, 0, 10**6)])
def test_a_lookup_outside_the_network_is_refused(entry):
    layout = auto_model(np.random.default_rng(0)).layout
    lookups = Lookups(*np.array(entry)[:, None], np.ones(1))
    with pytest.raises(ValueError, match="outside"):
        layout.network(np.ones((3, layout.widths[0])), lookups)
