"""How targets follow from a network's outputs, and the prior of the noise's own parameters."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.likelihoods.covariance import Covariance
from bnnmc._core.likelihoods.elliptical import Noise, PlainNoise
from bnnmc._core.likelihoods.likelihood import Categorical, Likelihood
from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows
from bnnmc.network.grouping import CUTOFF_WIDTH
from bnnmc.network.priors import JeffreysPrior
from bnnmc.network.weight_prior import draw_log_scale, jeffreys_quantile

# Inferred noise never falls below this share of a target's spread, which keeps it factorable.
NOISE_FLOOR = 1e-4
# Each variance is Gamma(shape, rate): a half-normal sd. Unlike a log-uniform prior, it gives
# little mass to the tiny noise at which a wide network interpolates a few rows.
VARIANCE_PRIOR = (0.5, 0.5)
STARTING_SD = 0.5


@dataclass(frozen=True)
class ClassLikelihood:
    """Two classes share one output, the log-odds; more have one each."""

    n_classes: int

    @property
    def n_outputs(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    @property
    def n_targets(self) -> int:
        return self.n_outputs

    @property
    def free(self) -> NDArray[np.bool_]:
        return np.zeros(0, dtype=bool)

    def is_plain(self, rows: Rows) -> bool:
        return False

    def core(self, network: Network, rows: Rows) -> Likelihood:
        return Categorical(network, rows.y[:, 0], rows.weights)

    def start(self) -> Floats:
        return np.zeros(0)

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        return np.zeros((n, 0))

    def probabilities(self, outputs: Floats) -> Floats:
        """(draw, class, row) from (draw, output, row)."""
        if self.n_classes == 2:
            outputs = np.concatenate([np.zeros_like(outputs), outputs], axis=1)
        odds = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class NoiseLikelihood:
    """The parameters are those of the core's Covariance, in standardised units."""

    n_targets: int
    df: float = 0  # 0 is Gaussian
    heteroscedastic: bool = False
    known_sd: Floats | None = None
    jeffreys: JeffreysPrior | None = None

    @property
    def n_outputs(self) -> int:
        return self.n_targets * (1 + self.heteroscedastic)

    @property
    def variance_factor(self) -> float:
        """The noise's covariance over its scale matrix."""
        return self.df / (self.df - 2) if self.df else 1

    @property
    def free(self) -> NDArray[np.bool_]:
        """Which parameters are inferred."""
        free = np.full(self.n_targets * (self.n_targets + 1) // 2 + 1, self.known_sd is None)
        free[-1] &= self.jeffreys is not None and self.jeffreys.infer_cutoffs
        return free

    def is_plain(self, rows: Rows) -> bool:
        """Whether every row has the same Gaussian noise, so that the output layer is conjugate."""
        uneven = self.heteroscedastic or rows.errors is not None or np.isnan(rows.y).any()
        return not (uneven or self.df)

    def core(self, network: Network, rows: Rows) -> Likelihood:
        if self.is_plain(rows):
            return PlainNoise(network, self.covariance(), rows.y, rows.weights)
        variances = None if rows.errors is None else rows.errors**2
        return Noise(network, self.covariance(), rows.y, rows.weights, variances, self.df)

    def covariance(self) -> Covariance:
        if self.known_sd is not None:
            return Covariance(self.n_targets, 0)
        if self.jeffreys is None:
            return Covariance(self.n_targets, NOISE_FLOOR, gamma=VARIANCE_PRIOR)
        return Covariance(self.n_targets, NOISE_FLOOR, jeffreys=self._jeffreys_terms(self.jeffreys))

    def start(self) -> Floats:
        parameters = np.zeros(len(self.free))
        sd = STARTING_SD
        if self.jeffreys:
            parameters[-1] = math.log(self.jeffreys.noise_cutoff)
            sd = min(sd, math.sqrt(self.jeffreys.noise_maximum / 2))
        parameters[: self.n_targets] = np.log(sd if self.known_sd is None else self.known_sd)
        return parameters

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        """(n, parameter) from the prior."""
        parameters, size = np.tile(self.start(), (n, 1)), self.n_targets
        if self.known_sd is not None:
            return parameters
        if self.jeffreys:
            log_cutoff, width, maximum = self._jeffreys_terms(self.jeffreys)
            parameters[:, -1] = draw_log_scale(rng, log_cutoff, width, n)
            cutoff = np.exp(parameters[:, -1:])
            variances = jeffreys_quantile(rng.random((n, size)), cutoff, 0, maximum)
        else:
            variances = rng.gamma(VARIANCE_PRIOR[0], 1 / VARIANCE_PRIOR[1], (n, size))
        parameters[:, :size] = np.log(variances) / 2
        shapes = (size - np.tril_indices(size, -1)[1]) / 2
        parameters[:, size:-1] = np.arctanh(2 * rng.beta(shapes, shapes, (n, len(shapes))) - 1)
        return parameters

    @staticmethod
    def _jeffreys_terms(prior: JeffreysPrior) -> tuple[float, float, float]:
        return math.log(prior.noise_cutoff), CUTOFF_WIDTH * prior.infer_cutoffs, prior.noise_maximum
