import numpy as np
from numpy.typing import NDArray

from bnnmc._core.effects.effect import Effect

class Process(Effect):
    def __init__(
        self,
        knots: NDArray[np.intp],
        priors: NDArray[np.float64],
        gaps: NDArray[np.float64],
        ages: NDArray[np.float64],
        basis: NDArray[np.float64],
        sds: NDArray[np.float64],
        drift: NDArray[np.float64],
    ) -> None: ...
    def innovations(
        self,
        parameters: NDArray[np.float64],
        data: NDArray[np.float64],
        precisions: NDArray[np.float64],
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
