import numpy as np
from numpy.typing import NDArray

from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.perceptron import Network

LOG_SCALE_LIMIT: float

class Ordinal(Likelihood):
    def __init__(
        self,
        network: Network,
        ranks: NDArray[np.intp],
        n_classes: int,
        row_weights: NDArray[np.float64],
        prior_sd: float,
    ) -> None: ...
