import numpy as np
from numpy.typing import NDArray

from bnnmc._core.likelihoods.covariance import Covariance
from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.perceptron import Network

class Laplace(Likelihood):
    def __init__(
        self,
        network: Network,
        covariance: Covariance,
        targets: NDArray[np.float64],
        row_weights: NDArray[np.float64],
    ) -> None: ...
