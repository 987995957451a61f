import numpy as np
from numpy.typing import NDArray

from bnnmc._core.base.work_queue import WorkQueue
from bnnmc._core.likelihoods.likelihood import Likelihood

class Sweep(WorkQueue):
    def __init__(
        self, likelihood: Likelihood, n_workers: int, draft: Likelihood | None = None
    ) -> None: ...
    def log_densities(
        self, states: NDArray[np.float64], offsets: NDArray[np.float64] | None = None
    ) -> NDArray[np.float64]: ...
