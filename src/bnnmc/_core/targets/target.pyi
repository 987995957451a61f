import numpy as np
from numpy.typing import NDArray

class Target:
    size: int
    state_size: int
    def energy_and_gradient(
        self, state: NDArray[np.float64]
    ) -> tuple[float, NDArray[np.float64]]: ...
