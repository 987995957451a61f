"""How much each row counts: copied rows, relative weights and slips."""

import math
from dataclasses import replace

import numpy as np

from bnnmc.data.dataset import Dataset, numbered
from bnnmc.data.encoding.encoding import count_levels
from bnnmc.data.weights import NEAR_ONE, relative_scale
from bnnmc.families.noise import MixtureNoise
from bnnmc.model.training import Weighting
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.plan import Reasons
from bnnmc.planning.request import Problem, Settings
from bnnmc.planning.slips import slip_fences


def choose_weighting(
    problem: Problem, merged: Dataset, settings: Settings, defaults: Defaults, reasons: Reasons
) -> Weighting:
    weighting = _of_copies(problem.rows, merged, settings, defaults, reasons)
    is_open = settings.outcomes and not (settings.noise or settings.why_plain)
    if is_open and not settings.roles.has_counts and len(merged):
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
    # Poisson and binomial noise cannot shrink, so there repeats do no harm.
    may_copy = not (settings.why_plain or settings.roles.has_counts)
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
