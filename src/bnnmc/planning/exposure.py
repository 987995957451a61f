"""The model of counts whose mean is proportional to an exposure: a log link, and an offset."""

from dataclasses import replace

import numpy as np

from bnnmc.data.checks import refuse_cells
from bnnmc.data.dataset import Dataset
from bnnmc.families.curve import Curve
from bnnmc.families.distributions.counts import NegativeBinomial
from bnnmc.families.outcome import NAMED
from bnnmc.families.regression import Regression
from bnnmc.families.transformation import Transformation
from bnnmc.model.terms import Exposure
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.plan import Reasons
from bnnmc.planning.request import Problem, Settings

COUNT = NAMED["count"]
# Added to a target's total, so that one without any event has a rate.
HALF_AN_EVENT = 0.5


def exposure_term(problem: Problem, column: int, distinct: Dataset, settings: Settings) -> Exposure:
    """Centred on each target's overall rate, so that the network gives a row's relative risk."""
    if len(problem.columns) == 1:
        raise ValueError("the exposure is the only column of X, which leaves none to predict from")
    if column in settings.signs:
        raise ValueError("monotone names the exposure, to which the mean is proportional already")
    Exposure(column, ()).check_cells(problem.columns, problem.rows.X, problem.rows.is_informative)
    weights = distinct.weights[:, None] * ~np.isnan(distinct.y)
    events = np.nansum(weights * distinct.y, axis=0) + HALF_AN_EVENT
    return Exposure(column, tuple(np.log(events / (distinct.X[:, column] @ weights)).tolist()))


def count_family(
    given: Dataset, real: Regression, settings: Settings, defaults: Defaults, reasons: Reasons
) -> Regression:
    """In place of the family that would take the targets as `real` numbers."""
    if settings.noise is not None or any(each not in (None, COUNT) for each in settings.outcomes):
        raise ValueError("exposure makes the target a count: leave noise and outcome as 'auto'")
    check_counts(given)
    distribution = NegativeBinomial(real.n_targets, defaults.noise.dispersion_scale)
    rounding = [Transformation(COUNT, Curve.straight(0.0, 1.0))] * real.n_targets
    targets = replace(real.targets, center=np.zeros(real.n_targets))
    (family := Regression(distribution, rounding, targets)).check_takes(given.fields)
    reasons["outcome"] = "an exposure is for counts"
    reasons["transformation"] = "the network gives the log of the mean, and not of the count"
    reasons["noise"] = "Poisson's, with a dispersion that fades if it is not needed"
    return family


def check_counts(rows: Dataset) -> None:
    is_bad = ~COUNT._holds(rows.y) & ~np.isnan(rows.y) & (rows.weights[:, None] > 0)
    refuse_cells(
        "y",
        is_bad if rows.y.shape[1] > 1 else is_bad[:, 0],
        "exposure needs counts, which are whole numbers from 0 up. For a rate, give the count "
        "behind it; for an amount, leave the exposure as an input",
    )
