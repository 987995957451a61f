import numpy as np
from numpy.typing import NDArray

from bnnmc._core.likelihoods.covariance import Covariance
from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.perceptron import Network

class Noise(Likelihood):
    def __init__(
        self,
        network: Network,
        covariance: Covariance,
        targets: NDArray[np.float64],
        row_weights: NDArray[np.float64],
        error_variances: NDArray[np.float64] | None = None,
        df: float = 0,
    ) -> None: ...

class PlainNoise(Noise):
    def __init__(
        self,
        network: Network,
        covariance: Covariance,
        targets: NDArray[np.float64],
        row_weights: NDArray[np.float64],
    ) -> None: ...
