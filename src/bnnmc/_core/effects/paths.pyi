import numpy as np
from numpy.typing import NDArray

def hashed_normals(salts: NDArray[np.float64], keys: NDArray[np.int64]) -> NDArray[np.float64]: ...
def moving_totals(
    parameters: NDArray[np.float64],
    salts: NDArray[np.float64],
    moving: NDArray[np.float64],
    ends: NDArray[np.int64],
    distances: NDArray[np.float64],
    keys: NDArray[np.int64],
) -> NDArray[np.float64]: ...
