"""The predictive distribution of several models together, each with its own weight."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from bnnmc.data.checks import Floats
from bnnmc.families.mixtures import solve_quantile
from bnnmc.results.predictive import Predictive


class AveragedPredictive(Predictive):
    def __init__(self, parts: Sequence[Predictive], shares: Floats) -> None:
        super().__init__(parts[0]._n_rows, parts[0]._n_outputs, parts[0]._flat)
        self._parts, self._shares = parts, shares

    def _average(self, values: Sequence[Floats] | Floats) -> Floats:
        return np.einsum("m,m...->...", self._shares, np.array(values))

    def _moments(self) -> tuple[Floats, Floats]:
        means = np.array([part._known_moments[0] for part in self._parts])
        mean = self._average(means)
        between = np.einsum("mri,mrj->mrij", means - mean, means - mean)
        return mean, self._average(between + [part.cov for part in self._parts])

    def _cdf(self, y: Floats) -> Floats:
        return self._average([part._cdf(y) for part in self._parts])

    def _logpdf(self, y: Floats) -> Floats:
        return logsumexp([part._logpdf(y) for part in self._parts], 0, self._shares[:, None])

    def _quantiles(self, levels: Floats) -> Floats:
        own = np.array([part._quantiles(levels) for part in self._parts])
        return np.array([self._quantile(level, own[:, k]) for k, level in enumerate(levels)])

    def _quantile(self, level: float, own: Floats) -> Floats:
        """It lies between the models' own. They give no marginal density, hence the secants."""
        low, high = own.min(axis=0), own.max(axis=0)
        last = low.ravel().copy()
        last_cdf = self._cdf(low).ravel()

        def cdf_and_slope(values: Floats, cells: NDArray[np.intp]) -> tuple[Floats, Floats]:
            run = values - last[cells]
            last[cells] = values
            cdf = self._cdf(last.reshape(low.shape)).ravel()[cells]
            rise, last_cdf[cells] = cdf - last_cdf[cells], cdf
            return cdf, np.divide(rise, run, out=np.zeros_like(run), where=run != 0)

        guess = self._average(own).ravel()
        found = solve_quantile(level, cdf_and_slope, guess, low.ravel(), high.ravel())
        return found.reshape(low.shape)

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        counts = zip(self._parts, rng.multinomial(n, self._shares), strict=True)
        return rng.permutation(np.vstack([part._sample(k, rng) for part, k in counts if k]))
