import numpy as np
from numpy.typing import NDArray

def normal_mixture(
    values: NDArray[np.float64],
    means: NDArray[np.float64],
    sds: NDArray[np.float64],
    weights: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def transformed_moments(
    means: NDArray[np.float64],
    sds: NDArray[np.float64],
    pieces: NDArray[np.float64],
    with_variances: bool,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def centres_for_means(
    wanted: NDArray[np.float64],
    centres: NDArray[np.float64],
    reaches: NDArray[np.float64],
    sds: NDArray[np.float64],
    weights: NDArray[np.float64],
    pieces: NDArray[np.float64],
) -> NDArray[np.float64]: ...
