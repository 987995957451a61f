"""The models of counts: over an exposure, with a log link; or out of trials, with a logit link."""

from dataclasses import replace

import numpy as np
from scipy import special

from bnnmc.data.dataset import Dataset
from bnnmc.families.curve import Curve
from bnnmc.families.distributions.binomial import BetaBinomial
from bnnmc.families.distributions.counts import NegativeBinomial
from bnnmc.families.outcome import NAMED
from bnnmc.families.regression import Regression
from bnnmc.families.transformation import Transformation
from bnnmc.model.known import Exposure, Trials
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.plan import Reasons
from bnnmc.planning.request import Problem, Settings

COUNT = NAMED["count"]
# Added to a target's total, so that one without any event has a rate.
HALF_AN_EVENT = 0.5


def count_term(problem: Problem, distinct: Dataset, settings: Settings) -> Exposure | Trials:
    """Centred on each target's overall rate, so that the network gives a row's relative one."""
    roles = settings.roles
    column = roles.trials if roles.exposure is None else roles.exposure
    assert column is not None
    kind = Trials if roles.exposure is None else Exposure
    kind(column, ()).check_rows(problem.columns, problem.rows)
    weights = distinct.weights[:, None] * ~np.isnan(distinct.y)
    events, sizes = np.nansum(weights * distinct.y, axis=0), distinct.X[:, column] @ weights
    if kind is Exposure:
        return Exposure(column, tuple(np.log((events + HALF_AN_EVENT) / sizes).tolist()))
    return Trials(column, tuple(special.logit((events + HALF_AN_EVENT) / (sizes + 1)).tolist()))


def count_family(
    given: Dataset, real: Regression, settings: Settings, defaults: Defaults, reasons: Reasons
) -> Regression:
    """In place of the family that would take the targets as `real` numbers."""
    has_trials = settings.roles.trials is not None
    name, noise = ("trials", "binomial") if has_trials else ("exposure", "Poisson's")
    if settings.noise is not None or any(each not in (None, COUNT) for each in settings.outcomes):
        raise ValueError(f"{name} makes the target a count: leave noise and outcome as 'auto'")
    distribution = NegativeBinomial(real.n_targets, defaults.noise.dispersion_scale)
    if has_trials:
        distribution = BetaBinomial(real.n_targets, defaults.noise.dispersion_scale / 2)
    rounding = [Transformation(COUNT, Curve.straight(0.0, 1.0))] * real.n_targets
    targets = replace(real.targets, center=np.zeros(real.n_targets))
    (family := Regression(distribution, rounding, targets)).check_takes(given.fields)
    reasons["outcome"] = f"{name} is for counts"
    link = "logit of the chance" if has_trials else "log of the mean"
    reasons["transformation"] = f"the network gives the {link}, and not the count"
    reasons["noise"] = f"{noise}, with a dispersion that fades if it is not needed"
    return family
