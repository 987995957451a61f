"""What one chain does: stages of warm-up, then one transition for all its draws."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bnnmc._core.base.work_queue import WorkQueue
from bnnmc._core.samplers.transition import Transition
from bnnmc.data.checks import Floats


@dataclass(frozen=True)
class Stage:
    """A part of warm-up: one iteration for each gain."""

    transition: Transition
    gains: Floats
    # Sets the target up. A resumed chain may enter midway, so it is called before every chunk.
    prepare: Callable[[], None] = lambda: None
    # Is shown each chunk's states, and whether the stage has ended.
    observe: Callable[[Floats, bool], None] | None = None


@dataclass(frozen=True)
class Program:
    warmup: list[Stage]
    transition: Transition
    prepare: Callable[[], None] = lambda: None
    crew: WorkQueue | None = None  # lets spare threads share the chain's work


def tuning_gains(n: int, first: float) -> Floats:
    """Robbins-Monro gains for the log step: large while a chain finds its way, then fading."""
    return first / (1 + 12 * np.linspace(0, 1, n) ** 2)
