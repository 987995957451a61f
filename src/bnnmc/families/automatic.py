"""Chooses what the user has left open, from the training rows and short trial fits to them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows
from bnnmc.data.scaling import Scaling
from bnnmc.families.bends import Values
from bnnmc.families.covariance import NOISE_FLOOR, CovariancePrior
from bnnmc.families.latent import LatentMixture
from bnnmc.families.link import Link
from bnnmc.families.link_choice import LinkChoice
from bnnmc.families.linked import Linked
from bnnmc.families.regression import Shape
from bnnmc.families.residuals import plainness, strongest_correlation
from bnnmc.families.warped import WarpedGaussian

# A trial leans towards its own warp, so one that changes the choice is followed by another.
MOST_TRIALS = 3
# Fewer rows cannot show the noise's shape.
FEWEST_FOR_SHAPE = 40
# Below this share of the latent's sd, noise is mostly misfit, and the conjugate sampler is needed.
TINY_NOISE = 0.05
# Residuals pass for a constant normal's unless a test of them has a p-value under this.
SIGNIFICANCE = 0.01
# Several outputs keep Gaussian noise if a correlation is this strong, since a mixture has none.
STRONG_CORRELATION = 0.3
N_PARTS = 2
# Noise that is smaller than the function's own uncertainty hardly shows in a prediction, but lets
# some rows outweigh the rest and stalls the sampler. So no part's sd falls below this many times
# the trial's mean leverage, in spreads, or outside this range.
FLOOR_GAIN, FLOOR_RANGE = 1.5, (0.03, 0.6)


class Trial(NamedTuple):
    rows: Rows  # those that were fitted, in the user's units
    means: Floats  # (draw, target, row), on the latent scale
    sds: Floats  # (draw, target, 1)

    def of_target(self, k: int) -> tuple[Values, Floats]:
        """Its values, and the (draw, row) means for those."""
        known = ~np.isnan(self.rows.y[:, k])
        return Values.of(*self.rows.target(k), self.rows.weights), self.means[:, k, known]


@dataclass(frozen=True)
class FamilyChoice:
    rows: Rows
    targets: Scaling
    noise: CovariancePrior
    choices: list[LinkChoice]
    shape: Shape | None  # None is to be chosen
    may_vary: bool

    def family(self, try_out: Callable[[Linked], Trial]) -> Linked:
        choices = self.choices
        bends = [choice.first_bend() for choice in choices]
        is_gaussian = self.shape == Shape() or (self.shape is None and self._is_small)
        for _ in range(MOST_TRIALS):
            tried = [choice.link(bend) for choice, bend in zip(choices, bends, strict=True)]
            family = self._with(tried)
            if is_gaussian and all(choice.is_settled for choice in choices):
                return family
            trial, earlier, bends, links = try_out(family), bends, [], []
            for k, choice in enumerate(choices):
                values, fitted = trial.of_target(k)
                bends.append(
                    choice.best_bend(tried[k], values, fitted) if len(values.y) else earlier[k]
                )
                held = choice.held_bounds(tried[k], values.weights, fitted, trial.sds[:, k])
                links.append(choice.link(bends[k], held))
            if bends == earlier:
                break
        spreads = np.sqrt((trial.sds**2).mean(axis=(0, 2)))
        shape = self.shape or self._shape(family, trial, spreads, self._has_intervals(links))
        if shape == Shape():
            return self._with(links)
        floors = self._floors(family, trial, spreads)
        return LatentMixture.of(
            self.targets, links, self.shape is None, shape, spreads, None, floors
        )

    def _floors(self, tried: Linked, trial: Trial, spreads: Floats) -> Floats:
        """The least sd of each target's parts."""
        rows, floors = trial.rows, []
        errors = np.abs(tried.standardized(rows).y.T - trial.means[-1])
        variances = np.average(trial.means.var(axis=0, ddof=1), 1, rows.weights)
        leverages = variances / spreads**2 * np.sqrt(len(rows) / len(self.rows))
        for own, spread, leverage in zip(errors, spreads, leverages, strict=True):
            known = ~np.isnan(own)
            typical = spread
            if known.any():
                median = np.quantile(
                    own[known], 0.5, weights=rows.weights[known], method="inverted_cdf"
                )
                typical = min(spread, median / special.ndtri(0.75))
            share = FLOOR_GAIN * leverage * (typical / spread) ** 2
            floors.append(spread * np.clip(share, *FLOOR_RANGE))
        return np.maximum(floors, NOISE_FLOOR)

    @property
    def _is_small(self) -> bool:
        return bool(self.rows.weights.sum() < FEWEST_FOR_SHAPE)

    def _has_intervals(self, links: list[Link]) -> bool:
        return self.rows.censored is not None or any(link.outcome._has_atoms for link in links)

    def _with(self, links: list[Link]) -> Linked:
        """Gaussian noise of one size."""
        shared = self.targets, links, self.shape is None
        if not self._has_intervals(links):
            return WarpedGaussian(*shared, self.noise)
        return LatentMixture.of(*shared, Shape(), np.ones(len(links)), self.noise.known_sd)

    def _shape(self, tried: Linked, trial: Trial, spreads: Floats, has_intervals: bool) -> Shape:
        mixture, rows = Shape(N_PARTS, self.may_vary), trial.rows
        if self._is_small or spreads.min() < TINY_NOISE:
            return Shape()
        # Intervals hide their residuals, and have no conjugate sampler to lose.
        if has_intervals:
            return mixture
        residuals = (tried.standardized(rows).y.T - trial.means) / trial.sds
        if strongest_correlation(residuals, rows.weights) > STRONG_CORRELATION:
            return Shape()
        for k, known in enumerate(~np.isnan(rows.y.T)):
            own, fitted = residuals[:, k, known], trial.means[:, k, known].mean(axis=0)
            if known.sum() > 2 and plainness(
                own, rows.weights[known], fitted, rows.X[known]
            ) < SIGNIFICANCE / len(spreads):
                return mixture
        return Shape()
