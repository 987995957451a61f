"""Fits the targets' transformations and noise together, by a pilot run."""

from dataclasses import dataclass, replace

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.scaling import Scaling
from bnnmc.families.distributions.distribution import Distribution
from bnnmc.families.regression import Regression
from bnnmc.families.transformation import Transformation
from bnnmc.model.effects.process import Process
from bnnmc.planning.curves import Shape
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.noise import NoiseChoice
from bnnmc.planning.pilot import Pilot
from bnnmc.planning.pilot_fit import PilotFit
from bnnmc.planning.plan import Reasons
from bnnmc.planning.transformations import TransformationChoice
from bnnmc.planning.values import Values

NEARLY_LINEAR = 0.2  # the share of the latent sd that a linear model then leaves
LARGEST_LEVERAGE = 0.85
# A run favours its own transformation, so one that moves a power this far is made again.
LARGE_MOVE, MOST_ROUNDS = 0.2, 3


@dataclass(frozen=True)
class FamilyChoice:
    targets: Scaling
    choices: list[TransformationChoice]
    noises: NoiseChoice
    pilot: Pilot
    defaults: Defaults
    reasons: Reasons

    def settled(self) -> Regression:
        """Where nothing is left for a pilot run to decide."""
        transformations = [each.transformation(Shape()) for each in self.choices]
        return self._family(self.noises.as_stated(transformations), transformations)

    def piloted(self) -> Regression:
        firsts = list(map(self._first, range(len(self.choices))))
        pairs = zip(self.choices, firsts, strict=True)
        choices = [replace(each, unexplained=left) for each, (_, left) in pairs]
        return replace(self, choices=choices)._refined([shape for shape, _ in firsts])

    def _refined(self, curves: list[Shape], n_rounds: int = MOST_ROUNDS) -> Regression:
        fit, own = self.pilot.run(tried := self._gaussian(curves)), self.defaults
        if self._may_drop_point_masses and fit.correlation > own.noise.strong_correlation:
            self.reasons["outcome"] = "steps and point masses would lose the targets' correlation"
            return replace(self, choices=[c.without_point_masses() for c in self.choices]).piloted()
        # Residuals that are mostly misfit say nothing of the scale on which noise is even.
        earlier, curves = (
            curves,
            [
                curve
                if fit.relative_spreads[k] < own.pilot.misfit
                else self._best(k, tried, fit) or curve
                for k, curve in enumerate(curves)
            ],
        )
        moves = np.subtract([each.powers for each in curves], [each.powers for each in earlier])
        if n_rounds > 1 and np.abs(moves).max() > LARGE_MOVE:
            return self._refined(curves, n_rounds - 1)
        curves, fit = self._straightened(curves, tried, fit)
        if not all(each.is_settled for each in self.choices):
            self.reasons["transformation"] = "its posterior median, given a pilot run's predictions"
        found = list(map(TransformationChoice.transformation, self.choices, curves))
        return self._family(self.noises.chosen(found, fit), found)

    def _straightened(
        self, curves: list[Shape], tried: Regression, fit: PilotFit
    ) -> tuple[list[Shape], PilotFit]:
        """With hardly any noise, a curve that makes the function harder gives way to a line."""
        own, is_misfit = self.defaults.pilot, fit.relative_spreads < self.defaults.pilot.misfit
        others = [Shape() if m else curve for curve, m in zip(curves, is_misfit, strict=True)]
        if others == curves:
            return curves, fit
        other = self.pilot.run(straight := self._gaussian(others))
        gain = (other.log_likelihood(straight) - fit.log_likelihood(tried)) / fit.rows.weights.sum()
        # The closer both follow their own rows, the less a gain shows. Short of a clear one, a
        # curve stands if it makes the function nearly linear.
        leverage = min(fit.leverages(len(fit.rows)).max(), LARGEST_LEVERAGE)
        margin = own.clear_gain * leverage / (1 - leverage)
        left = np.array([each.unexplained for each in self.choices])[is_misfit].max()
        is_better = gain > (margin if left <= NEARLY_LINEAR else -margin)
        return (others, other) if is_better else (curves, fit)

    @property
    def _may_drop_point_masses(self) -> bool:
        """Whether nothing else keeps the targets' noises from being correlated."""
        stated = [each.is_stated for each in self.choices if each.likely._has_point_masses]
        return self.noises.may_be_correlated and bool(stated) and not any(stated)

    def _gaussian(self, curves: list[Shape]) -> Regression:
        found = list(map(TransformationChoice.transformation, self.choices, curves))
        return self._family(self.noises.gaussian(found), found)

    def _first(self, k: int) -> tuple[Shape, float]:
        model, some = self.pilot.model, slice(self.defaults.pilot.most_rows)
        rows = model.distinct.take(some)
        inputs = model.rows.X[some][~np.isnan(rows.y[:, k])]
        shape, left = self.choices[k].first(Values.of(rows, k), inputs)
        return shape, 0.0 if model.terms_of(Process) else left  # a series may well go on rising

    def _best(self, k: int, tried: Regression, fit: PilotFit) -> Shape | None:
        """None if the pilot run's rows all lack this target."""
        values, fitted = fit.of_target(k)
        return (
            self.choices[k].best(tried.transformations[k], values, fitted)
            if len(values.y)
            else None
        )

    def _family(
        self, distribution: Distribution, transformations: list[Transformation]
    ) -> Regression:
        """Means near a lower bound are measured from it, or they would lose their digits."""
        lowers = [None if each.keeps_means else each.outcome.lower for each in transformations]
        pairs = zip(lowers, self.targets.center, strict=True)
        center: Floats = np.array([own if lower is None else lower for lower, own in pairs])
        return Regression(distribution, transformations, replace(self.targets, center=center))
