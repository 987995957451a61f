"""Under Gaussian noise, offsets on the outputs are the same as targets shifted the other way."""

import numpy as np
import pytest

from bnnmc._core.likelihoods.covariance import Covariance
from bnnmc._core.likelihoods.elliptical import PlainNoise
from bnnmc._core.network import one_row
from bnnmc._core.network.perceptron import Network
from bnnmc._core.network.prior import Prior
from bnnmc._core.samplers.descent import Descent
from bnnmc._core.samplers.hmc import Hamiltonian
from bnnmc._core.samplers.metropolis import RandomWalk
from bnnmc._core.targets.collapsed import CollapsedTarget
from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc._core.targets.readout import Readout
from bnnmc._core.targets.unitwise import IntegratedTarget, SampledTarget
from tests._core.chains import layout_of, run_chain
from tests._core.strategies import TOLERANCES

N_INPUTS, N_UNITS, N_TARGETS = 2, 3, 2


def small_layout(dtype="float64", linear=True):
    return layout_of(N_INPUTS, N_UNITS, N_TARGETS, linear, dtype)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize(("n_rows", "n_offsets"), [(1, 1), (1, 2), (37, 0), (37, 1), (1300, 2)])
def test_they_add_to_the_first_outputs(instruction_set, dtype, n_rows, n_offsets):
    rng, layout = np.random.default_rng(0), small_layout(dtype)
    X, offsets = rng.normal(size=(n_rows, N_INPUTS)), rng.normal(size=(n_rows, n_offsets))
    states = rng.normal(size=(2, layout.n_weights))
    plain, network = Network(layout, X), Network(layout, X, offsets=offsets)
    expected = plain.outputs(states)
    expected[:, :n_offsets] += offsets.T
    found = network.outputs(states)
    np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCES[dtype])
    np.testing.assert_array_equal(one_row.outputs(network, states), found)
    np.testing.assert_array_equal(*(n.input_gradients(states, found) for n in (network, plain)))


def equal_targets(kind, n_offsets, linear=True, drafted=False):
    """One with offsets, one with shifted targets, and a state. The rows fill several tiles."""
    rng, n_rows = np.random.default_rng(0), 1100
    X, y = rng.normal(size=(n_rows, N_INPUTS)), rng.normal(size=(n_rows, N_TARGETS))
    offsets, weights = X[:, :n_offsets] ** 2, rng.uniform(0.01, 0.05, n_rows)
    padded = np.pad(offsets, [(0, 0), (0, N_TARGETS - n_offsets)])
    n = small_layout(linear=linear).n_weights

    def noise(dtype, y, offsets):
        network = Network(small_layout(dtype, linear), X, None, offsets)
        return PlainNoise(network, Covariance(N_TARGETS, 0), y, weights)

    def target(*data):
        prior = Prior(n, [(0, n, 1, 0, False, 1, -np.inf, np.inf)], [(-1, 0, 0.5)])
        likelihood = noise("float64", *data)
        more = (1, noise("float32", *data)) if drafted else ()
        return kind(likelihood, prior, Readout(likelihood, False), X, weights, *more)

    targets = target(y + padded, offsets), target(y, None)
    state = np.zeros(targets[0].state_size)
    state[:n] = rng.normal(0, 0.5, n)
    return targets, state, (X, weights)


@pytest.mark.parametrize("n_offsets", [1, 2])
@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("kind", [NetworkTarget, IntegratedTarget])
def test_energy_gradient_and_conditional_mean(kind, linear, n_offsets):
    targets, state, _ = equal_targets(kind, n_offsets, linear)
    found = []
    for target in targets:
        fitted = state[None].copy()
        target.set_output_weights(fitted, None)
        densities = target.sweep.log_densities(fitted)
        found.append([*target.energy_and_gradient(state), fitted, densities])
    for values, expected in zip(*found, strict=True):
        np.testing.assert_allclose(values, expected, rtol=0, atol=1e-9)


def trajectories(target, rows):
    return Hamiltonian(target, 5, 5, 1, 0.1, 0, 0.8)


def reparameterized(target, rows):
    target.add_reparameterization(*rows)
    return trajectories(target, rows)


def unit_walk(target, rows):
    units = np.arange((N_INPUTS + 1) * N_UNITS).reshape(-1, N_UNITS).T
    return RandomWalk(target, list(units), 3, 0.3, True, 0, 0.3)


MOVES = {
    "trajectories": (trajectories, NetworkTarget, {}),
    "drafted": (trajectories, NetworkTarget, {"drafted": True}),
    "reparameterised": (reparameterized, NetworkTarget, {}),
    "reparameterised and drafted": (reparameterized, NetworkTarget, {"drafted": True}),
    "sampled units": (unit_walk, SampledTarget, {}),
    "integrated units": (unit_walk, IntegratedTarget, {}),
    "collapsed": (trajectories, CollapsedTarget, {"linear": False}),
}


@pytest.mark.parametrize("case", MOVES)
def test_chains_take_the_same_path(case):
    make_transition, kind, settings = MOVES[case]
    targets, state, rows = equal_targets(kind, 1, **settings)
    found, expected = (run_chain(make_transition(each, rows), state, 4) for each in targets)
    allowed = 1e-3 if "drafted" in settings else 1e-7
    assert found[1]["accept_rate"].mean() > 0.2
    np.testing.assert_allclose(found[0], expected[0], rtol=0, atol=allowed)
    np.testing.assert_allclose(*(s["log_likelihood"] for _, s in (found, expected)), rtol=allowed)


def test_a_descent_takes_the_same_path():
    targets, state, _ = equal_targets(NetworkTarget, 1)
    found, expected = (run_chain(Descent(each, 20), state, 1, gain=0.01)[0] for each in targets)
    assert abs(found - state)[0, :N_UNITS].min() > 0
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-7)


@pytest.mark.parametrize("shape", [(), (5,), (4, 1), (6, 1), (5, 3), (5, 1, 1)])
def test_a_wrong_shape_is_refused(shape):
    with pytest.raises(ValueError, match="no offsets of shape"):
        Network(small_layout(), np.zeros((5, N_INPUTS)), None, np.zeros(shape))


def test_a_draft_without_the_offsets_is_refused():
    (with_offsets, without), _, rows = equal_targets(NetworkTarget, 1)
    with pytest.raises(ValueError, match="draft is of another"):
        NetworkTarget(with_offsets.likelihood, without.prior, None, *rows, 1, without.likelihood)
