"""Hamiltonian Monte Carlo: a user's settings, and the moves on a network."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from bnnmc._core.samplers.descent import Descent
from bnnmc._core.samplers.hmc import GuardedHamiltonian, Hamiltonian, PersistentHamiltonian
from bnnmc._core.samplers.metropolis import RandomWalk
from bnnmc._core.targets.function import FunctionTarget
from bnnmc._core.targets.noncentered import NoncenteredTarget
from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc._core.targets.unitwise import IntegratedTarget
from bnnmc.data.settings import check_fraction
from bnnmc.inference.mcmc.chain import Window
from bnnmc.inference.samplers.metropolis import ACCEPTANCE
from bnnmc.inference.samplers.sampler import Moves, Sampler
from bnnmc.model.model import Model

# The first step, as a share of the target's hint; and the log of the most it is shortened by.
STEP, JITTER = 0.3, 0.7
BATCH_ROWS = 256  # in a step of the core's stochastic gradient descent
# On a user's density, this many radians suit a Gaussian of the measured spread.
DENSITY_LENGTH, MOST_DENSITY_LEAPFROGS = 2.0, 256


@dataclass(frozen=True)
class HMC(Sampler):
    """Hamiltonian Monte Carlo on the weights and their scales, with Gibbs updates of the rest.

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

    See Also
    --------
    Metropolis : The paper's sampler.

    References
    ----------
    - Neal (1996). Bayesian Learning for Neural Networks. Springer.
    - Neal (2020). Non-reversibly updating a uniform [0,1] value for Metropolis accept/reject
      decisions. arXiv:2001.11950.
    - Leimkuhler, Matthews and Weare (2018). Ensemble preconditioning for Markov chain Monte Carlo
      simulation. Statistics and Computing 28(2).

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
    def _output_weights(self) -> tuple[str, ...]:
        return "conditional", "joint"

    @property
    def _moves_as_given(self) -> bool:
        return self.step is not None and not self.adapt

    @property
    def _jitter(self) -> float:
        return 0 if self._moves_as_given else JITTER

    def _density_transition(
        self, target: FunctionTarget, seed: np.random.SeedSequence
    ) -> Hamiltonian:
        counts = self.n_steps or 1, self.n_steps or MOST_DENSITY_LEAPFROGS
        steps = DENSITY_LENGTH, self.step or STEP, self._jitter
        transition = GuardedHamiltonian(target, *counts, *steps, self.target_accept)
        transition.retries = self.n_steps is None and not self._moves_as_given
        return transition


@dataclass(frozen=True, kw_only=True)
class Trajectories(Moves):
    kind = "hmc"

    fewest_steps: int
    most_steps: int
    length: float  # in radians of the prior
    step: float = STEP
    jitter: float = JITTER
    target_accept: float = 0.8
    persistence: float = 0  # the share of its momentum that the next trajectory keeps
    tolerance: float = 0  # with persistence, warm-up accepts any smaller error in the energy
    reparameterized: bool = False  # the linear path makes up for the hidden units' linear change
    kronecker: bool = False  # the later layers' metric follows the weights
    anchor_sd: float = 0  # about how far a trajectory can move a log scale; 0 leaves them out
    jump_steps: float = 0  # single units jump too if a radian takes more steps; 0 is never
    n_flips: int = 0  # Metropolis changes of sign, for weights under the Jeffreys prior
    descent_share: float = 0  # of warm-up, which is stochastic gradient descent at this rate
    learning_rate: float = 0
    # The rounds of the random effects, and the share of each one's parameters that a round moves.
    effect_rounds: int = 1
    slice_share: float = 1

    def __str__(self) -> str:
        extras = {
            "linear reparameterisation": self.reparameterized,
            "Kronecker metric": self.kronecker,
            "non-centred scales": self.anchor_sd,
            "jumps": self.jump_steps,
        }
        steps = f"HMC, up to {self.most_steps} leapfrog steps"
        return ", ".join([steps, *(name for name, is_used in extras.items() if is_used)])

    def transition(self, model: Model, target: NetworkTarget) -> Hamiltonian:
        if self.reparameterized:
            target.add_reparameterization(model.rows.X, model.rows.weights)
        target.has_kronecker_metric = self.kronecker
        target.n_stretches, target.n_flips = self.n_stretches, self.n_flips
        if target.effects is not None:
            target.effects.n_rounds, target.effects.slice_share = (
                self.effect_rounds,
                self.slice_share,
            )
        counts = self.fewest_steps, self.most_steps
        steps = self.length, self.step, self.jitter, self.target_accept
        jumps = _unit_jumps(model, target) if self.jump_steps else None
        moved = NoncenteredTarget(target, self.anchor_sd) if self.anchor_sd else target
        if not self.persistence:
            return Hamiltonian(moved, *counts, *steps, jumps, self.jump_steps)
        transition = PersistentHamiltonian(moved, *counts, *steps, jumps, self.jump_steps)
        transition.persistence = self.persistence
        return transition

    def windows(
        self, model: Model, n_warmup: int, chain: int = 0, n_workers: int = 1
    ) -> list[Window]:
        n_descents = int(n_warmup * self.descent_share)
        *warmup, draws = super().windows(model, n_warmup - n_descents, chain, n_workers)
        transition = draws.transition

        def prepare(window: Window) -> None:
            window.prepare()
            if isinstance(transition, PersistentHamiltonian):
                transition.tolerance = 0 if window is draws else self.tolerance

        rates = self.learning_rate * np.cos(np.linspace(0, 1.5, n_descents)) ** 2
        n_batches = math.ceil(self.most_steps * len(model.rows) / BATCH_ROWS)
        target = transition.target
        weights_alone = target.centered if isinstance(target, NoncenteredTarget) else target
        return [
            Window(Descent(weights_alone, n_batches), rates, warmup[0].prepare),
            *(replace(each, prepare=partial(prepare, each)) for each in (*warmup, draws)),
        ]


def _unit_jumps(model: Model, target: NetworkTarget) -> RandomWalk:
    """Moves of one unit with the output weights integrated out, for when the noise is tiny.

    Leapfrog steps shrink with the noise, and these do not.
    """
    # It shares the target's parts, so it is always conditional on the same noise and scales.
    parts = target.likelihood, target.prior, target.readout
    marginal = IntegratedTarget(*parts, model.rows.X, model.rows.weights)
    blocks = list(model.layout.layer_indices()[0].T)
    return RandomWalk(marginal, blocks, 6, 0.1, True, 2.0, ACCEPTANCE)
