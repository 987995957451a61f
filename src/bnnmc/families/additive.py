"""Targets that are the network's first outputs plus symmetric noise."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows
from bnnmc.families.mixtures import spread
from bnnmc.families.regression import Draws, Marginal, Regression


class Additive(Regression):
    """A subclass describes the noise, in standardised units."""

    @abstractmethod
    def _noise_covariance(self, draws: Draws) -> Floats:
        """(row or 1, target, target), averaged over the draws."""

    @abstractmethod
    def _marginal(self, draws: Draws, target: int) -> Marginal: ...

    @abstractmethod
    def _draw_noise(self, draws: Draws, rng: np.random.Generator) -> Floats:
        """(row, draw, target)."""

    def _noise_variances(self, draws: Draws) -> Floats:
        """(row or 1, target), averaged over the draws."""
        return np.einsum("rii->ri", self._noise_covariance(draws))

    def standardized(self, rows: Rows) -> Rows:
        errors = None if rows.errors is None else rows.errors / self.targets.scale
        return replace(rows, y=self.targets.standardize(rows.y), errors=errors)

    def log_jacobians(self, rows: Rows) -> Floats:
        return -(~np.isnan(rows.y) * np.log(self.targets.scale)).sum(axis=1)

    def functions(self, outputs: Floats, parameters: Floats) -> Floats:
        return outputs[:, : self.n_targets]

    def function_slopes(self, outputs: Floats, parameters: Floats, which: int) -> Floats:
        slopes = np.zeros(outputs.shape)
        slopes[:, which] = 1
        return slopes

    def latent_moments(self, outputs: Floats, parameters: Floats) -> tuple[Floats, Floats]:
        """The variances are averages over the draws."""
        shares = np.full(len(outputs), 1 / len(outputs))
        variances = self._noise_variances(Draws(outputs, parameters, shares))
        return self.functions(outputs, parameters), variances.T[None]

    def logpdf(self, draws: Draws, rows: Rows, by_draw: Callable[[], Floats]) -> Floats:
        if rows.censored is not None and self.n_targets > 1:
            raise ValueError("this model's outputs have correlated noise, so none can be censored")
        found = logsumexp(by_draw(), 0, draws.shares[:, None])
        y, sides = rows.target(0)
        if sides is None:
            return found
        # Mirrored, an upper tail is a lower one, which keeps its digits.
        signs, outputs = np.where(sides > 0, -1, 1), draws.outputs.copy()
        outputs[:, 0] *= signs
        mirrored = self._marginal(replace(draws, outputs=outputs), 0)
        with np.errstate(divide="ignore"):
            tails = np.log(mirrored.cdf(signs * self.targets.standardize(y)))
        return np.where(sides == 0, found, tails)

    def sample(
        self, draws: Draws, rng: np.random.Generator, everyone: Callable[[slice], Draws]
    ) -> Floats:
        means = self.functions(draws.outputs, draws.parameters).transpose(2, 0, 1)
        return self.targets.restore(means + self._draw_noise(draws, rng)).transpose(1, 0, 2)

    def _noisy_moments(self, draws: Draws) -> tuple[Floats, Floats]:
        mean, between = spread(self.functions(draws.outputs, draws.parameters), draws.shares)
        return mean.T, between.T + self._noise_variances(draws)

    def _noisy_covariance(self, draws: Draws) -> Floats:
        means = self.functions(draws.outputs, draws.parameters)
        return self._between(means, draws.shares) + self._noise_covariance(draws)

    def _noisy_quantiles(self, draws: Draws, levels: Floats) -> Floats:
        return self._quantiles_of([self._marginal(draws, k) for k in range(self.n_targets)], levels)

    def _noisy_cdf(self, draws: Draws, y: Floats) -> Floats:
        return self._cdf_of([self._marginal(draws, k) for k in range(self.n_targets)], y)
