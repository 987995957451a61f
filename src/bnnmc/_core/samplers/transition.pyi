import numpy as np
from numpy.typing import NDArray

from bnnmc._core.targets.target import Target

class Transition:
    target: Target
    log_steps: NDArray[np.float64]
    momentum: NDArray[np.float64]
    n_notes: int
