"""One target's transformation: the posterior median of its Box-Cox powers, given a pilot run.

The prior has a spike at the straight line. The median is then exactly straight where the evidence
is weak, and leaves it continuously as the evidence grows (Johnstone and Silverman 2004).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.data.scaling import Scaling
from bnnmc.families.curve import Curve
from bnnmc.families.outcome import NAMED, REAL, Outcome
from bnnmc.families.transformation import Transformation, middles
from bnnmc.planning.curves import Shape, whole_curve
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.logistic_fit import LogisticFit, logistic_fit
from bnnmc.planning.quick_fits import Ridge, one_thread
from bnnmc.planning.values import Values

# The posterior is on a grid, so that the rounding error of other units changes no estimate. Only
# some powers are scored, and the polynomial through those gives the log-likelihood of the rest.
POWERS, SCORED = np.linspace(0, 1, 21).round(2), np.linspace(0, 1, 4)
INTERPOLATION = np.vander(POWERS, len(SCORED)) @ np.linalg.inv(np.vander(SCORED))
OFFSETS = 0.0, 0.1, 0.6
LOGISTIC_SD = np.pi / 3**0.5


@dataclass(frozen=True)
class TransformationChoice:
    values: Values
    certain: Outcome
    likely: Outcome  # with the bounds that hold only if the curve bends towards them
    is_stated: bool
    may_curve: bool  # not if the noise is known in the target's own units
    standardize: bool
    defaults: Defaults
    unexplained: float = 0.5  # the share of the latent sd that a linear model leaves

    @cached_property
    def _straight_chances(self) -> Floats:
        """The prior chance that the curve does not bend towards the lower, and the upper, bound.

        One that is distant or doubtful seldom bends it.
        """
        found, own = np.ones(2), self.defaults.transformations
        for side, bound in enumerate(self.likely._bounds):
            distances = np.abs(self.values.y - bound)
            if self.may_curve and np.isfinite(bound) and np.ptp(distances):
                found[side] = max(distances.min() / distances.max(), own.least_straight)
                found[side] += (1 - found[side]) / 2 * (bound != self.certain._bounds[side])
                found[side] *= own.against_logarithm if self._is_multiplicative and not side else 1
        return found

    @cached_property
    def _logarithms(self) -> dict[Shape, float]:
        """With the prior probability of each one's sides and offset, whatever the power."""
        straight, found = self._straight_chances, {}
        for powers, offset in product([(1.0, 0.0), (0.0, 1.0), (1.0, 1.0)], OFFSETS):
            if chance := np.where(powers, 1 - straight, straight).prod() / len(OFFSETS):
                found[Shape(powers, offset)] = chance
        return found

    @property
    def _is_multiplicative(self) -> bool:
        """Lifetimes, concentrations and dilutions are, and censoring hides the evidence for it."""
        observed, outcome = self.values.observed, self.likely
        is_censored = (observed.is_interval & ~observed.is_bracketed).any()
        return bool(outcome.ratio or (is_censored and outcome.lower == 0))

    @property
    def is_settled(self) -> bool:
        return not self._logarithms

    def transformation(self, shape: Shape) -> Transformation:
        """With latent values of about mean 0 and sd 1, those that censoring hides included."""
        found, values = self._unscaled(shape), self.values
        ends = np.column_stack(found.ranges(values.observed.trimmed, np.inf))
        scaling = Scaling.of(middles(ends)[:, None], values.weights, self.standardize)
        found = replace(found, curve=found.curve.rescaled(scaling.center[0], scaling.scale[0]))
        is_open = np.isinf(ends).any(axis=1)
        if not (self.standardize and is_open.any() and np.ptp(middles(ends)) and not is_open.all()):
            return found
        fit = logistic_fit(found, values, np.ones((len(ends), 1)))
        # A few values say little of a spread, so one more is taken to show that of all the ends.
        share = 1 / (1 + values.weights[~is_open].sum())
        center, sd = (1 - share) * fit.coefficients[0], (LOGISTIC_SD * fit.scale) ** (1 - share)
        return replace(found, curve=found.curve.rescaled(center, sd))

    def _unscaled(self, shape: Shape) -> Transformation:
        outcome = self._outcome(shape)
        if not self.may_curve:
            outcome = replace(outcome, inclusive=outcome.ratio is None)
            return Transformation(outcome, Curve.straight(0.0, 1.0))
        # A curve that goes on beyond the data serves a trend. Where there is little but noise, it
        # ends short of the furthest value, or the noise's far tail would swell the mean.
        own = self.defaults.transformations
        is_open = self.values.observed.is_interval.any()
        reach = own.censored_reach if is_open else own.reach ** (1 - 2 * self.unexplained)
        curve = whole_curve(shape._replace(reach=reach), outcome, self.values, own)
        return Transformation(outcome, curve, shape.powers, is_soft=not self.is_stated)

    def without_point_masses(self) -> "TransformationChoice":
        """As a continuous target that lies on no bound."""
        is_positive = self.values.y.min() > 0 and self.likely.lower is not None
        certain, likely = (
            (NAMED["positive"] if is_positive else REAL) if each._has_point_masses else each
            for each in (self.certain, self.likely)
        )
        return replace(self, certain=certain, likely=likely)

    def first(self, values: Values, inputs: Floats) -> tuple[Shape, float]:
        """Box and Cox's own choice, under which a linear model predicts best; and what that leaves
        `unexplained`.
        """
        if self.is_settled or len(values.y) == 0:
            return Shape(), 0.0

        def fit(own: Transformation) -> LogisticFit:
            latent = middles(np.column_stack(own.ranges(values.observed.trimmed)))
            basis = np.column_stack([np.ones(len(latent)), ridge.left_out(latent)])
            return logistic_fit(own, self._comparable(values), basis)

        with one_thread():
            ridge = Ridge.of(inputs)
            shape = self._estimate(lambda own: fit(own).log_likelihood)
            left = LOGISTIC_SD * fit(self.transformation(shape)).scale
        return shape, min(round(float(left), 1), 1.0)

    def best(self, tried: Transformation, values: Values, fitted: Floats) -> Shape:
        """Each candidate is regressed on a pilot run's (draw, row) means, on both scales."""
        # One draw's residuals are as large as the noise; the mean's would be too small.
        twice, latent = values.take(np.tile(np.arange(len(values.y)), 2)), fitted[[0, -1]].ravel()
        twice = self._comparable(replace(twice, weights=twice.weights / 2))
        inside = np.clip(tried.curve.values(latent), self.values.y.min(), self.values.y.max())

        def score(own: Transformation) -> float:
            basis = np.column_stack([np.ones(len(latent)), latent, own.curve.latent(inside)])
            return logistic_fit(own, twice, basis).log_likelihood

        return self._estimate(score)

    def _comparable(self, values: Values) -> Values:
        """A value on a doubtful bound has a density under some shapes, and a mass under others."""
        doubtful = np.setdiff1d(self.likely._bounds, self.certain._bounds)
        weights = values.weights * ~np.isin(values.y, doubtful)
        return replace(values, weights=weights) if weights.any() else values

    @cached_property
    def _candidates(self) -> list[Transformation]:
        """Straight, then the `SCORED` powers of each logarithm.

        They are roughly standardised, which is all that a score needs.
        """
        found = []
        shapes = [
            Shape((power * lower, power * upper), offset)
            for ((lower, upper), offset, _), power in product(self._logarithms, SCORED[1:].tolist())
        ]
        for own in map(self._unscaled, [Shape(), *shapes]):
            ends = np.column_stack(own.ranges(self.values.observed.trimmed, np.inf))
            low, high = middles(ends).min(), middles(ends).max()
            curve = own.curve.rescaled(low / 2 + high / 2, high / 2 - low / 2 or abs(high) or 1)
            found.append(replace(own, curve=curve))
        return found

    def _estimate(self, log_likelihood: Callable[[Transformation], float]) -> Shape:
        if self.is_settled:
            return Shape()
        straight, *curved = map(log_likelihood, self._candidates)
        scored = np.insert(np.reshape(curved, (len(self._logarithms), -1)) - straight, 0, 0, axis=1)
        others = self.defaults.transformations.against_logarithm if self._is_multiplicative else 1
        of_powers = np.where(POWERS[1:] == 1, 1, others)
        prior = np.outer(list(self._logarithms.values()), of_powers / of_powers.sum())
        scores = np.einsum("ls,ps->lp", scored, INTERPOLATION[1:]) + np.log(prior)
        chances = special.softmax(np.append(scores, np.log(self._straight_chances.prod())))
        sides, offsets, _ = (np.array(each) for each in zip(*self._logarithms, strict=True))
        # For each side and power, the probability of that power or a greater one.
        above = np.einsum("ls,lp->sp", sides, chances[:-1].reshape(scores.shape))[:, ::-1].cumsum(1)
        lower, upper = POWERS[(above > 0.5).sum(axis=1)].tolist()
        root = special.softmax(scores).sum(axis=1) @ np.sqrt(offsets)
        return Shape((lower, upper), round(float(root), 1) ** 2) if lower or upper else Shape()

    def _outcome(self, shape: Shape) -> Outcome:
        pairs = zip(shape.powers, self.likely._bounds, self.certain._bounds, strict=True)
        lower, upper = (likely if power else certain for power, likely, certain in pairs)
        if (lower, upper) == self.likely._bounds:
            return self.likely
        outcome, is_reached = Outcome(lower, upper), np.isin([lower, upper], self.values.y).any()
        return replace(outcome, inclusive=outcome == REAL or bool(is_reached))
