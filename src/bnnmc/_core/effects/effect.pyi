import numpy as np
from numpy.typing import NDArray

from bnnmc._core.base.random import RandomStream

PARAMETER_REACH: float

class Effect:
    n_rows: int
    n_knots: int
    n_parameters: int
    n_values: int
    def conditional(
        self,
        parameters: NDArray[np.float64],
        data: NDArray[np.float64],
        precisions: NDArray[np.float64],
        random: RandomStream,
    ) -> tuple[float, NDArray[np.float64], NDArray[np.float64]]: ...

class Levels(Effect):
    def __init__(
        self, knots: NDArray[np.intp], n_knots: int, priors: NDArray[np.float64]
    ) -> None: ...
