"""Random-walk Metropolis, the paper's sampler: a user's settings, and the moves on a network."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bnnmc._core.samplers.metropolis import RandomWalk
from bnnmc._core.samplers.transition import Transition
from bnnmc._core.targets.function import FunctionTarget, Hastings
from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_choice, check_flag
from bnnmc.inference.samplers.sampler import Moves, Sampler
from bnnmc.model.model import Model

# The middle of the paper's 25 to 50%.
ACCEPTANCE = 0.35


@dataclass(frozen=True)
class Metropolis(Sampler):
    """Random-walk Metropolis, the paper's sampler.

    Parameters
    ----------
    output_weights : {"integrated", "sampled", "least_squares"}, optional
        Integrated out exactly, under a Gaussian prior; moved like the others; or solved for, as in
        the paper, which overfits when wide. None integrates them out where that is possible
        under the prior as it is.
    step : float, optional
        The sd of a proposal, the same for every weight. None scales it weight by weight.
    adapt : bool
        Tune the step in warm-up, into 25 to 50% acceptance.
    proposal : {"unit", "joint"} or callable, optional
        One hidden unit at a time, or all weights as in the paper. None is "unit" for one hidden
        layer with no `step` given. For `bnnmc.sample` it may be a function of (x, rng) that gives
        a new point and log q(x | new) - log q(new | x).
    n_steps : int, optional
        Proposals (for each unit, if by unit) between updates of the noise and the scales.
    keep_rejected : bool
        Keep each draw's last proposal too, for `predictive(X, rejected=True)`.

    See Also
    --------
    HMC : The default sampler.

    Notes
    -----
    The paper's own sampler is `Metropolis("least_squares", step=0.01, adapt=False, n_steps=1)`.

    References
    ----------
    - Goodrich. Markov Chain Monte Carlo Bayesian learning for neural networks. Old Dominion
      University.
    - Metropolis et al. (1953). Equation of state calculations by fast computing machines. Journal
      of Chemical Physics 21.
    - Hastings (1970). Monte Carlo sampling methods using Markov chains and their applications.
      Biometrika 57(1).

    Examples
    --------
    >>> model = bnnmc.BNNRegressor(hidden=2, sampler=bnnmc.Metropolis("sampled", proposal="joint"))
    """

    output_weights: str | None = None
    step: float | None = None
    adapt: bool = True
    proposal: str | Callable[[Floats, np.random.Generator], tuple[ArrayLike, float]] | None = None
    n_steps: int | None = None
    keep_rejected: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_flag("keep_rejected", self.keep_rejected)
        if self.output_weights is not None:
            modes = ("integrated", "sampled", "least_squares")
            check_choice("output_weights", self.output_weights, modes)
        if self.proposal is not None and not callable(self.proposal):
            check_choice("proposal", self.proposal, ("unit", "joint"))

    @property
    def _output_weights(self) -> tuple[str, ...]:
        return (self.output_weights,) if self.output_weights else ("integrated", "sampled")

    @property
    def _moves_as_given(self) -> bool:
        return self.step is not None or callable(self.proposal)

    def _density_transition(
        self, target: FunctionTarget, seed: np.random.SeedSequence
    ) -> Transition:
        if self.output_weights or self.keep_rejected:
            raise ValueError("output_weights and keep_rejected are for networks, not bnnmc.sample")
        if callable(propose := self.proposal):
            rng = np.random.default_rng(seed)
            return Hastings(target, lambda x: propose(x, rng), self.n_steps or 1)
        blocks = list(np.arange(target.size)[:, None]) if self.proposal == "unit" else None
        size = 1 if blocks else target.size
        step = self.step or 2 / math.sqrt(size)
        return RandomWalk(target, blocks, self.n_steps or size, step, True, 0, ACCEPTANCE)


@dataclass(frozen=True, kw_only=True)
class Walk(Moves):
    kind = "metropolis"

    n_steps: int  # proposals for each block
    by_unit: bool
    step: float = 0  # the sd for every weight; 0 scales it weight by weight
    jitter: float = 0  # the spread of its logarithm
    keep_rejected: bool = False

    def __str__(self) -> str:
        return f"Metropolis, {self.n_steps} proposals" + " for each unit" * self.by_unit

    def transition(self, model: Model, target: NetworkTarget) -> RandomWalk:
        blocks, target.n_stretches = _unit_blocks(model) if self.by_unit else None, self.n_stretches
        step = self.step or 1 / math.sqrt(len(blocks[0]) if blocks else target.size)
        steps = self.n_steps, step, not self.step, self.jitter
        return RandomWalk(target, blocks, *steps, ACCEPTANCE, self.keep_rejected)

    def proposals(self, notes: Floats, state_size: int) -> tuple[Floats, Floats]:
        """Both ends of each kept proposal, weighted by the chance that the chain goes to each."""
        if not self.keep_rejected:
            return super().proposals(notes, state_size)
        chances = np.stack([1 - notes[..., -1], notes[..., -1]], axis=-1)
        return notes[..., :-1].reshape(-1, state_size), chances.ravel()


def _unit_blocks(model: Model) -> list[NDArray[np.intp]]:
    """Each hidden unit's weights in, and out if to sampled outputs; then the output biases."""
    *hidden, output = model.layout.layer_indices()
    blocks = [column for layer in hidden for column in layer.T]
    if model.hides_output_weights:
        return blocks
    last = len(blocks) - hidden[-1].shape[1]
    joined = [np.concatenate(pair) for pair in zip(blocks[last:], output[:-1], strict=True)]
    return [*blocks[:last], *joined, output[-1]]
