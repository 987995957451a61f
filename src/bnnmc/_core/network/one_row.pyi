import numpy as np
from numpy.typing import NDArray

from bnnmc._core.network.perceptron import Network

def outputs(network: Network, states: NDArray[np.float64]) -> NDArray[np.float64]: ...
