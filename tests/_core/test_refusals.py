"""The core checks no index in its loops, so it must refuse wrong sizes at the door."""

import numpy as np
import pytest

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.likelihoods.categorical import Categorical
from bnnmc._core.likelihoods.covariance import Covariance
from bnnmc._core.likelihoods.elliptical import Noise, PlainNoise
from bnnmc._core.likelihoods.mixtures import normal_mixture
from bnnmc._core.network.prior import Prior
from bnnmc._core.samplers.chain import STATS, advance
from bnnmc._core.samplers.hmc import Hamiltonian
from bnnmc._core.samplers.metropolis import RandomWalk
from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc._core.targets.readout import Readout
from bnnmc._core.targets.unitwise import IntegratedTarget
from bnnmc.model.layout import InputGroup, Layout

X, Y, ONES = np.zeros((5, 2)), np.zeros((5, 1)), np.ones(5)
N_WEIGHTS, STATE_SIZE = 9, 12


def network(widths=(2, 2, 1), X=X):
    return Layout(
        (InputGroup(0, widths[0]),), widths[1:-1], 1, widths[-1], "tanh", "float64"
    ).network(X)


def noise(y=Y, weights=ONES):
    return PlainNoise(network(), Covariance(1, 0), y, weights)


def prior(n_weights=N_WEIGHTS, first=0, scale=0, parent=-1):
    return Prior(n_weights, [(first, n_weights, 1, scale, 0, 1, -np.inf, np.inf)], [(parent, 0, 0)])


def target(n_weights=N_WEIGHTS, readout=None, X=X, kind=NetworkTarget):
    return kind(noise(), prior(n_weights), readout, X, ONES, 1)


def walk(blocks=None):
    return RandomWalk(target(), blocks, 1, 1, True, 0, 0.3)


def run(state=None, thin=1, draws=STATE_SIZE, stats=None):
    state = np.zeros(STATE_SIZE) if state is None else state
    buffers = np.zeros((2, draws)), np.zeros((2, stats or len(STATS)))
    stream = RandomStream(np.random.SeedSequence(0))
    return advance(walk(), state, stream, np.zeros(2), thin, *buffers, StopFlag())


def test_the_right_sizes_are_accepted():
    assert run()


REFUSALS = {
    "inputs of another width": (lambda: network((3, 2, 1)), "no network"),
    "an empty layer": (lambda: network((2, 0, 1)), "no network"),
    "no hidden layer": (lambda: network((2, 1)), "no network"),
    "no rows": (lambda: network(X=X[:0]), "no network"),
    "too few weights": (lambda: network().outputs(np.zeros((1, 8))), "9 weights"),
    "too few targets": (lambda: noise(y=Y[:4]), "5 values"),
    "too few row weights": (lambda: noise(weights=ONES[:4]), "5 values"),
    "missing targets in plain noise": (lambda: noise(y=Y * np.nan), "every target"),
    "too few errors": (lambda: Noise(network(), Covariance(1, 0), Y, ONES, Y[:4]), "5 values"),
    "a wider covariance": (lambda: Noise(network(), Covariance(2, 0), Y, ONES), "cannot describe"),
    "an empty covariance": (lambda: Covariance(0, 0), "no covariance"),
    "too few noise parameters": (lambda: Covariance(2, 0).matrices(np.zeros((1, 3))), "4 values"),
    "an unknown class": (lambda: Categorical(network(), 2 * ONES, ONES), "outside"),
    "a negative class": (lambda: Categorical(network(), -ONES, ONES), "outside"),
    "a group past the end": (lambda: prior(first=1), "outside"),
    "a group before the start": (lambda: prior(first=-1), "outside"),
    "an unknown scale": (lambda: prior(scale=1), "outside"),
    "a scale that is its own parent": (lambda: prior(parent=0), "after its parent"),
    "another network's prior": (lambda: target(n_weights=8), "another network"),
    "another likelihood's readout": (lambda: target(readout=Readout(noise(), False)), "another"),
    "another network's inputs": (lambda: target(X=X[:, :1]), "shapes"),
    "integration without a readout": (lambda: target(kind=IntegratedTarget), "readout"),
    "a short state to evaluate": (lambda: target().evaluate(np.zeros((1, 11))), "12 values"),
    "a short state to score": (lambda: target().sweep.log_densities(np.zeros((1, 10))), "short"),
    "an unknown helper": (lambda: target().sweep.help(1), "no helper"),
    "a block past the position": (lambda: walk([np.array([N_WEIGHTS])]), "outside"),
    "a block longer than the position": (lambda: walk([np.zeros(10, int)]), "larger"),
    "a short velocity": (
        lambda: Hamiltonian(target(), 1, 1, 1, 1, 0, 0.8).leapfrog(np.zeros(12), ONES, 1, 1),
        "9 values",
    ),
    "a short state": (lambda: run(np.zeros(11)), "12 values"),
    "a strided state": (lambda: run(np.zeros(24)[::2]), "contiguous"),
    "a read-only state": (lambda: run(np.frombuffer(bytes(96))), "writable"),
    "a float32 state": (lambda: run(np.zeros(12, np.float32)), "float64"),
    "narrow draws": (lambda: run(draws=11), "24 values"),
    "narrow statistics": (lambda: run(stats=1), "values"),
    "no iterations": (lambda: run(thin=0), "at least one"),
    "too few mixture means": (lambda: normal_mixture(ONES, X[:4], X, X), "10 values"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_wrong_size_is_refused(case):
    call, message = REFUSALS[case]
    with pytest.raises((ValueError, TypeError), match=message):
        call()
