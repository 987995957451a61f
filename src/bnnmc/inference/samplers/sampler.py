"""What the rest of the package may ask of a sampler."""

from abc import ABC, abstractmethod
from functools import partial
from typing import ClassVar

import numpy as np

from bnnmc._core.samplers.transition import Transition
from bnnmc._core.targets.function import FunctionTarget
from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_count, check_flag, check_positive
from bnnmc.inference.mcmc.chain import Window, tuning_gains
from bnnmc.inference.model import Model

# The sizes that a sampler settles for one model. They are saved, so a resumed run goes on alike.
Tuning = dict[str, float]

# Scales inferred before the weights fit would shrink inputs that have yet to show their use, so
# they are held for one part in this many of warm-up.
HELD_PART = 10


class Sampler(ABC):
    """The base of the public samplers. Defaults depend on sizes alone, never on the clock."""

    n_steps: int | None
    step: float | None
    adapt: bool
    # Whether it can move the blocks and outputs that "auto" settings add.
    _takes_auto: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_flag("adapt", self.adapt)
        if self.n_steps is not None:
            check_count("n_steps", self.n_steps)
        if self.step is not None:
            check_positive("step", self.step)

    @property
    @abstractmethod
    def _output_weights(self) -> str:
        """As `Model.with_output_weights` takes it."""

    @property
    @abstractmethod
    def _moves_as_given(self) -> bool:
        """Whether the user set the size of its moves on their density, in their own units."""

    @abstractmethod
    def _lengths(self, model: Model) -> tuple[int, int]:
        """The default warm-up and draws of a chain."""

    @abstractmethod
    def _tuning(self, model: Model) -> Tuning: ...

    @abstractmethod
    def _transition(self, model: Model, tuning: Tuning, target: NetworkTarget) -> Transition:
        """Its move on `target`, whose extra updates are set to cost a small share of it."""

    @abstractmethod
    def _density_transition(
        self, target: FunctionTarget, seed: np.random.SeedSequence
    ) -> Transition:
        """Its move on a user's own density."""

    def _windows(
        self, model: Model, tuning: Tuning, n_warmup: int, chain: int = 0, n_workers: int = 1
    ) -> list[Window]:
        """A chain's warm-up, then its draws."""
        target = model.target(n_workers)
        transition = self._transition(model, tuning, target)
        gains, n_held = tuning_gains(n_warmup, float(self.adapt)), n_warmup // HELD_PART
        stages = (True, self.adapt), (False, self.adapt), (False, False)
        prepare = [partial(_set_stage, target, *stage) for stage in stages]
        parts = zip((gains[:n_held], gains[n_held:], gains[:0]), prepare, strict=True)
        return [Window(transition, *part) for part in parts]

    def _proposals(self, notes: Floats, state_size: int) -> tuple[Floats, Floats]:
        """The paper's equation 14, from each draw's notes: states, and their weights."""
        raise ValueError("rejected points need sampler=Metropolis(keep_rejected=True)")


def _set_stage(target: NetworkTarget, hold_scales: bool, tuning: bool) -> None:
    target.hold_scales, target.tuning = hold_scales, tuning


def count_stretches(model: Model, wanted: int) -> int:
    """The moves of a scale with its weights that one iteration makes."""
    return 0 if model.is_least_squares else min(int(model.prior.free_scales.sum()), 1 + wanted)
