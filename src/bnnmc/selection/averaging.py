"""Model averaging: a weighted mixture of predictive distributions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from bnnmc.data.checks import Floats
from bnnmc.data.fields import Fields, observe
from bnnmc.data.observed import Observed
from bnnmc.families.outcome import REAL, Outcome
from bnnmc.families.quantiles import solve_quantile
from bnnmc.results.pit import Pit, value_ranges
from bnnmc.results.predictive import Predictive


class AveragedPredictive(Predictive):
    def __init__(self, components: Sequence[Predictive], weights: Floats) -> None:
        first = components[0]
        super().__init__(first._n_rows, first._n_outputs, first._flat)
        self._index = first._index
        self._parts, self._shares = components, weights  # stored pickles use these names

    @property
    def _names(self) -> list[str] | None:
        return next((component._names for component in self._parts if component._names), None)

    def _average(self, values: Sequence[Floats] | Floats) -> Floats:
        return np.einsum("m,m...->...", self._shares, np.array(values))

    def _moments(self) -> tuple[Floats, Floats]:
        means = np.array([component._known_moments[0] for component in self._parts])
        mean = self._average(means)
        between = np.einsum("mri,mrj->mrij", means - mean, means - mean)
        return mean, self._average(between + [component.cov for component in self._parts])

    def _cdf(self, y: Floats) -> Floats:
        return self._average([component._cdf(y) for component in self._parts])

    def _probability(self, lower: Floats, upper: Floats) -> Floats:
        return self._average([component._probability(lower, upper) for component in self._parts])

    def _logpdf(self, y: Floats) -> Floats:
        return self._observed_logpdf(y, {})

    def _observed_logpdf(self, y: Floats, fields: Fields) -> Floats:
        """Where one component has a point mass at a value, another's density there adds nothing."""
        logs = np.array([component.logpdf(y, **fields) for component in self._parts])
        ranges = np.array(
            [value_ranges(component._outcomes, observe(y, fields)) for component in self._parts]
        )
        n_masses = np.where(logs > -np.inf, (ranges[:, 0] < ranges[:, 1]).sum(axis=2), 0)
        logs = np.where(n_masses == n_masses.max(axis=0), logs, -np.inf)
        return logsumexp(logs, 0, self._shares[:, None])

    @property
    def _outcomes(self) -> list[Outcome]:
        """For each output, the outcome of the heaviest component that has point masses."""
        ranked = [self._parts[k]._outcomes for k in np.argsort(-self._shares, kind="stable")]
        return [
            next((o for o in each if o._has_point_masses), REAL)
            for each in zip(*ranked, strict=True)
        ]

    def _quantiles(self, levels: Floats) -> Floats:
        own = np.array([component._quantiles(levels) for component in self._parts])
        return np.array([self._quantile(level, own[:, k]) for k, level in enumerate(levels)])

    def _quantile(self, level: float, own: Floats) -> Floats:
        """Solve between the components' `own` quantiles, by secants since densities are unknown."""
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
        return self._on_jumps(found.reshape(low.shape), level)

    def _on_jumps(self, found: Floats, level: float) -> Floats:
        """Snap to a point mass whose jump in the cdf spans `level`. The search only gets close."""
        if not any(outcome._has_point_masses for outcome in self._outcomes):
            return found
        for outcomes in dict.fromkeys(tuple(component._outcomes) for component in self._parts):
            near = np.column_stack(list(map(Outcome._nearest, outcomes, found.T)))
            pits = [Pit.of(component, Observed.exactly(near)) for component in self._parts]
            under, through = (self._average(ends) for ends in zip(*pits, strict=True))
            found = np.where((under < level) & (level <= through), near, found)
        return found

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        counts = zip(self._parts, rng.multinomial(n, self._shares), strict=True)
        return rng.permutation(
            np.vstack([component._sample(k, rng) for component, k in counts if k])
        )
