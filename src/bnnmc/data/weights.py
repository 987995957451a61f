"""How many observations weighted or repeated rows stand for."""

import numpy as np

from bnnmc.data.checks import Floats, warn_of_data
from bnnmc.data.rows import Rows, numbered

# Weights whose mean is within this factor of 1 move an interval's width by under a quarter.
NEAR_ONE = 1.5
# Whole weights are more likely a survey's, or percentages, than counts from these sizes up.
UNLIKELY_LEAST_COUNT, UNLIKELY_MEAN_COUNT = 5, 50
# With fewer different inputs than this, rows may be a table of frequencies.
FEWEST_DESIGNS = 10
# Without weights, a row that a join has copied more often than this does not outweigh the rest.
MOST_COPIES = 4


def relative_scale(weights: Floats) -> float:
    """Weights that average well under 1, as those that sum to 1, can only be relative."""
    mean = float(weights[weights > 0].mean())
    return 1 / mean if mean < 1 / NEAR_ONE else 1.0


def counting(merged: Rows, may_be_copies: bool, is_weighted: bool) -> tuple[int | None, float]:
    """The most that one of these distinct rows counts for, if any, and then the factor on all."""
    if len(merged) == 0:
        return None, 1.0
    weights, most = merged.weights, None if is_weighted else MOST_COPIES
    is_capped = most is not None and weights.max() > most
    if not (may_be_copies and (is_capped or weights.mean() >= NEAR_ONE) and _are_copies(merged)):
        return None, relative_scale(weights)
    mean = float(np.minimum(weights, most or np.inf).mean())
    return most if is_capped else None, 1 / mean if mean >= NEAR_ONE else 1.0


def _are_copies(merged: Rows) -> bool:
    """Whether rows recur, as after a join, that new measurements would not have reproduced.

    Counted in full, they would show the model that there is no noise.
    """
    if (n_designs := numbered(merged.X).max() + 1) < FEWEST_DESIGNS:
        return False
    # Classes and counts do recur. Then the inputs must be unlikely to, and never with two results.
    n_scattered = sum(2 * len(np.unique(own)) > len(merged) for own in merged.X.T)
    if n_designs == len(merged) and n_scattered >= 2:
        return True
    # So do a zero among amounts and the end of a study, but then other rows have that target too.
    targets = numbered(merged.y)
    counts = np.bincount(targets)
    is_rare = counts[targets] <= 2
    if merged.censored is not None:
        is_rare &= ~merged.censored.any(axis=1)
    repeats = np.maximum(merged.weights - 1, 0)
    return bool(2 * len(counts) > len(merged) and 2 * repeats[is_rare].sum() > repeats.sum())


def warn_of_weights(weights: Floats, total: float | None = None) -> None:
    """Their `total`, as it is fitted, sets the width of the function's intervals."""
    used = weights[weights > 0]
    total = used.sum() * relative_scale(weights) if total is None else total
    taken = f"these {len(used):,} rows are taken as {total:,.6g} observations in all"
    is_changed = not np.isclose(total, used.sum())
    if is_changed and total > used.sum():
        warn_of_data(f"sample_weight averages {used.mean():.3g}, so it is relative, and {taken}")
    elif is_changed:
        warn_of_data(
            "Rows are repeated or weighted with the very same targets, as new measurements would "
            f"not be, so {taken}"
        )
    elif used.mean() > NEAR_ONE and (
        (used % 1).any() or used.min() >= UNLIKELY_LEAST_COUNT or used.mean() >= UNLIKELY_MEAN_COUNT
    ):
        warn_of_data(
            f"sample_weight counts repeats of a row, so {taken}, and the fit is more certain for "
            "it. If the weights are only relative, divide them by their mean"
        )
