"""Random-walk Metropolis, the paper's sampler: its settings, defaults and blocks."""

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
from bnnmc.inference.model import Model
from bnnmc.inference.samplers.sampler import Sampler, Tuning, count_stretches

# The middle of the paper's 25 to 50%.
ACCEPTANCE = 0.35
# Units swap between busy and idle, so no one step suits a unit for long: its log varies this much.
UNIT_JITTER = 1.5
# An iteration's proposals take about this much work, so that its other updates do not dominate.
UNIT_WORK, JOINT_WORK = 4e5, 1e8


@dataclass(frozen=True)
class Metropolis(Sampler):
    """Random-walk Metropolis, the paper's sampler.

    Parameters
    ----------
    output_weights : {"integrated", "sampled", "least_squares"}, optional
        Integrated out exactly, under a Gaussian prior; moved like the others; or solved for, as in
        the paper, which overfits when wide. None integrates where that is possible.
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
    def _output_weights(self) -> str:
        return self.output_weights or "auto"

    @property
    def _moves_as_given(self) -> bool:
        return self.step is not None or callable(self.proposal)

    def _lengths(self, model: Model) -> tuple[int, int]:
        return 1000, 1000

    def _tuning(self, model: Model) -> Tuning:
        """The proposals for each block in an iteration."""
        if callable(self.proposal):
            raise ValueError("a proposal function is for bnnmc.sample; use 'unit' or 'joint'")
        is_dear = self._by_unit(model) or model.hides_output_weights
        work, fewest, most = (UNIT_WORK, 4, 16) if is_dear else (JOINT_WORK, 32, 256)
        return {"n_steps": self.n_steps or round(np.clip(work / model.pass_cost, fewest, most))}

    def _transition(self, model: Model, tuning: Tuning, target: NetworkTarget) -> RandomWalk:
        n_steps, hinted = int(tuning["n_steps"]), self.step is None
        blocks = _unit_blocks(model) if self._by_unit(model) else None
        target.n_stretches = count_stretches(model, n_steps // (4 if blocks else 8))
        step = self.step or 1 / math.sqrt(len(blocks[0]) if blocks else target.size)
        steps = n_steps, step, hinted, UNIT_JITTER if blocks and hinted else 0
        return RandomWalk(target, blocks, *steps, ACCEPTANCE, self.keep_rejected)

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

    def _proposals(self, notes: Floats, state_size: int) -> tuple[Floats, Floats]:
        """Both ends of each kept proposal, weighted by the chance that the chain goes to each."""
        if not self.keep_rejected:
            return super()._proposals(notes, state_size)
        chances = np.stack([1 - notes[..., -1], notes[..., -1]], axis=-1)
        return notes[..., :-1].reshape(-1, state_size), chances.ravel()

    def _by_unit(self, model: Model) -> bool:
        if self.proposal is None:
            return self.step is None and len(model.layout.hidden) == 1
        return self.proposal == "unit"


def _unit_blocks(model: Model) -> list[NDArray[np.intp]]:
    """Each hidden unit's weights in, and out if to sampled outputs; then the output biases."""
    *hidden, output = model.layout.layer_indices()
    blocks = [column for layer in hidden for column in layer.T]
    if model.hides_output_weights:
        return blocks
    last = len(blocks) - hidden[-1].shape[1]
    joined = [np.concatenate(pair) for pair in zip(blocks[last:], output[:-1], strict=True)]
    return [*blocks[:last], *joined, output[-1]]
