import numpy as np
from numpy.typing import NDArray

from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.perceptron import Network

class NegativeBinomial(Likelihood):
    def __init__(
        self,
        network: Network,
        counts: NDArray[np.float64],
        row_weights: NDArray[np.float64],
        prior_scale: float,
    ) -> None: ...
