import numpy as np
from numpy.typing import NDArray

from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.perceptron import Network

MAX_COMPONENTS: int
LOGIT_OUTPUT_GAIN: int

class LatentMixture(Likelihood):
    def __init__(
        self,
        network: Network,
        lower: NDArray[np.float64],
        upper: NDArray[np.float64],
        variances: NDArray[np.float64],
        row_weights: NDArray[np.float64],
        n_components: int,
        spreads: NDArray[np.float64],
        ceilings: NDArray[np.float64],
        priors: NDArray[np.float64],
        gain: float,
        known_sd: bool,
        entry: NDArray[np.float64] | None = None,
    ) -> None: ...
