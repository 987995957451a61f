"""Chooses one target's transformation: its curve, and which of its likely bounds hold."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.data.scaling import Scaling
from bnnmc.families.curve import Curve
from bnnmc.families.outcome import NAMED, REAL, Outcome
from bnnmc.families.transformation import Transformation, middles
from bnnmc.planning.curves import Candidate, candidates, whole_curve
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.residuals import fit_score
from bnnmc.planning.values import Values


@dataclass(frozen=True)
class TransformationChoice:
    values: Values
    certain: Outcome
    likely: Outcome  # with the bounds that the values only suggest
    is_stated: bool
    may_curve: bool  # not if anything is known in the target's own units
    standardize: bool
    defaults: Defaults

    @cached_property
    def candidates(self) -> list[Candidate]:
        if not self.may_curve:
            return [Candidate()]
        return list(candidates(self.likely, self.values, self.defaults.transformations))

    @property
    def is_settled(self) -> bool:
        return len(self.candidates) == 1 and self.certain == self.likely

    def transformation(
        self, candidate: Candidate, held: tuple[bool, bool] = (False, False)
    ) -> Transformation:
        """With standardised latent values. A likely bound is kept if it is `held`, or if the
        candidate is a logarithm from it.
        """
        outcome, values = self._outcome(np.logical_or(candidate.sides, held).tolist()), self.values
        curve = whole_curve(candidate, outcome, values, self.defaults.transformations)
        if not self.may_curve:
            outcome, curve = replace(outcome, inclusive=True), Curve.straight(0.0, 1.0)
        ends = Transformation(outcome, curve).ranges(values.observed.trimmed, np.inf)
        scaling = Scaling.of(
            middles(np.column_stack(ends))[:, None], values.weights, self.standardize
        )
        curve = curve.rescaled(scaling.center[0], scaling.scale[0])
        return Transformation(outcome, curve, any(candidate.sides))

    def without_point_masses(self) -> "TransformationChoice":
        """As a continuous target that lies on no bound."""
        is_positive = self.values.y.min() > 0 and self.likely.lower is not None
        certain, likely = (
            (NAMED["positive"] if is_positive else REAL) if each._has_point_masses else each
            for each in (self.certain, self.likely)
        )
        return replace(self, certain=certain, likely=likely)

    def first(self) -> Candidate:
        """For the first pilot run, from the values' own distribution."""
        if len(self.candidates) == 1:
            return Candidate()
        defaults = self.defaults.transformations
        some = self.values.take(slice(defaults.first_rows))
        basis, cost = (
            np.ones((len(some.y), 1)),
            defaults.cost + defaults.first_gain * some.weights.sum(),
        )
        # A knee would fit the bulk of any values, and then be borne out by its own pilot run.
        return max(
            (each for each in self.candidates if not each.has_knee),
            key=lambda c: fit_score(self.transformation(c), some, basis) - cost * any(c.sides),
        )

    def best(self, tried: Transformation, values: Values, fitted: Floats) -> Candidate:
        """Each candidate is regressed on a pilot run's (draw, row) means, on both scales."""
        if len(self.candidates) == 1:
            return Candidate()
        defaults = self.defaults.transformations
        cost = defaults.cost + defaults.cost_a_row * values.weights.sum()
        # One draw's residuals are as large as the noise; the mean's would be too small.
        twice, latent = values.take(np.tile(np.arange(len(values.y)), 2)), fitted[[0, -1]].ravel()
        twice = replace(twice, weights=twice.weights / 2)
        inside = np.clip(tried.curve.values(latent), self.values.y.min(), self.values.y.max())

        def score(candidate: Candidate) -> float:
            own = self.transformation(candidate)
            basis = np.column_stack([np.ones(len(latent)), latent, own.curve.latent(inside)])
            return fit_score(own, twice, basis) - cost * sum(candidate.sides)

        return max(self.candidates, key=score)

    def held_bounds(
        self, tried: Transformation, weights: Floats, fitted: Floats, sds: Floats
    ) -> tuple[bool, bool]:
        """Whether each likely bound is seen to stop rows that would otherwise pass it."""
        lower, upper = tried.curve.latent(np.array(self.likely._bounds))
        below, above = (
            (special.ndtr(gap / sds).mean(axis=0) * weights).sum()
            >= self.defaults.outcomes.rows_beyond
            for gap in (lower - fitted, fitted - upper)
        )
        return below, above

    def _outcome(self, held: list[bool]) -> Outcome:
        pairs = zip(held, self.likely._bounds, self.certain._bounds, strict=True)
        lower, upper = (likely if holds else certain for holds, likely, certain in pairs)
        if (lower, upper) == self.likely._bounds:
            return self.likely
        outcome, is_reached = Outcome(lower, upper), np.isin([lower, upper], self.values.y).any()
        return replace(outcome, inclusive=outcome == REAL or bool(is_reached))
