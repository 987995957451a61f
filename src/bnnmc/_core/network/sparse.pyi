import numpy as np
from numpy.typing import NDArray

class SparseInputs: ...

def find_sparse(
    X: NDArray[np.float64], n_results: int, looked_up: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]: ...
