import numpy as np
from numpy.typing import NDArray

from bnnmc._core.base.random import RandomStream
from bnnmc._core.effects.effect import Effect
from bnnmc._core.effects.gibbs import Effects
from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.prior import Prior
from bnnmc._core.targets.readout import Readout
from bnnmc._core.targets.sweep import Sweep
from bnnmc._core.targets.target import Target

class NetworkTarget(Target):
    likelihood: Likelihood
    prior: Prior
    readout: Readout | None
    sweep: Sweep
    effects: Effects | None
    beta: float
    hold_scales: bool
    tuning: bool
    has_kronecker_metric: bool
    n_stretches: int
    n_flips: int
    def __init__(
        self,
        likelihood: Likelihood,
        prior: Prior,
        readout: Readout | None,
        X: NDArray[np.float64],
        row_weights: NDArray[np.float64],
        n_workers: int = 1,
        draft: Likelihood | None = None,
    ) -> None: ...
    def add_effects(self, effects: list[list[Effect]], probe: NDArray[np.float64]) -> None: ...
    def settle_effects(
        self, states: NDArray[np.float64], random: RandomStream, n_updates: int
    ) -> None: ...
    def add_reparameterization(
        self, X: NDArray[np.float64], row_weights: NDArray[np.float64]
    ) -> None: ...
    def evaluate(
        self, states: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
    def set_output_weights(
        self, states: NDArray[np.float64], random: RandomStream | None
    ) -> None: ...
