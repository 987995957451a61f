"""Bounds on weights keep every move exact, and change nothing until the chain reaches them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pytest
from scipy import special, stats

from bnnmc._core.base.random import RandomStream
from bnnmc._core.likelihoods.covariance import Covariance
from bnnmc._core.likelihoods.elliptical import PlainNoise
from bnnmc._core.network.perceptron import Network
from bnnmc._core.network.prior import DISTANT_BOUND, Prior
from bnnmc._core.samplers.hmc import Hamiltonian, PersistentHamiltonian
from bnnmc._core.samplers.metropolis import RandomWalk
from bnnmc._core.targets.collapsed import CollapsedTarget
from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc._core.targets.readout import Readout
from bnnmc._core.targets.unitwise import IntegratedTarget
from bnnmc.data.encoding.lookups import Lookups
from tests._core.chains import layout_of, run_chain

SMALLEST_P, REPLICATES, DRAWS = 1e-6, 1000, 10
# Correlated and off centre, so that the dense mass is far from diagonal.
X = 0.1 * np.array(
    [[1, 1.2], [2, 1.7], [-1, -0.5], [0.5, 0.4], [3, 2.5], [0, -0.3], [1, 2], [2, 2]]
)
ROW_WEIGHTS, NOISE_SD, UNITS = np.ones(len(X)), 8.0, 2
# Weights of sd 8 often reach the distant bounds. Scale 1 is the child of scale 0.
SCALES = [(-1, np.log(8), 0.2), (0, 0, 0.2), (-1, np.log(8), 0.2), (-1, 0, 0)]
SCALE_OF = {"input": 1, "bias": 0, "linear": 1, "lookup": 3, "output": 2, "output_bias": 2}
FREE, DISTANT = (-np.inf, np.inf), (-DISTANT_BOUND, DISTANT_BOUND)


@dataclass
class Case:
    """A 2-2-1 network with known noise. With a linear path, it looks up one input too."""

    bounds: dict = field(default_factory=dict)
    linear: bool = True
    reparameterized: bool = False
    jumps: bool = False
    collapsed: bool = False
    step: float = 0.4

    @cached_property
    def layout(self):
        return layout_of(2, UNITS, 1, self.linear, n_effects=int(self.linear))

    @cached_property
    def roles(self):
        """Where each kind of weight lies, and its bounds."""
        sizes = [2 * UNITS, UNITS, 2 * self.linear, int(self.linear), UNITS, 1]
        return {
            role: (slice(end - size, end), self.bounds.get(role, FREE))
            for role, size, end in zip(SCALE_OF, sizes, np.cumsum(sizes), strict=True)
            if size
        }

    def draw_prior(self, rng, count):
        n = self.layout.n_weights
        states = np.zeros((count, n + len(SCALES) + 2))
        states[:, -2] = np.log(NOISE_SD)
        for k, (parent, log_median, width) in enumerate(SCALES):
            states[:, n + k] = log_median + width * np.log(abs(rng.standard_cauchy(count)))
            states[:, n + k] += states[:, n + parent] if parent >= 0 else 0
        for role, (where, bounds) in self.roles.items():
            sd = np.exp(states[:, [n + SCALE_OF[role]]])
            levels = (special.ndtr(end / sd) for end in bounds)
            states[:, where] = sd * special.ndtri(rng.uniform(*levels, states[:, where].shape))
        return states

    def outputs(self, states):
        (first, last), inputs = self.layout.layers(states), np.tile(X, (len(states), 1, 1))
        if self.linear:
            inputs[:, :2, 0] += 0.1 * states[:, self.roles["lookup"][0]]
        values = np.tanh(inputs @ first[:, :-1] + first[:, -1:]) @ last[:, :-1] + last[:, -1:]
        return (values + (inputs @ self.layout.linear_path.of(states) if self.linear else 0))[
            ..., 0
        ]

    def transition(self, y):
        lookups = None
        if self.linear:
            index = self.layout.effects.start
            lookups = Lookups(np.arange(2), np.zeros(2, int), np.full(2, index), np.full(2, 0.1))
        noise = PlainNoise(
            Network(self.layout, X, lookups), Covariance(1, 0), y[:, None], ROW_WEIGHTS
        )
        groups = [
            (where.start, where.stop - where.start, 1, SCALE_OF[role], False, 1, *bounds)
            for role, (where, bounds) in self.roles.items()
        ]
        prior = Prior(self.layout.n_weights, groups, SCALES)
        parts = noise, prior, Readout(noise, False), X, ROW_WEIGHTS
        steps = 4, 4, 1, self.step, 0.5, 0.8
        if self.collapsed:
            return Hamiltonian(CollapsedTarget(*parts), *steps)
        target, jumps = NetworkTarget(*parts), None
        target.n_stretches = 2
        if self.reparameterized:
            target.add_reparameterization(X, ROW_WEIGHTS)
        if self.jumps:
            units = list(self.layout.layer_indices()[0].T)
            jumps = RandomWalk(IntegratedTarget(*parts), units, 3, 1, True, 1, 0.35)
        transition = PersistentHamiltonian(target, *steps, jumps, 0)
        transition.persistence = 0.8
        return transition

    def statistics(self, states, y):
        n = self.layout.n_weights
        found = {"fit": np.log(((self.outputs(states) - y) ** 2).sum(axis=1))}
        found |= {f"log scale {k}": states[:, n + k] for k in range(3)}
        for role, (where, _) in self.roles.items():
            relative = states[:, where] / np.exp(states[:, [n + SCALE_OF[role]]])
            found[f"{role} size"] = np.log1p(relative**2).sum(axis=1)
            found[f"{role} sum"] = np.arcsinh(relative).sum(axis=1)
        return found


EVERYWHERE = dict.fromkeys(["input", "bias", "output", "output_bias"], DISTANT)
HIDDEN = {"input": DISTANT, "bias": (-2, 6)}
SIGNS = {"input": (0, np.inf), "linear": (0, np.inf), "output": (0, np.inf)}
CASES = {
    "distant, reparameterised": Case(EVERYWHERE, reparameterized=True),
    "distant, jumps": Case(EVERYWHERE, jumps=True, step=1e-3),
    "near biases, every move": Case(EVERYWHERE | HIDDEN, reparameterized=True, jumps=True),
    "signs, dense mass": Case(SIGNS),
    "narrow biases, diagonal mass": Case({"bias": (0, 0.1)}, reparameterized=True, step=0.2),
    "collapsed": Case(HIDDEN, linear=False, collapsed=True, step=0.08),
}


@pytest.mark.parametrize("name", CASES)
def test_bounds_that_bind_keep_the_posterior(name):
    """By the exact test of Gandy and Scott: a joint draw of weights and data must stay one."""
    case, rng = CASES[name], np.random.default_rng(list(name.encode()))
    starts = case.draw_prior(rng, REPLICATES)
    y = rng.normal(case.outputs(starts), NOISE_SD)
    draws, accepted = np.empty((DRAWS, *starts.shape)), 0
    for k, start in enumerate(starts):
        transition = case.transition(y[k])
        chain, notes = run_chain(transition, start, DRAWS, seed=k)
        if case.collapsed:
            complete = replace(case, collapsed=False).transition(y[k]).target
            complete.set_output_weights(chain, RandomStream(np.random.SeedSequence([k, 1])))
        draws[:, k], accepted = chain, accepted + notes["accept_rate"].mean() / REPLICATES
    assert accepted > 0.3
    for where, (lower, upper) in case.roles.values():
        assert lower <= draws[..., where].min() <= draws[..., where].max() <= upper

    after, p_values = [case.statistics(states, y) for states in draws], {}
    for key, before in case.statistics(starts, y).items():
        later, centre = np.array([each[key] for each in after]), np.median(before)
        p_values[key, "mean"] = stats.ttest_rel(later.mean(axis=0), before).pvalue
        spreads = abs(later - centre).mean(axis=0), abs(before - centre)
        p_values[key, "spread"] = stats.ttest_rel(*spreads).pvalue
    assert not {key: p for key, p in p_values.items() if not p > SMALLEST_P}


@pytest.mark.parametrize("name", ["distant, jumps", "near biases, every move", "collapsed"])
def test_bounds_that_are_never_reached_change_no_draw(name):
    rng, free = np.random.default_rng(0), replace(CASES[name], bounds={})
    bounded = replace(free, bounds=dict.fromkeys(CASES[name].bounds, (-1e6, 1e6)))
    start = free.draw_prior(rng, 1)
    y = rng.normal(free.outputs(start)[0], NOISE_SD)
    found, expected = (run_chain(case.transition(y), start[0], 100) for case in (bounded, free))
    np.testing.assert_equal(found, expected)


def test_reflections_under_a_dense_mass_retrace_their_steps_and_keep_volume_and_energy():
    rng, case = np.random.default_rng(0), Case({"input": (0, 2), "bias": (-1, 1)})
    state, n = case.draw_prior(rng, 1)[0], case.layout.n_weights
    leapfrog = case.transition(rng.normal(size=len(X))).leapfrog

    def flow(start):
        position, velocity = np.concatenate([start[:n], state[n:]]), start[n:].copy()
        assert abs(leapfrog(position, velocity, 0.002, 500)) < 0.05
        return np.concatenate([position[:n], -velocity])

    start = np.concatenate([state[:n], np.full(n, 6.0)])  # would cross each range three times
    np.testing.assert_allclose(flow(flow(start)), start, atol=1e-8)
    jacobian = [(flow(start + gap) - flow(start - gap)) / 2e-7 for gap in 1e-7 * np.eye(2 * n)]
    assert abs(np.linalg.det(jacobian)) == pytest.approx(1, abs=1e-4)


def test_a_trajectory_that_ends_out_of_bounds_is_no_divergence():
    case = Case({"output_bias": DISTANT}, reparameterized=True, step=0.1)
    start = np.zeros_like(case.draw_prior(np.random.default_rng(0), 1)[0])
    start[-2], start[-4] = np.log(NOISE_SD), 2
    pressing = replace(case, bounds=case.bounds | {"output": (-0.1, 0.1), "linear": DISTANT})
    _, notes = run_chain(pressing.transition(np.full(len(X), 25.0)), start, 300)
    assert (notes["accept_rate"] == 0).any()
    assert not notes["divergences"].any()


def test_a_fallback_takes_its_blocks_in_either_direction():
    """Its move must be reversible. The bias from a fixed order is too small to test for."""
    case = Case()
    target = case.transition(np.zeros(len(X))).target
    walk = RandomWalk(target, [np.array([0]), np.array([1])], 1, 1, True, 0, 0.35, keep_pair=True)
    Hamiltonian(target, 1, 1, 1, 1, 0, 0.8, walk)
    state = case.draw_prior(np.random.default_rng(0), 1)[0]
    notes = run_chain(walk, state, 200)[1]["notes"]
    assert 0.25 < np.mean(notes[:, 0] != notes[:, len(state)]) < 0.75


REFUSALS = {
    "only distant bounds": Case({"output_bias": (-1, np.inf)}, reparameterized=True),
    "on the linear path": Case({"linear": (0, np.inf)}, reparameterized=True),
    "cannot be integrated out": Case({"output": DISTANT}, linear=False, collapsed=True),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_bounds_that_a_move_cannot_keep_are_refused(message):
    with pytest.raises(ValueError, match=message):
        REFUSALS[message].transition(np.zeros(len(X)))
