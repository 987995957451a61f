"""What a short fit shows of the targets."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows
from bnnmc.families.bends import Values
from bnnmc.families.linked import Linked
from bnnmc.families.parts import Parts
from bnnmc.families.residuals import expected_residuals, plainness, strongest_correlation

# Residuals pass for a constant normal's unless a test of them has a p-value under this.
SIGNIFICANCE = 0.01
# Fewer held-out rows than this say less of a warp than the fitted rows do.
ENOUGH_HELD_OUT = 300


@dataclass(frozen=True)
class Trial:
    """A short fit with Gaussian noise. Its arrays are on the latent scale."""

    rows: Rows  # in the user's units
    ends: Floats  # (row, target, 2)
    means: Floats  # (draw, target, row)
    sds: Floats  # (draw, target, 1)
    held_out: "Trial | None" = None  # the same draws, at rows that were not fitted

    @property
    def fairest(self) -> "Trial":
        """Fitted rows flatter the warp that they were fitted under."""
        held = self.held_out
        return held if held is not None and len(held.rows) >= ENOUGH_HELD_OUT else self

    @property
    def held_out_error(self) -> float:
        """The mean distance of the held-out latents from their predictions."""
        held = self.held_out or self
        errors = np.nan_to_num(np.abs((held.residuals * held.sds).mean(axis=0)))
        return float(np.average(errors.sum(axis=0), weights=held.rows.weights))

    @property
    def spreads(self) -> Floats:
        return np.sqrt((self.sds**2).mean(axis=(0, 2)))

    @property
    def residuals(self) -> Floats:
        """(draw, target, row), in sds."""
        return expected_residuals(self.ends.swapaxes(0, 1), self.means, self.sds)

    @property
    def correlation(self) -> float:
        return strongest_correlation(self.residuals, self.rows.weights)

    def log_likelihood(self, family: Linked) -> float:
        """Of its rows in the user's units, averaged over the draws. `family` is the one tried."""
        total = family.log_jacobians(self.rows)
        for k, (start, end) in enumerate(self.ends.transpose(1, 2, 0)):
            parts = Parts(self.means[:, [k]], self.sds[:, [k]], np.ones((1, 1, 1)))
            total = total + parts.log_densities(start, end).mean(axis=0)
        return float((self.rows.weights * total).sum())

    def of_target(self, k: int) -> tuple[Values, Floats]:
        """Its values, and the (draw, row) means for those."""
        known = ~np.isnan(self.rows.y[:, k])
        return Values.of(*self.rows.target(k), self.rows.weights), self.means[:, k, known]

    def is_plain(self) -> bool:
        """Whether every target's residuals pass for those of one normal."""
        rows, residuals = self.rows, self.residuals
        return all(
            plainness(
                residuals[:, k, known],
                rows.weights[known],
                self.means[:, k, known].mean(axis=0),
                rows.X[known],
            )
            >= SIGNIFICANCE / rows.y.shape[1]
            for k, known in enumerate(~np.isnan(rows.y.T))
            if known.sum() > 2
        )

    def leverages(self, n_rows: int) -> Floats:
        """For each target, the function's variance over the noise's, in a fit to this many rows."""
        weights = self.rows.weights
        variances = np.average(self.means.var(axis=0, ddof=1), 1, weights)
        # Outliers swell both, and a mixture is there to undo that.
        sizes = np.abs(self.residuals[-1])
        shares = np.where(np.isnan(sizes), np.finfo(float).tiny, weights)
        medians = np.quantile(np.nan_to_num(sizes), 0.5, 1, weights=shares, method="inverted_cdf")
        typical = np.minimum(1, medians / special.ndtri(0.75))
        return variances * (typical / self.spreads) ** 2 * np.sqrt(len(weights) / n_rows)
