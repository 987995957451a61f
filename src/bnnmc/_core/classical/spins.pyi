from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream

_Floats = NDArray[np.float64]

class Couplings:
    def __init__(
        self,
        fields: _Floats,
        weights: _Floats,
        row_starts: NDArray[Any] | None = None,
        neighbours: NDArray[Any] | None = None,
    ) -> None: ...

class SpinChain:
    energy: float
    steps_done: int
    state: _Floats
    lowest_state: _Floats
    rises: _Floats
    def __init__(
        self, couplings: Couplings, random: RandomStream, gibbs: bool, stop: StopFlag
    ) -> None: ...
    def start_at(self, spins: _Floats) -> None: ...
    def run(self, betas: _Floats) -> _Floats: ...
    def draw(self, beta: float, n_draws: int, thin: int) -> _Floats: ...
    def descend(self) -> None: ...
    def relax(self, states: _Floats, clamped: NDArray[np.bool_], betas: _Floats) -> None: ...
    def jump(self, states: _Floats, proposals: _Floats) -> None: ...
