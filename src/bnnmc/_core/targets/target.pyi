import numpy as np
from numpy.typing import NDArray

from bnnmc._core.base.work_queue import WorkQueue

class Target:
    work_queue: WorkQueue | None
    size: int
    state_size: int
    def energy_and_gradient(
        self, state: NDArray[np.float64]
    ) -> tuple[float, NDArray[np.float64]]: ...
