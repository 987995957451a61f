import numpy as np
from numpy.typing import NDArray

from bnnmc._core.base.random import RandomStream
from bnnmc._core.network.prior import Prior

def average_prior(
    prior: Prior, positions: NDArray[np.float64], log_scales: NDArray[np.float64]
) -> NDArray[np.float64]: ...
def independence_visits(
    log_weights: NDArray[np.float64], start: int, random: RandomStream
) -> NDArray[np.intp]: ...
