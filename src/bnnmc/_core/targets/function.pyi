from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.samplers.transition import Transition
from bnnmc._core.targets.target import Target

class FunctionTarget(Target):
    scales: NDArray[np.float64]
    error: BaseException | None
    def set_bounds(
        self, lower: NDArray[np.float64], upper: NDArray[np.float64], mapped: bool
    ) -> None: ...
    def points(self, positions: NDArray[np.float64]) -> NDArray[np.float64]: ...
    def energy_at(self, position: NDArray[np.float64]) -> float: ...

class PythonTarget(FunctionTarget):
    def __init__(
        self, size: int, log_density: Callable[..., Any], gradient: Callable[..., Any] | None
    ) -> None: ...

class CompiledTarget(FunctionTarget):
    def __init__(self, size: int, low_level_callable: Any) -> None: ...

class Hastings(Transition):
    def __init__(
        self, target: FunctionTarget, propose: Callable[..., Any], repeats: int
    ) -> None: ...
