import numpy as np
from numpy.typing import NDArray

class Covariance:
    size: int
    n_parameters: int
    def __init__(
        self,
        size: int,
        floor: float,
        gamma: tuple[float, float] | None = None,
        jeffreys: tuple[float, float, float] | None = None,
    ) -> None: ...
    def matrices(self, parameters: NDArray[np.float64]) -> NDArray[np.float64]: ...
