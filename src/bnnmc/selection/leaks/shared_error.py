"""A test for group effects, which a model can learn only from other rows of the same group.

A quick kernel ridge regression predicts each group from the others. If its errors are correlated
within groups, a group's rows carry information that the inputs do not.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import special
from scipy.spatial.distance import cdist

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import numbered
from bnnmc.selection.leaks.table import Table, normal_scores
from bnnmc.selection.splitting import Positions

# The regression's cost is bounded. Rows are sampled by a fixed seed, so only the data decide.
MOST_ROWS, FEWEST_FROM_EACH, MOST_COLUMNS = 600, 6, 40
RIDGES = 0.003, 0.03, 0.3, 3.0
# At this intraclass correlation, a known group's RMSE is 8% less than a new group's.
LEAST_CORRELATION, BY_CHANCE = 0.15, 0.001
# A few groups with large errors mislead the F test, so within-group products of errors must also be
# positive by this many sds.
AGREEING_SDS = 2
TINY = 1e-12


def _group_sums(values: Floats, groups: Positions) -> Floats:
    return np.array([np.bincount(groups, column) for column in values.T], float).T


def sums_of_squares(values: Floats, groups: Positions) -> tuple[Floats, Floats]:
    """Between and within groups, for each column. Groups are numbered without gaps."""
    sums = _group_sums(values, groups)
    within = ((values - (sums / np.bincount(groups)[:, None])[groups]) ** 2).sum(axis=0)
    return len(values) * values.var(axis=0) - within, within


def _common_variance(errors: Floats, groups: Positions) -> Floats:
    """Each target's between-group variance, by one-way ANOVA. 0 if small or not significant."""
    sizes, n = np.bincount(groups), len(groups)
    degrees = len(sizes) - 1, n - len(sizes)
    between, within = (s / d for s, d in zip(sums_of_squares(errors, groups), degrees, strict=True))
    variance = np.maximum(between - within, 0) * degrees[0] / (n - (sizes**2).sum() / n)
    chance = special.fdtrc(*degrees, np.maximum(between, 0) / (within + TINY))
    products, squares = (
        (_group_sums(each, groups) ** 2).sum(axis=0) / 2 - (each**2).sum(axis=0) / 2
        for each in (errors, errors**2)
    )
    is_real = (chance * errors.shape[1] < BY_CHANCE) & (
        products > AGREEING_SDS * abs(squares) ** 0.5
    )
    return variance * (is_real & (variance > LEAST_CORRELATION * (variance + within)))


def shared_error(
    table: Table, groups: Positions, without: Sequence[int], along: int | None = None
) -> float:
    """The largest fraction of a target's variance that is due to group effects.

    It is 0 unless it is significant, and a fair part of all the error. The columns in `without` are
    not used to predict. Effects that vary smoothly `along` a column do not count, since a network
    would learn those from other groups.
    """
    rows = _sample(groups)
    some, groups = table.take(rows), numbered(groups[rows])
    has_company = np.bincount(groups)[groups] > 1
    if len(np.unique(groups[has_company])) < 3:
        return 0.0
    scores, kernel = some.scores, _kernel(some, without)
    errors = np.array(list(_errors_of_unseen_groups(kernel, scores, groups)))
    best = errors[(errors**2).sum(axis=1).argmin(axis=0), :, np.arange(scores.shape[1])].T
    variance = _common_variance(best[has_company], numbered(groups[has_company]))
    if along is not None:
        rough = [_variance_about_trend(each, groups, some.X[:, along]) for each in (best, scores)]
        variance = np.min([variance, *rough], axis=0)
    return float(np.max(variance / (scores.var(axis=0) + TINY)))


def _variance_about_trend(values: Floats, groups: Positions, positions: Floats) -> Floats:
    """The variance of group means about a smooth trend, from absolute second differences.

    Absolute values keep a single step in the trend from counting for much.
    """
    sizes = np.bincount(groups)[:, None]
    order = np.argsort(positions[np.unique(groups, return_index=True)[1]])
    gaps = np.diff((_group_sums(values, groups) / sizes)[order], 2, axis=0)
    noise = sums_of_squares(values, groups)[1] / (len(groups) - len(sizes)) * (1 / sizes).mean()
    return np.maximum(np.pi / 2 * np.abs(gaps).mean(axis=0) ** 2 / 6 - noise, 0)


def _sample(groups: Positions) -> Positions:
    """Subsample a few rows from each of many groups. Uninformative singletons come last."""
    rng, groups = np.random.default_rng(0), numbered(groups)
    sizes, rows = np.bincount(groups), rng.permutation(len(groups))
    places = pd.Series(rows).groupby(groups[rows]).cumcount().to_numpy()
    rows = rows[places < max(FEWEST_FROM_EACH, MOST_ROWS // len(sizes))]
    turns = rng.random(len(sizes)) + (sizes == 1)
    return rows[np.argsort(turns[groups[rows]], kind="stable")[:MOST_ROWS]]


def _kernel(table: Table, without: Sequence[int]) -> Floats:
    """A sum of constant, linear, additive Gaussian and joint Gaussian kernels."""
    kept = [j for j, n in enumerate(table.n_values) if n > 1 and j not in without]
    numbers = np.nan_to_num(normal_scores(table.X[:, kept]))
    line = numbers @ numbers.T
    curves, distances = np.zeros((2, len(table), len(table)))
    # Of many columns, those that follow the targets most closely.
    closest = np.argsort(-np.abs(numbers.T @ table.scores).max(axis=1))[:MOST_COLUMNS]
    for k in closest:
        if table.columns[kept[k]].kind == "category":
            squares = 4.0 * np.not_equal.outer(*[table.codes[:, kept[k]]] * 2)
        else:
            squares = cdist(numbers[:, [k]], numbers[:, [k]], "sqeuclidean")
        curves += np.exp(-squares)
        distances += squares
    n = max(len(closest), 1)
    return 1 + line / max(len(kept), 1) + curves / n + np.exp(-distances / (2 * n))


def _errors_of_unseen_groups(kernel: Floats, y: Floats, groups: Positions) -> Iterator[Floats]:
    """(row, target) for each ridge, by the closed form for leaving a block of rows out."""
    values, vectors = np.linalg.eigh(kernel)
    members = pd.Series(groups).groupby(groups).indices.values()
    for ridge in RIDGES:
        inverse = (vectors / (values + ridge)) @ vectors.T
        errors = inverse @ y
        for rows in members:
            errors[rows] = np.linalg.solve(inverse[np.ix_(rows, rows)], errors[rows])
        yield errors
