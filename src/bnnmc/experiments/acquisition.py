"""Acquisition functions: the value of one more experiment, given those already chosen."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import log_ndtr, ndtr
from sklearn.utils import gen_batches

from bnnmc.data.checks import Floats
from bnnmc.decisions.subject import latent_moments
from bnnmc.experiments.goals import Goals
from bnnmc.experiments.hypervolume import Fronts, reference_box
from bnnmc.results.ensemble import Ensemble

TINY = np.finfo(float).tiny
# Scores are logarithms of gains. A point that gains nothing in any draw scores below them all.
NO_GAIN = -1000
# A jitter added to the noise variance, so that exact data still leave some gain near a known point.
LEAST_NOISE = 1e-6
CHUNK = 256  # rows that are scored at once
LEAST_SD, LEAST_SCORE = 1e-12, -35  # of a lead, so that its normal gain stays above 0
UNSEEN = 0.05  # the share of that gain that may lie beyond all the draws


class Acquisition(ABC):
    """Every expectation is an average over the same draws, so a batch is valued as a whole."""

    def __init__(self, ensemble: Ensemble, goals: Goals) -> None:
        self.ensemble, self.goals = ensemble, goals

    @abstractmethod
    def scores(self, cells: Floats) -> Floats:
        """(row,): each row's value as the next experiment. Higher is better."""

    @abstractmethod
    def add(self, cells: Floats) -> None:
        """Add these rows to the batch, so that later scores allow for them."""

    @staticmethod
    def _ranked(gains: Floats, margins: Floats) -> Floats:
        """Log gains. Zero gains rank last, by a normal approximation to P(all margins > 0)."""
        z = margins.mean(axis=1) / np.maximum(margins.std(axis=1), TINY**0.25)
        shortfall = np.log1p(-log_ndtr(z).sum(axis=0))
        return np.where(gains > 0, np.log(np.maximum(gains, TINY)), NO_GAIN - shortfall)


class Improvement(Acquisition):
    """Expected improvement in the best mean within the limits; for several goals, in hypervolume.

    Each draw has its own front among the rows run so far, so a lucky measurement sets no record.
    """

    def __init__(
        self, ensemble: Ensemble, goals: Goals, reference: Floats, rng: np.random.Generator
    ) -> None:
        super().__init__(ensemble, goals)
        if not (is_known := goals.are_known(reference)).any():
            raise ValueError("an input that is a goal is missing in every candidate")
        gains, margins = self.valued(reference[is_known])
        if len(goals.objectives) == 1:
            # Until a draw has a row within the limits, even a poor one is a gain.
            box = np.array([gains.min() - np.ptp(gains) / 100 - TINY**0.25]), np.ones(1)
        else:
            chances = (margins >= 0).all(axis=0).mean(axis=0)
            box = reference_box(gains.mean(axis=0)[chances >= chances.max() / 2], goals.least_gains)
        self.fronts = Fronts(len(gains), *box, rng)

    def valued(self, cells: Floats) -> tuple[Floats, Floats]:
        """The (draw, row, objective) gains, and the (limit, draw, row) margins."""
        outputs = self.ensemble.function_draws(cells)
        return self.goals.gains(outputs, cells), self.goals.margins(outputs)

    def scores(self, cells: Floats) -> Floats:
        gains, margins = self.valued(cells)
        volumes, leads = self.fronts.rises(gains)
        volumes *= (margins >= 0).all(axis=0)
        found = self._ranked(volumes.mean(axis=0), np.concatenate([leads[None], margins]))
        return np.where(self.goals.are_known(cells), found, -np.inf)

    def add(self, cells: Floats) -> None:
        if len(cells := cells[self.goals.are_known(cells)]):
            gains, margins = self.valued(cells)
            self.fronts.add(gains, margins.min(axis=0, initial=0) >= 0)


class NormalImprovement(Acquisition):
    """Expected improvement in one output's latent mean, with a normal fitted to each row's lead.

    A mean over the few draws that gain would favour whichever of many rows has a stray draw. The
    draws themselves still say how much of the gain the batch has taken already.
    """

    def __init__(self, ensemble: Ensemble, goals: Goals, run: Floats) -> None:
        super().__init__(ensemble, goals)
        self.best = np.full((len(ensemble.states), 1), -np.inf)
        for some in gen_batches(len(run), CHUNK):
            self.add(run[some])
        self.record = self.best

    @staticmethod
    def suits(ensemble: Ensemble, goals: Goals) -> bool:
        """A probability, or the distance from a value, is bounded and far from normal."""
        if goals.limits or len(goals.objectives) != 1 or ensemble.model.family.kind != "regression":
            return False
        return goals.objectives[0].target is None and not goals.objectives[0].is_input

    def _gains(self, cells: Floats) -> Floats:
        means = latent_moments(self.ensemble, cells)[0].swapaxes(1, 2)
        return self.goals.objectives[0](means, cells)

    def scores(self, cells: Floats) -> Floats:
        leads = (gains := self._gains(cells)) - self.record
        sds = np.maximum(leads.std(axis=0), LEAST_SD)
        z = np.maximum(leads.mean(axis=0) / sds, LEAST_SCORE)
        normal = sds * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
        alone, beside = (np.maximum(own, 0).mean(axis=0) for own in (leads, gains - self.best))
        return np.log(normal * ((beside + UNSEEN * normal) / (alone + UNSEEN * normal)))

    def add(self, cells: Floats) -> None:
        self.best = np.maximum(self.best, self._gains(cells).max(axis=1, keepdims=True))


class Learning(Acquisition):
    """The fraction of the posterior variance, over reference points, that a measurement removes.

    The draws are approximated by a Gaussian process with their covariance. Its variance after a
    measurement does not depend on the value, so the rest of a batch can allow for it.
    """

    def __init__(self, ensemble: Ensemble, goals: Goals, reference: Floats) -> None:
        super().__init__(ensemble, goals)
        self.outputs = goals.learnt
        # The chosen rows shrink the draws' deviations by the map I - left @ right.
        self.left = np.zeros((len(self.outputs), len(ensemble.states), 0))
        self.right = self.left.swapaxes(1, 2)
        chances = goals.chances(ensemble.function_draws(reference))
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
        if not self.goals.limits:
            return np.log(np.maximum(gains, TINY))
        margins = self.goals.margins(self.ensemble.function_draws(cells))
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
