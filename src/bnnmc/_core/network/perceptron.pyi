import numpy as np
from numpy.typing import NDArray

from bnnmc._core.network.sparse import SparseInputs

ACTIVATIONS: dict[str, int]

class Network:
    n_layers: int
    n_inputs: int
    n_outputs: int
    n_weights: int
    n_rows: int
    coarse: bool
    sparse: SparseInputs | None
    def __init__(
        self,
        layout: object,
        X: NDArray[np.float64],
        lookups: object = None,
        offsets: NDArray[np.float64] | None = None,
    ) -> None: ...
    def outputs(self, states: NDArray[np.float64]) -> NDArray[np.float64]: ...
    def input_gradients(
        self, states: NDArray[np.float64], slopes: NDArray[np.float64]
    ) -> NDArray[np.float64]: ...
