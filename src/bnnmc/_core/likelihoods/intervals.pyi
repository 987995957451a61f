import numpy as np
from numpy.typing import NDArray

from bnnmc._core.likelihoods.covariance import Covariance
from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.perceptron import Network

class IntervalNoise(Likelihood):
    def __init__(
        self,
        network: Network,
        covariance: Covariance,
        lower: NDArray[np.float64],
        upper: NDArray[np.float64],
        error_variances: NDArray[np.float64] | None,
        row_weights: NDArray[np.float64],
        distribution: str,
        df: float = 0,
        entry: NDArray[np.float64] | None = None,
    ) -> None: ...

def tail_table(df: float) -> tuple[NDArray[np.float64], float, float]: ...
