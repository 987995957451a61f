import numpy as np
from numpy.typing import NDArray

NORMALS: NDArray[np.float64]

class Lookups: ...
