import numpy as np
from numpy.typing import NDArray

STATE_WORDS: int

class RandomStream:
    state: NDArray[np.uint64]
    def __init__(self, seed: np.random.SeedSequence) -> None: ...
    def normal(self, n: int) -> NDArray[np.float64]: ...
    def uniform(self, n: int) -> NDArray[np.float64]: ...
