"""How much each row counts: copied rows, slips, and repeats that share an error."""

import math
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset, numbered
from bnnmc.data.encoding.encoding import count_levels
from bnnmc.data.fields import Kind
from bnnmc.data.repeats import TINY, Repeats
from bnnmc.data.weights import NEAR_ONE, relative_scale
from bnnmc.families.noise import GaussianNoise, MixtureNoise
from bnnmc.families.regression import Regression
from bnnmc.model.model import Model
from bnnmc.model.training import Training, Weighting
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.pilot import short_chain, with_family
from bnnmc.planning.plan import Findings, Reasons
from bnnmc.planning.request import Problem, Settings
from bnnmc.planning.slips import slip_fences

# A target whose repeats differ by no more than rounding says nothing of their errors.
LEAST_NOISE = 1e-26


def choose_weighting(
    problem: Problem, merged: Dataset, settings: Settings, defaults: Defaults, reasons: Reasons
) -> Weighting:
    weighting = _of_copies(problem.rows, merged, settings, defaults, reasons)
    is_open = settings.outcomes and not (settings.noise or settings.why_plain)
    if is_open and settings.exposure is None and len(merged):
        fences = slip_fences(merged, count_levels(problem.columns) > 0, defaults.weights.slip_odds)
        weighting = replace(weighting, fences=fences)
    if weighting.fences is not None:
        reasons["weights"] += "; a target far beyond the tail of the others is a slip"
    return weighting


def _of_copies(
    given: Dataset, merged: Dataset, settings: Settings, defaults: Defaults, reasons: Reasons
) -> Weighting:
    reasons["weights"] = "each row is one observation, or as many as its weight"
    if len(merged) == 0:
        return Weighting()
    weights, most = merged.weights, None if given.is_weighted else defaults.weights.most_copies
    is_capped = most is not None and weights.max() > most
    may_mix = settings.outcomes and isinstance(settings.noise, MixtureNoise | None)
    least = defaults.weights.least_copies if may_mix else NEAR_ONE
    is_heavy = is_capped or weights.mean() >= least
    # Poisson noise cannot shrink, so under an exposure repeats do no harm.
    may_copy = not settings.why_plain and settings.exposure is None
    if is_heavy and may_copy and _are_copies(merged, defaults):
        reasons["weights"] = "rows recur with the very same targets, as new measurements would not"
        mean = float(np.minimum(weights, most or np.inf).mean())
        return Weighting(most if is_capped else None, 1 / mean if mean >= least else 1.0)
    if (scale := relative_scale(weights)) != 1:
        reasons["weights"] = "they average well under 1, and so are relative"
    return Weighting(scale=scale)


def _are_copies(merged: Dataset, defaults: Defaults) -> bool:
    """Whether rows recur, as after a join, that new measurements would not have reproduced.

    Counted in full, they would show the model that there is no noise.
    """
    if (n_designs := numbered(merged.X).max() + 1) < defaults.weights.fewest_designs:
        return False
    targets, repeats = numbered(merged.y), np.maximum(merged.weights - 1, 0)
    counts = np.bincount(targets)
    # Classes and counts do recur. Then the inputs must be unlikely to, and never with two results.
    # But where events are rare, the usual result repeats, as years without a claim do.
    is_usual = (counts[targets] == counts.max()) & (2 * counts.max() > len(merged))
    if n_designs == len(merged) and repeats[~is_usual].any() and _are_scattered(merged, defaults):
        return True
    # So do a zero among amounts and the end of a study, but then other rows have that target too.
    is_rare = (counts[targets] <= 2) & ~merged.observed.is_interval.any(axis=1)
    return bool(2 * len(counts) > len(merged) and 2 * repeats[is_rare].sum() > repeats.sum())


def _are_scattered(merged: Dataset, defaults: Defaults) -> bool:
    """Whether two columns seldom repeat a value, or all together would hardly ever do so."""
    shares = [np.unique(own, return_counts=True)[1] / len(merged) for own in merged.X.T]
    n_pairs = len(merged) ** 2 / 2 * math.prod(np.sum(own**2) for own in shares)
    n_scattered = sum(2 * len(own) > len(merged) for own in shares)
    return bool(n_scattered >= 2 or n_pairs < defaults.weights.chance_pairs)


def scattered_repeats(
    rows: Dataset, defaults: Defaults, columns: NDArray[np.bool_] | slice = slice(None)
) -> Repeats | None:
    """None if repeats are few, or on a grid: new rows then fall on known designs, whose own errors
    are worth learning. Only these `columns` can scatter them.
    """
    repeats, fewest = Repeats.of(rows), defaults.repeats.fewest_results
    n_designs = repeats.designs.max() + 1
    if (
        rows.has(Kind.ERROR)
        or not defaults.repeats.fewest_designs <= n_designs <= len(rows) / fewest
    ):
        return None
    is_scattered = any(2 * len(np.unique(own)) > n_designs for own in rows.X.T[columns])
    return repeats if is_scattered and repeats.counts.mean() >= fewest else None


def with_shared_errors(
    model: Model, settings: Settings, defaults: Defaults, reasons: Reasons
) -> Model:
    """Discounts repeats by the correlation of their errors, from a pilot run on their means."""
    is_known = isinstance(settings.noise, GaussianNoise) and settings.noise.sd is not None
    # What the rows of one level share is that level's effect, which the model has a place for.
    is_numeric = model.encoding.n_levels == 0
    if (
        settings.why_plain
        or is_known
        or not (repeats := scattered_repeats(model.distinct, defaults, is_numeric))
    ):
        return model
    family, means = cast(Regression, model.family), repeats.means()
    of_means = with_family(model, family, defaults, means.take(slice(defaults.pilot.most_rows)))
    outputs = of_means.training_network().outputs(short_chain(of_means, Findings(), defaults))
    errors = outputs[:, : family.n_targets] - of_means.rows.y.T
    lack_of_fit = (errors**2).mean(axis=(0, 2)) * family.targets.scale**2
    correlation = repeat_correlation(repeats, lack_of_fit, defaults)
    if correlation < defaults.repeats.least_correlation:
        return model
    reasons["weights"] = f"repeats of one design share {correlation:.0%} of their noise"
    # Rounded, so that other units give the same weights.
    return with_repeat_correlation(model, round(correlation, 2), defaults.repeats.discount_power)


def with_repeat_correlation(model: Model, correlation: float, power: float) -> Model:
    weighting = replace(model.weighting, repeat_correlation=correlation, repeat_power=power)
    return replace(model, training=Training.of(model.given, model.columns, weighting))


def repeat_correlation(repeats: Repeats, lack_of_fit: Floats, defaults: Defaults) -> float:
    """Between two repeats' errors, given each target's variance of the means about a fit."""
    is_repeated = repeats.counts >= defaults.repeats.fewest_results
    counts = repeats.counts[is_repeated, None]
    squares = counts * repeats.variances()[is_repeated]
    pooled = squares.sum(axis=0) / (counts - 1).sum()
    shared = np.maximum(lack_of_fit - pooled * (1 / repeats.counts).mean(), 0)
    # A typical design's variance: a few wild ones must not hide how close the others' are.
    within = np.median(squares / special.chdtri(counts - 1, 0.5), axis=0)
    is_noisy = pooled > LEAST_NOISE * np.nanmax(np.abs(repeats.rows.y), axis=0) ** 2
    return float((shared / (shared + within + TINY))[is_noisy].mean()) if is_noisy.any() else 0
