import numpy as np
from numpy.typing import NDArray

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.samplers.transition import Transition

STATS: tuple[str, ...]

def advance(
    transition: Transition,
    state: NDArray[np.float64],
    random: RandomStream,
    gains: NDArray[np.float64],
    thin: int,
    draws: NDArray[np.float64],
    stats: NDArray[np.float64],
    stop: StopFlag,
) -> bool: ...
