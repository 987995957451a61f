"""The interfaces of a sampler: a user's settings, and the moves that a plan makes of them."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, fields
from functools import partial
from typing import ClassVar

import numpy as np

from bnnmc._core.samplers.transition import Transition
from bnnmc._core.targets.function import FunctionTarget
from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_count, check_flag, check_positive
from bnnmc.data.stored import Saved, require
from bnnmc.inference.mcmc.chain import Window, tuning_gains
from bnnmc.model.model import Model

MOVES: dict[str, type["Moves"]] = {}


class Sampler(ABC):
    """The base of the public samplers."""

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
    def _output_weights(self) -> tuple[str, ...]:
        """The ways in which it can treat them, the best first."""

    @property
    @abstractmethod
    def _moves_as_given(self) -> bool:
        """Whether the user set the size of its moves on their density, in their own units."""

    @abstractmethod
    def _density_transition(
        self, target: FunctionTarget, seed: np.random.SeedSequence
    ) -> Transition:
        """Its move on a user's own density."""


@dataclass(frozen=True, kw_only=True)
class Moves(ABC):
    """All that one iteration on a network does, and its warm-up. Nothing is left to choose."""

    kind: ClassVar[str]  # its name in a model file
    adapt: bool = True  # whether warm-up tunes the step
    held_share: float = 0  # of warm-up, in which the prior's scales are held
    n_stretches: int = 0  # Metropolis moves of a scale together with its weights

    def __init_subclass__(cls) -> None:
        MOVES[cls.kind] = cls

    @abstractmethod
    def transition(self, model: Model, target: NetworkTarget) -> Transition:
        """Also sets up the target's own updates."""

    def windows(
        self, model: Model, n_warmup: int, chain: int = 0, n_workers: int = 1
    ) -> list[Window]:
        """A chain's warm-up, then its draws."""
        target = model.target(n_workers)
        transition, gains = self.transition(model, target), tuning_gains(n_warmup, self.adapt)
        n_held = int(round(n_warmup * self.held_share, 6))
        stages = (True, self.adapt), (False, self.adapt), (False, False)
        prepare = [partial(_set_stage, target, *stage) for stage in stages]
        windows = zip((gains[:n_held], gains[n_held:], gains[:0]), prepare, strict=True)
        return [Window(transition, *each) for each in windows]

    def proposals(self, notes: Floats, state_size: int) -> tuple[Floats, Floats]:
        """The paper's equation 14, from each draw's notes: states, and their weights."""
        raise ValueError("rejected points need sampler=Metropolis(keep_rejected=True)")

    def to_saved(self) -> Saved:
        return {"kind": self.kind} | asdict(self)

    @staticmethod
    def from_saved(saved: Saved) -> "Moves":
        moves = MOVES[saved["kind"]](**{k: v for k, v in saved.items() if k != "kind"})
        for field in fields(moves):
            name, value = field.name, getattr(moves, field.name)
            if field.type is float:
                check_positive(name, value, or_zero=True)
            else:
                check_flag(name, value) if field.type is bool else check_count(name, value, 0)
        require(moves.held_share < 1, "warm-up")
        return moves


def _set_stage(target: NetworkTarget, hold_scales: bool, tuning: bool) -> None:
    target.hold_scales, target.tuning = hold_scales, tuning
