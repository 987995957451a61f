"""Chooses a regression family from the training rows and from pilot runs on them."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Kind
from bnnmc.data.scaling import Scaling
from bnnmc.families.distributions.covariance import CovariancePrior
from bnnmc.families.distributions.distribution import Distribution
from bnnmc.families.distributions.location_scale import LocationScale
from bnnmc.families.noise import GaussianNoise, MixtureNoise, Noise
from bnnmc.families.outcome import REAL, Outcome
from bnnmc.families.regression import MAX_TARGETS, Regression
from bnnmc.families.tails import Tails
from bnnmc.families.transformation import Transformation
from bnnmc.model.model import Model
from bnnmc.model.priors import Prior
from bnnmc.planning.curves import Candidate
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.noise import NoiseChoice
from bnnmc.planning.outcomes import read_outcome
from bnnmc.planning.pilot import Pilot
from bnnmc.planning.pilot_fit import PilotFit
from bnnmc.planning.plan import STATED, Reasons
from bnnmc.planning.request import Settings
from bnnmc.planning.transformations import TransformationChoice
from bnnmc.planning.values import Values


def first_family(
    rows: Dataset, noise: Noise | None, prior: Prior, standardize: bool, defaults: Defaults
) -> Regression:
    """Real targets with the stated noise, or else Gaussian. The choice starts from it."""
    if (unseen := np.isnan(rows.y).all(axis=0)).any():
        raise ValueError(f"y, column {unseen.argmax()}: every value is missing or has no weight")
    if (n := rows.y.shape[1]) > MAX_TARGETS:
        raise ValueError(f"y has {n:,} columns and the limit is {MAX_TARGETS}")
    targets = Scaling.of(rows.observed.middle, rows.weights, standardize)
    floor = defaults.noise.floor
    if not standardize:
        varies = np.nanmax(rows.y, axis=0) > np.nanmin(rows.y, axis=0)
        spread = float(np.min(np.nanstd(rows.y, axis=0), where=varies, initial=1))
        floor *= spread if spread < defaults.noise.small_spread else 1
    jeffreys = prior._noise_terms(defaults.hyperprior)
    covariance = CovariancePrior(n, floor, defaults.noise.variance_prior, jeffreys)
    if rows.has(Kind.INTERVAL) or rows.has(Kind.TRUNCATION):
        covariance = replace(covariance, is_correlated=False)
    distribution = (noise or GaussianNoise())._distribution(covariance, targets.scale)
    (family := Regression.linear(distribution, targets)).check_takes(rows.fields)
    return family


def choose_family(
    model: Model, settings: Settings, pilot: Pilot, defaults: Defaults, reasons: Reasons
) -> Regression:
    """`model` has the `first_family`."""
    first, rows, noise = cast(Regression, model.family), model.distinct, settings.noise
    stated, why_plain = settings.outcomes, settings.why_plain or _why_own_units(rows, settings)
    reasons["outcome"] = STATED if all(stated) else why_plain or "read from the target's values"
    reasons["noise"] = STATED if noise else why_plain or "too few rows can show its shape"
    reasons["transformation"] = "a logarithm needs a bound"
    if why_plain:
        stated, noise = [each or REAL for each in stated], noise or GaussianNoise()
    start = cast(LocationScale, first.distribution)
    may_curve = not rows.has(Kind.ERROR) and start.covariance.known_sd is None
    if not may_curve:
        reasons["transformation"] = "the errors are known in the target's own units"
    may_vary = not (settings.shapes_response or model.layout.is_monotone)
    is_real = all(each == REAL for each in stated)
    noises = NoiseChoice(start, noise, rows, may_vary, is_real, defaults, reasons)
    if why_plain and is_real and not noises.needs_pilot_for_size:
        return first
    choices = [
        _transformation_choice(rows, k, outcome, may_curve, settings.standardize, defaults)
        for k, outcome in enumerate(stated)
    ]
    choice = FamilyChoice(first.targets, choices, noises, pilot, defaults, reasons)
    # Pilot runs also choose the start and the warm-up, whether or not the noise was stated.
    is_known = all(each.is_settled for each in choices) and not noises.needs_pilot_for_size
    family = choice.settled() if is_known and (why_plain or noises.is_small) else choice.piloted()
    if why_plain:
        return family
    least = defaults.noise.least_tail * (family.n_outputs > family.n_targets)
    return replace(family, tails=Tails(least, defaults.noise.largest_tail))


def _why_own_units(rows: Dataset, settings: Settings) -> str | None:
    """Why "auto" must leave the targets in their own units, if it must."""
    if rows.has(Kind.ERROR):
        return "the measurement errors are in the target's own units"
    if settings.noise in (None, GaussianNoise()) or isinstance(settings.noise, MixtureNoise):
        return None
    return "the stated noise is in the target's own units"


def _transformation_choice(
    rows: Dataset,
    k: int,
    stated: Outcome | None,
    may_curve: bool,
    standardize: bool,
    defaults: Defaults,
) -> TransformationChoice:
    values = Values.of(rows, k)
    certain, likely = read_outcome(values, defaults.outcomes) if stated is None else (stated,) * 2
    # A value that is censored at or beyond a bound says nothing.
    is_inside = replace(likely, step=None)._holds(values.y) | likely._holds(values.y)
    if not is_inside.any():
        raise ValueError(f"y, column {k}: every value is censored at a bound, and so says nothing")
    options = stated is not None, may_curve, standardize, defaults
    return TransformationChoice(values.take(is_inside), certain, likely, *options)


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
        transformations = [each.transformation(Candidate()) for each in self.choices]
        return self._family(self.noises.as_stated(transformations), transformations)

    def piloted(self) -> Regression:
        curves, own = [each.first() for each in self.choices], self.defaults
        for _ in range(own.pilot.most_rounds):
            fit, earlier = self.pilot.run(tried := self._gaussian(curves)), curves
            if self._may_drop_point_masses and fit.correlation > own.noise.strong_correlation:
                self.reasons["outcome"] = (
                    "steps and point masses would lose the targets' correlation"
                )
                choices = [each.without_point_masses() for each in self.choices]
                return replace(self, choices=choices).piloted()
            curves = [self._best(k, tried, fit) or curve for k, curve in enumerate(curves)]
            if curves == earlier:
                break
        is_misfit = fit.spreads < own.transformations.misfit
        others = [Candidate() if m else curve for curve, m in zip(curves, is_misfit, strict=True)]
        if others != curves:
            other = self.pilot.run(straight := self._gaussian(others))
            if other.log_likelihood(straight) > fit.log_likelihood(tried):
                curves, tried, fit = others, straight, other
        if any(len(each.candidates) > 1 for each in self.choices):
            self.reasons["transformation"] = "it fitted a pilot run's predictions best"
        found = [self._with_bounds(k, curve, tried, fit) for k, curve in enumerate(curves)]
        return self._family(self.noises.chosen(found, fit), found)

    @property
    def _may_drop_point_masses(self) -> bool:
        """Whether nothing else keeps the targets' noises from being correlated."""
        stated = [each.is_stated for each in self.choices if each.likely._has_point_masses]
        return self.noises.may_be_correlated and bool(stated) and not any(stated)

    def _gaussian(self, curves: list[Candidate]) -> Regression:
        found = list(map(TransformationChoice.transformation, self.choices, curves))
        return self._family(self.noises.gaussian(found), found)

    def _best(self, k: int, tried: Regression, fit: PilotFit) -> Candidate | None:
        """None if the pilot run's rows all lack this target."""
        # Fitted rows flatter the transformation that they were fitted under.
        if fit.held_out and len(fit.held_out.rows) >= self.defaults.pilot.enough_held_out:
            fit = fit.held_out
        values, fitted = fit.of_target(k)
        return (
            self.choices[k].best(tried.transformations[k], values, fitted)
            if len(values.y)
            else None
        )

    def _with_bounds(
        self, k: int, curve: Candidate, tried: Regression, fit: PilotFit
    ) -> Transformation:
        choice, (values, fitted) = self.choices[k], fit.of_target(k)
        held = choice.held_bounds(tried.transformations[k], values.weights, fitted, fit.sds[:, k])
        return choice.transformation(curve, held)

    def _family(
        self, distribution: Distribution, transformations: list[Transformation]
    ) -> Regression:
        """Means near a lower bound are measured from it, or they would lose their digits."""
        lowers = [None if each.keeps_means else each.outcome.lower for each in transformations]
        pairs = zip(lowers, self.targets.center, strict=True)
        center: Floats = np.array([own if lower is None else lower for lower, own in pairs])
        return Regression(distribution, transformations, replace(self.targets, center=center))
