"""Acquisition functions: the value of one more experiment, given those already chosen."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from bnnmc.data.checks import Floats
from bnnmc.decisions.subject import latent_moments
from bnnmc.results.ensemble import Ensemble

TINY = np.finfo(float).tiny
# Scores are logarithms of gains. A point that gains nothing in any draw scores below them all.
NO_GAIN = -1000
# A jitter added to the noise variance, so that exact data still leave some gain near a known point.
LEAST_NOISE = 1e-6

Limits = Mapping[int, tuple[float, float]]  # by output


class Acquisition(ABC):
    """Every expectation is an average over the same draws, so a batch is valued as a whole."""

    def __init__(self, ensemble: Ensemble, limits: Limits) -> None:
        self.ensemble, self.limits = ensemble, limits

    @abstractmethod
    def scores(self, cells: Floats) -> Floats:
        """(row,): each row's value as the next experiment. Higher is better."""

    @abstractmethod
    def add(self, cells: Floats) -> None:
        """Add these rows to the batch, so that later scores allow for them."""

    def margins(self, values: Floats) -> Floats:
        """(limit, draw, row): how far inside each limit the (draw, row, output) means are."""
        found = [
            np.minimum(values[..., k] - low, high - values[..., k])
            for k, (low, high) in self.limits.items()
        ]
        return np.reshape(found, (len(found), *values.shape[:2]))

    def chances(self, cells: Floats) -> Floats:
        """The posterior probability that each row's means are within all the limits."""
        if not self.limits:
            return np.ones(len(cells))
        return (self.margins(self.ensemble.function_draws(cells)) >= 0).all(axis=0).mean(axis=0)

    @staticmethod
    def _ranked(gains: Floats, margins: Floats) -> Floats:
        """Log gains. Zero gains rank last, by a normal approximation to P(all margins > 0)."""
        z = margins.mean(axis=1) / np.maximum(margins.std(axis=1), TINY**0.25)
        shortfall = np.log1p(-log_ndtr(z).sum(axis=0))
        return np.where(gains > 0, np.log(np.maximum(gains, TINY)), NO_GAIN - shortfall)


@dataclass(frozen=True)
class Objective:
    output: int
    sign: int = 1
    target: float | None = None

    def __call__(self, values: Floats) -> Floats:
        own = values[..., self.output]
        return self.sign * own if self.target is None else -np.abs(own - self.target)


class Improvement(Acquisition):
    """Expected improvement in the best mean that is within the limits.

    Each draw has its own best among the rows run so far, so a lucky measurement sets no record.
    """

    def __init__(
        self, ensemble: Ensemble, limits: Limits, objective: Objective, reference: Floats
    ) -> None:
        super().__init__(ensemble, limits)
        self.objective = objective
        # Until a draw has a row within the limits, even a poor one is a gain.
        worst = objective(ensemble.function_draws(reference)).min()
        self.best = np.full((len(ensemble.states), 1), worst)

    def _rises(self, cells: Floats) -> tuple[Floats, Floats]:
        values = self.ensemble.function_draws(cells)
        rises = self.objective(values) - self.best
        margins = np.concatenate([rises[None], self.margins(values)])
        return rises * (margins >= 0).all(axis=0), margins

    def scores(self, cells: Floats) -> Floats:
        rises, margins = self._rises(cells)
        return self._ranked(rises.mean(axis=0), margins)

    def add(self, cells: Floats) -> None:
        self.best += self._rises(cells)[0].max(axis=1, keepdims=True)


class Learning(Acquisition):
    """The fraction of the posterior variance, over reference points, that a measurement removes.

    The draws are approximated by a Gaussian process with their covariance. Its variance after a
    measurement does not depend on the value, so the rest of a batch can allow for it.
    """

    def __init__(
        self, ensemble: Ensemble, limits: Limits, outputs: list[int], reference: Floats
    ) -> None:
        super().__init__(ensemble, limits)
        self.outputs = outputs
        # The chosen rows shrink the draws' deviations by the map I - left @ right.
        self.left = np.zeros((len(outputs), len(ensemble.states), 0))
        self.right = self.left.swapaxes(1, 2)
        chances = self.chances(reference)
        self.reference = self._deviations(reference)[0] * np.sqrt(chances if chances.any() else 1)
        sizes = np.linalg.norm(self.reference, axis=(1, 2), keepdims=True)
        self.reference /= np.maximum(sizes, TINY)

    def _deviations(self, cells: Floats) -> tuple[Floats, Floats]:
        """A root of the covariance, (output, draw, row); and noise variances, (output, row)."""
        means, noise = latent_moments(self.ensemble, cells)
        # Tails too heavy to have a variance count as noise the size of the target's spread.
        noise = np.nan_to_num(noise, nan=1, posinf=1).mean(axis=0) + LEAST_NOISE
        deviations = (means - means.mean(axis=0)).swapaxes(0, 1)[self.outputs] / len(means) ** 0.5
        return deviations - self.left @ (self.right @ deviations), noise[self.outputs]

    def scores(self, cells: Floats) -> Floats:
        deviations, noise = self._deviations(cells)
        covariances = self.reference.swapaxes(1, 2) @ deviations
        gains = ((covariances**2).sum(axis=1) / ((deviations**2).sum(axis=1) + noise)).sum(axis=0)
        if not self.limits:
            return np.log(np.maximum(gains, TINY))
        margins = self.margins(self.ensemble.function_draws(cells))
        return self._ranked(gains * (margins >= 0).all(axis=0).mean(axis=0), margins)

    def add(self, cells: Floats) -> None:
        for row in cells:
            deviations, noise = self._deviations(row[None])
            total = (deviations**2).sum(axis=1) + noise
            # Potter's square root of the Kalman update.
            update = deviations / np.sqrt(total + np.sqrt(total * noise))[:, None]
            across = update.swapaxes(1, 2)
            self.reference -= update * (across @ self.reference)
            self.right = np.hstack([self.right, across - across @ self.left @ self.right])
            self.left = np.dstack([self.left, update])
