"""Detection of test rows that are copies of training rows, or from the same subjects."""

from dataclasses import replace

import numpy as np
from scipy import stats

from bnnmc.data.checks import Floats
from bnnmc.selection.leaks.groups import COPIED_SHARE, Groups, find_groups
from bnnmc.selection.leaks.order import find_sorting, sorting_problem
from bnnmc.selection.leaks.shared_error import BY_CHANCE
from bnnmc.selection.leaks.table import Table

# Fewer copies than this share of the test rows hardly move a figure.
FEWEST_COPIES = 0.05
# The fraction of test rows that must match a training subject. Different subjects can match by
# chance, especially on a single numeric column.
FEWEST_MET, FEWEST_MET_BY_ONE_NUMBER = 0.2, 0.75
COPIES = (
    "{:,} of the {:,} rows are also in the training data, so the figures flatter the model: test "
    "on other rows, or leave out X and y."
)


def overlap_problems(fitted: Table, X: Floats, y: Floats) -> list[str]:
    """Leakage between the `fitted` rows and the test rows, whose cells are `X` and targets `y`."""
    both = replace(fitted, X=np.vstack([fitted.X, X]), y=np.vstack([fitted.y, y]))
    if n_copies := _count_copies(both, len(fitted)):
        return [COPIES.format(n_copies, len(X))]
    is_later = np.fmin.reduce(X) > np.fmax.reduce(fitted.X)
    if any(map(both.is_date, np.flatnonzero(is_later).tolist())):
        return []  # a forecast, which may use all that it knows of each subject
    if (counter := find_sorting(both)) is not None and not is_later[counter]:
        return [sorting_problem(both, counter)]
    if (met := _met_groups(both, len(fitted))) is None:
        return []
    groups, n_met = met
    if not groups.columns:
        return [COPIES.format(n_met, len(X))]
    return [
        f"Going by {groups.names(both)}, {n_met:,} of the {len(X):,} rows are of subjects or "
        "batches that the model was fitted to, so the figures do not hold for new ones: keep whole "
        "groups out of the fit, or leave out X and y."
    ]


def _count_copies(both: Table, n_fitted: int) -> int:
    """Count test rows that copy one of the first `n_fitted`. 0 if few, or explained by chance."""
    if np.array_equal(both.observations[:n_fitted], both.observations[n_fitted:]):
        return n_fitted
    n_copies, n_repeats = (
        int(np.isin(each[n_fitted:], each[:n_fitted]).sum())
        for each in (both.observations, both.designs)
    )
    n_tested, counts = len(both) - n_fitted, np.bincount(both.observations[:n_fitted])
    if n_copies <= FEWEST_COPIES * n_tested or n_copies < COPIED_SHARE * n_repeats:
        return 0
    # Good and Turing's estimate of the chance that a new row equals an earlier one.
    rate = 1 - (counts == 1).sum() / (n_fitted + 1)
    return n_copies if stats.binom.sf(n_copies - 1, n_tested, rate) < BY_CHANCE else 0


def _met_groups(both: Table, n_fitted: int) -> tuple[Groups, int] | None:
    """Groups that lie on both sides, and the number of test rows in them."""
    if (groups := find_groups(both).subjects) is None:
        return None
    n_met = int(np.isin(groups.numbers[n_fitted:], groups.numbers[:n_fitted]).sum())
    least = FEWEST_MET
    if groups.are_named(both):
        least = FEWEST_COPIES
    elif len(groups.columns) == 1 and both.columns[groups.columns[0]].kind != "category":
        least = FEWEST_MET_BY_ONE_NUMBER
    return (groups, n_met) if n_met > least * (len(both) - n_fitted) else None
