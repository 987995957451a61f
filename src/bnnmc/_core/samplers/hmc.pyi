import numpy as np
from numpy.typing import NDArray

from bnnmc._core.base.random import RandomStream
from bnnmc._core.samplers.transition import Transition
from bnnmc._core.targets.target import Target

class Hamiltonian(Transition):
    length: float
    def __init__(
        self,
        target: Target,
        min_steps: int,
        max_steps: int,
        length: float,
        step: float,
        jitter: float,
        wanted_acceptance: float,
        fallback: Transition | None = None,
        too_many_steps: float = 0,
    ) -> None: ...
    def leapfrog(
        self,
        state: NDArray[np.float64],
        velocity: NDArray[np.float64],
        step: float,
        steps: int,
        given: NDArray[np.float64] | None = None,
        random: RandomStream | None = None,
    ) -> float: ...

class PersistentHamiltonian(Hamiltonian):
    persistence: float
    tolerance: float

class GuardedHamiltonian(Hamiltonian):
    retries: bool
