from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.samplers.transition import Transition
from bnnmc._core.targets.target import Target

class RandomWalk(Transition):
    repeats: int
    def __init__(
        self,
        target: Target,
        blocks: Sequence[NDArray[np.int64]] | None,
        repeats: int,
        step: float,
        hinted: bool,
        jitter: float,
        wanted_acceptance: float,
        keep_pair: bool = False,
    ) -> None: ...
