"""Chooses a family from the settings and the training rows."""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy import special

from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Kind
from bnnmc.data.scaling import Scaling
from bnnmc.families.categorical import Categorical
from bnnmc.families.distributions.covariance import CovariancePrior
from bnnmc.families.distributions.location_scale import LocationScale
from bnnmc.families.noise import GaussianNoise, MixtureNoise, Noise, NoNoise
from bnnmc.families.ordinal import Ordinal
from bnnmc.families.outcome import REAL, Outcome
from bnnmc.families.regression import MAX_TARGETS, Regression
from bnnmc.families.standard import NORMAL
from bnnmc.families.tails import Tails
from bnnmc.model.effects.process import Process
from bnnmc.model.model import Model
from bnnmc.model.priors import Prior
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.identities import bound_by_identity, with_identities
from bnnmc.planning.noise import NoiseChoice
from bnnmc.planning.outcomes import read_outcome
from bnnmc.planning.pilot import Pilot
from bnnmc.planning.piloted_family import FamilyChoice
from bnnmc.planning.plan import STATED, Reasons
from bnnmc.planning.request import Problem, Settings
from bnnmc.planning.transformations import TransformationChoice
from bnnmc.planning.values import Values

IDENTITY = "the targets obey a linear identity, which anything else would break"
WIDEST_TAIL = 1.0  # under a curve: the sd of the latent values themselves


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
    jeffreys = prior._noise_terms()
    covariance = CovariancePrior(n, floor, defaults.noise.variance_prior, jeffreys)
    if isinstance(noise, NoNoise):
        covariance = replace(covariance, gamma=(0.5, 0.5 / defaults.noise.exact_sd**2))
    if rows.has(Kind.INTERVAL) or rows.has(Kind.TRUNCATION):
        covariance = replace(covariance, is_correlated=False)
    distribution = (noise or GaussianNoise())._distribution(covariance, targets.scale)
    (family := Regression.linear(distribution, targets)).check_takes(rows.fields)
    return family


def class_family(problem: Problem, rows: Dataset, defaults: Defaults) -> Categorical:
    if len(problem.ranks) < 3:
        return Categorical(problem.n_classes)
    ranks = np.take(problem.ranks, rows.y[:, 0].astype(np.intp))
    counts = np.bincount(ranks, rows.weights, problem.n_classes) + 0.5
    cutpoints, sd = special.logit(counts.cumsum()[:-1] / counts.sum()), defaults.noise.cutpoint_sd
    return Ordinal(problem.n_classes, ranks=problem.ranks, cutpoints=cutpoints, prior_sd=sd)


def choose_family(
    model: Model, settings: Settings, pilot: Pilot, defaults: Defaults, reasons: Reasons
) -> Regression:
    """`model` has the `first_family`."""
    first, rows, noise = cast(Regression, model.family), model.distinct, settings.noise
    stated, why_plain = settings.outcomes, settings.why_plain or _why_own_units(settings)
    reasons["outcome"] = STATED if all(stated) else why_plain or "read from the target's values"
    reasons["noise"] = STATED if noise else why_plain or ""
    reasons["transformation"] = "a curve needs a bound"
    if why_plain:
        stated, noise = [each or REAL for each in stated], noise or GaussianNoise()
    elif (is_bound := bound_by_identity(rows) & [each is None for each in stated]).any():
        stated = [REAL if own else each for own, each in zip(is_bound, stated, strict=True)]
        reasons["outcome"] = reasons["transformation"] = IDENTITY
        if noise is None:
            noise, reasons["noise"] = GaussianNoise(), IDENTITY
    start = cast(LocationScale, first.distribution)
    has_errors = rows.has(Kind.ERROR) and (start.standard != NORMAL or bool(settings.why_plain))
    may_curve = not has_errors and start.covariance.known_sd is None
    if not may_curve:
        reasons["transformation"] = "the errors are known in the target's own units"
    may_vary = not (settings.shapes_response or model.layout.is_monotone)
    is_real = all(each == REAL for each in stated)
    # Under late entry, the network could move a component below the entries, where no row sees it.
    is_constant = noise is None and (model.has_idle_network or rows.has(Kind.TRUNCATION))
    noises = NoiseChoice(
        start, noise, rows, may_vary and not is_constant, is_real, defaults, reasons
    )
    if why_plain and is_real and not noises.needs_pilot_for_size:
        return first
    choices = [
        _transformation_choice(model, k, outcome, may_curve, settings.standardize, defaults)
        for k, outcome in enumerate(stated)
    ]
    choice = FamilyChoice(first.targets, choices, noises, pilot, defaults, reasons)
    # Pilot runs also inform the moves, whether or not the noise was stated.
    is_known = all(each.is_settled for each in choices) and not noises.needs_pilot_for_size
    family = choice.settled() if is_known and why_plain else choice.piloted()
    if why_plain:
        return family
    # A small Gaussian stands mostly for misfit, which has heavy tails.
    is_misfit = pilot.may_be_precise and isinstance(family.distribution, LocationScale)
    least = defaults.noise.least_tail * (is_misfit or family.n_outputs > family.n_targets)
    is_curved = any(any(each.powers) for each in family.transformations)
    tails = Tails(least, defaults.noise.largest_tail, WIDEST_TAIL if is_curved else np.inf)
    # The allowance for missed functions is not truncated.
    family = replace(family, tails=Tails(0, 0, np.inf) if rows.has(Kind.TRUNCATION) else tails)
    # A projection onto the identities could take weights past the bounds that shape the response.
    return with_identities(family, rows) if may_vary else family


def _why_own_units(settings: Settings) -> str | None:
    """Why "auto" must leave the targets in their own units, if it must."""
    if settings.noise in (None, GaussianNoise(), NoNoise()) or isinstance(
        settings.noise, MixtureNoise
    ):
        return None
    return "the stated noise is in the target's own units"


def _transformation_choice(
    model: Model,
    k: int,
    stated: Outcome | None,
    may_curve: bool,
    standardize: bool,
    defaults: Defaults,
) -> TransformationChoice:
    values = shown = Values.of(model.distinct, k)
    if (fences := model.weighting.fences) is not None:
        # Slips that were drawn in to one value show no floor or cap there.
        observed, (low, high) = values.observed, fences[:, k]
        lower = np.where(observed.y == low, -np.inf, observed.lower)
        upper = np.where(observed.y == high, np.inf, observed.upper)
        shown = replace(values, observed=replace(observed, lower=lower, upper=upper))
    certain, likely = read_outcome(shown, defaults.outcomes) if stated is None else (stated,) * 2
    if stated is None and model.terms_of(Process):
        certain, likely = (_open_above(each, values) for each in (certain, likely))
    # A value that is censored at or beyond a bound says nothing.
    is_inside = replace(likely, step=None, ratio=None)._holds(values.y) | likely._holds(values.y)
    if not is_inside.any():
        raise ValueError(f"y, column {k}: every value is censored at a bound, and so says nothing")
    options = stated is not None, may_curve, standardize, defaults
    return TransformationChoice(values.take(is_inside), certain, likely, *options)


def _open_above(outcome: Outcome, values: Values) -> Outcome:
    """A series that has nearly reached 100 may be an index on its way up, and no percentage."""
    if outcome.upper != 100 or outcome.step or values.y.max() == 100:
        return outcome
    return replace(outcome, upper=None, inclusive=outcome.inclusive or outcome.lower is None)
