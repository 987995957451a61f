"""Hamiltonian Monte Carlo: its settings, defaults and warm-up."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, cast

import numpy as np

from bnnmc._core.samplers.descent import Descent
from bnnmc._core.samplers.hmc import GuardedHamiltonian, Hamiltonian, PersistentHamiltonian
from bnnmc._core.samplers.metropolis import RandomWalk
from bnnmc._core.targets.function import FunctionTarget
from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc._core.targets.unitwise import IntegratedTarget
from bnnmc.data.settings import check_fraction
from bnnmc.inference.mcmc.chain import Window
from bnnmc.inference.model import Model
from bnnmc.inference.samplers import brisk
from bnnmc.inference.samplers.metropolis import ACCEPTANCE
from bnnmc.inference.samplers.sampler import Sampler, Tuning, count_stretches

# The first step, as a share of the target's hint; and the log of the most it is shortened by.
STEP, JITTER = 0.3, 0.7
FEWEST_LEAPFROGS = 4
# A pass of this cost gets the usual leapfrogs and length. Cheaper passes get more of both, since
# an iteration's other updates weigh more, and predictions owe more to what only the prior holds.
USUAL_COST, USUAL_LEAPFROGS, SHORTEST_LENGTH, LONGEST_LENGTH = 8e5, 210, 0.4, 0.9
# From this much work in a pass, runs are shorter: the noise then dwarfs the Monte Carlo error.
LARGE_COST = 2e6
# Warm-up only has to arrive, so its trajectories are this share of the length.
WARMUP_LENGTH = 0.5
# From this many rows, warm-up begins by stochastic gradient descent, in the core's batches.
DESCENT_ROWS, DESCENT_SHARE, LEARNING_RATE, BATCH_ROWS = 2000, 0.4, 0.01, 256
# An iteration tries one stretch, or change of signs, for this many leapfrogs.
LEAPFROGS_FOR_EACH_EXTRA = 8
# A round of jumps costs the cube of the number of units.
MOST_JUMPING_UNITS = 100
# Units jump once a radian takes this many times the usual budget of steps.
TOO_MANY_BUDGETS = 13
# On a user's density, this many radians suit a Gaussian of the measured spread.
DENSITY_LENGTH, MOST_DENSITY_LEAPFROGS = 2.0, 256


@dataclass(frozen=True)
class HMC(Sampler):
    """Hamiltonian Monte Carlo on the weights, with Gibbs updates of everything else.

    Parameters
    ----------
    n_steps : int, optional
        Leapfrog steps in a trajectory. None suits them to the posterior, within a budget.
    step : float, optional
        The starting factor on the step sizes that the model, or a density's spread, suggests.
    adapt : bool
        Tune that factor in warm-up. Without that, a given `step` is used exactly.
    target_accept : float
        The share of trajectories that tuning aims to accept.

    Examples
    --------
    >>> model = bnnmc.BNNRegressor(sampler=bnnmc.HMC(target_accept=0.9))
    """

    n_steps: int | None = None
    step: float | None = None
    adapt: bool = True
    target_accept: float = 0.8
    _takes_auto: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_fraction("target_accept", self.target_accept)

    @property
    def _output_weights(self) -> str:
        return "conditional"

    @property
    def _moves_as_given(self) -> bool:
        return self.step is not None and not self.adapt

    @property
    def _jitter(self) -> float:
        return 0 if self._moves_as_given else JITTER

    def _lengths(self, model: Model) -> tuple[int, int]:
        if model.encoding.auto:
            return brisk.lengths(model)
        return (150, 300) if model.pass_cost < LARGE_COST else (70, 130)

    def _tuning(self, model: Model) -> Tuning:
        """The most leapfrogs in a trajectory, and its length in radians of the prior."""
        cheapness = (USUAL_COST / model.pass_cost) ** 0.3
        tuning: Tuning = {
            "n_steps": round(np.clip(USUAL_LEAPFROGS * cheapness, 50, 1000)),
            "length": float(np.clip(SHORTEST_LENGTH * cheapness, SHORTEST_LENGTH, LONGEST_LENGTH)),
        }
        if model.encoding.auto:
            tuning = brisk.tuning(model) | {"jump_steps": TOO_MANY_BUDGETS * tuning["n_steps"]}
        if self.n_steps:
            tuning["n_steps"] = self.n_steps
        return tuning | ({"smooth": 1} if model.starts_smooth else {})

    def _transition(self, model: Model, tuning: Tuning, target: NetworkTarget) -> Hamiltonian:
        most = int(tuning["n_steps"])
        if "shear" in tuning:
            target.add_reparameterization(model.rows.X, model.rows.weights)
        target.n_stretches = count_stretches(model, most // LEAPFROGS_FOR_EACH_EXTRA)
        if any(group.jeffreys for group in model.prior.groups):
            target.n_flips = 1 + min(most // LEAPFROGS_FOR_EACH_EXTRA, target.size)
        fewest = self.n_steps or min(FEWEST_LEAPFROGS, most)
        fallback = None if self.n_steps else _unit_jumps(model, target)
        steps = fewest, most, tuning["length"], self.step or STEP, self._jitter, self.target_accept
        jump_steps = tuning.get("jump_steps", TOO_MANY_BUDGETS * most)
        if "persistence" not in tuning:
            return Hamiltonian(target, *steps, fallback, jump_steps)
        transition = PersistentHamiltonian(target, *steps, fallback, jump_steps)
        transition.persistence = tuning["persistence"]
        return transition

    def _density_transition(
        self, target: FunctionTarget, seed: np.random.SeedSequence
    ) -> Hamiltonian:
        counts = self.n_steps or 1, self.n_steps or MOST_DENSITY_LEAPFROGS
        steps = DENSITY_LENGTH, self.step or STEP, self._jitter
        transition = GuardedHamiltonian(target, *counts, *steps, self.target_accept)
        transition.retries = self.n_steps is None and not self._moves_as_given
        return transition

    def _windows(
        self, model: Model, tuning: Tuning, n_warmup: int, chain: int = 0, n_workers: int = 1
    ) -> list[Window]:
        descends = len(model.rows) >= DESCENT_ROWS and "smooth" not in tuning
        n_descents = int(n_warmup * DESCENT_SHARE) if descends else 0
        *warmup, draws = super()._windows(model, tuning, n_warmup - n_descents, chain, n_workers)
        transition = cast(Hamiltonian, draws.transition)

        def prepare(window: Window) -> None:
            window.prepare()
            if isinstance(transition, PersistentHamiltonian):
                transition.tolerance = 0 if window is draws else brisk.TOLERANCE
            else:
                transition.length = tuning["length"] * (1 if window is draws else WARMUP_LENGTH)

        rates = LEARNING_RATE * np.cos(np.linspace(0, 1.5, n_descents)) ** 2
        steps = math.ceil(tuning["n_steps"] * len(model.rows) / BATCH_ROWS)
        return [
            Window(Descent(transition.target, steps), rates, warmup[0].prepare),
            *(replace(each, prepare=partial(prepare, each)) for each in warmup),
            replace(draws, prepare=partial(prepare, draws)),
        ]


def _unit_jumps(model: Model, target: NetworkTarget) -> RandomWalk | None:
    """Moves of one unit with the output weights integrated out, for when the noise is tiny.

    Leapfrog steps shrink with the noise, and these do not.
    """
    hidden, rows = model.layout.hidden, model.rows
    if target.readout is None or len(hidden) > 1 or hidden[0] > MOST_JUMPING_UNITS:
        return None
    # It shares the target's parts, so it is always conditional on the same noise and scales.
    marginal = IntegratedTarget(
        target.likelihood, target.prior, target.readout, rows.X, rows.weights
    )
    blocks = list(model.layout.layer_indices()[0].T)
    return RandomWalk(marginal, blocks, 6, 0.1, True, 2.0, ACCEPTANCE)
