"""The result of a pilot run: its residuals, and what they show of the noise."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.families.components import Components
from bnnmc.families.regression import Regression
from bnnmc.planning.defaults import Noise
from bnnmc.planning.residuals import expected_residuals, normality, strongest_correlation
from bnnmc.planning.values import Values

# In sds, the largest residual counts as at least this, plus the second figure over the rows.
USUAL_EXTREME, UNSEEN_EXTREME = 3, 60
# A run may pass through a handful of values by chance. So in latent units, the largest residual is
# also at least this over the number of values that are not censored.
BY_CHANCE = 24


@dataclass(frozen=True)
class PilotFit:
    """Under Gaussian noise. Its arrays are on the latent scale."""

    rows: Dataset  # in the user's units
    ends: Floats  # (row, target, 2)
    means: Floats  # (draw, target, row)
    sds: Floats  # (draw, target, 1)
    rest: "PilotFit | None" = None  # the last draw, at the rows that were not fitted
    # Whether the means are forecasts of one step. A process can pass through every row.
    is_forecast: bool = False
    # For each target, the sd of the errors that repeats share, and that of what the inputs explain
    # beside time and groups.
    shared: Floats | float = 0.0
    signals: Floats | float = 1.0

    @property
    def spreads(self) -> Floats:
        """Each target's noise sd."""
        return np.sqrt((self.sds**2).mean(axis=(0, 2)))

    @property
    def relative_spreads(self) -> Floats:
        """What the network leaves, as a share of what it has to fit."""
        return np.hypot(self.spreads, self.shared) / np.maximum(self.signals, 1e-9)

    @property
    def residuals(self) -> Floats:
        """(draw, target, row), in sds."""
        return expected_residuals(self.ends.swapaxes(0, 1), self.means, self.sds)

    @property
    def largest_residuals(self) -> Floats:
        """Each target's, on the latent scale. A few rows cannot rule out a larger one."""
        fits = [self] if self.rest is None else [self, self.rest]
        sizes = np.hstack([np.abs(np.nan_to_num(each.residuals.mean(axis=0))) for each in fits])
        least = USUAL_EXTREME + UNSEEN_EXTREME / sizes.shape[1]
        n_closed = np.maximum(np.isfinite(self.ends).all(axis=2).sum(axis=0), 1)
        return np.maximum(self.spreads * sizes.max(axis=1, initial=least), BY_CHANCE / n_closed)

    @property
    def correlation(self) -> float:
        return strongest_correlation(self.residuals, self.rows.weights)

    def log_likelihood(self, tried: Regression) -> float:
        """Of its rows, with densities in the targets' sds, averaged over the draws."""
        total = tried.log_jacobians(self.rows)
        for k, (start, end) in enumerate(self.ends.transpose(1, 2, 0)):
            normals = Components(self.means[:, [k]], self.sds[:, [k]])
            total = total + normals.log_densities(start, end).mean(axis=0)
            total += (start == end) * np.log(tried.targets.scale[k])
        return float((self.rows.weights * total).sum())

    def of_target(self, k: int) -> tuple[Values, Floats]:
        """Its values, and the (draw, row) means for those."""
        return Values.of(self.rows, k), self.means[:, k, ~np.isnan(self.rows.y[:, k])]

    def is_normal(self, defaults: Noise) -> bool:
        """Whether every target's residuals pass for those of one normal."""
        rows, residuals = self.rows, self.residuals

        def p_value(k: int, known: np.ndarray) -> float:
            beside = rows.weights[known], self.means[:, k, known].mean(axis=0), rows.X[known]
            return normality(residuals[:, k, known], *beside, defaults.n_bins)

        tested = [(k, known) for k, known in enumerate(~np.isnan(rows.y.T)) if known.sum() > 2]
        return all(p_value(*each) >= defaults.significance / rows.y.shape[1] for each in tested)

    def leverages(self, n_rows: int) -> Floats:
        """For each target, the function's variance over the noise's, in a fit to this many rows."""
        weights = self.rows.weights
        variances = np.average(self.means.var(axis=0, ddof=1), 1, weights)
        # Outliers swell both, and a mixture is there to undo that.
        sizes = np.abs(self.residuals[-1])
        known = np.where(np.isnan(sizes), np.finfo(float).tiny, weights)
        medians = np.quantile(np.nan_to_num(sizes), 0.5, 1, weights=known, method="inverted_cdf")
        typical = np.minimum(1, medians / special.ndtri(0.75))
        return variances * (typical / self.spreads) ** 2 * np.sqrt(len(weights) / n_rows)
