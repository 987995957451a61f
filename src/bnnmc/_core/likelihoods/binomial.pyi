import numpy as np
from numpy.typing import NDArray

from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.perceptron import Network

class BetaBinomial(Likelihood):
    def __init__(
        self,
        network: Network,
        successes: NDArray[np.float64],
        trials: NDArray[np.float64],
        row_weights: NDArray[np.float64],
        prior_scale: float,
    ) -> None: ...
