from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream

class MoveChain:
    state: Any
    lowest_state: Any
    rises: NDArray[np.float64]
    energy: float
    lowest_energy: float
    steps_done: int
    def __init__(
        self,
        energy: Callable[[Any], float],
        move: Callable[[Any, np.random.Generator], Any],
        start: Any,
        generator: np.random.Generator,
        random: RandomStream,
        stop: StopFlag,
    ) -> None: ...
    def run(self, betas: NDArray[np.float64]) -> NDArray[np.float64]: ...
