import numpy as np
from numpy.typing import NDArray

from bnnmc._core.base.random import RandomStream

def walk(
    transitions: NDArray[np.float64], start: NDArray[np.float64], n_steps: int, random: RandomStream
) -> NDArray[np.int64]: ...
