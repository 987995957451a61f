"""Whether rows of one group share an error, which a model that has met the group can learn.

A quick kernel regression predicts each group from the others. If its errors agree within groups,
the other rows of a group tell something that the inputs of other groups do not.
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
# Sharing this much of the error's variance, a known group's error is 8% less than a new one's.
LEAST_CORRELATION, BY_CHANCE = 0.15, 0.001
# The F test is misled by a few groups with large errors, so the signs must agree by this many sds.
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
    """For each target, by a one-way analysis of variance. 0 if it is slight or may be chance."""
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
    """The largest share of a target's variance that is error common to a group.

    It is 0 unless it is beyond chance, and a fair part of all the error. The columns in `without`
    are not used to predict. What a group shares with its neighbours `along` a column does not
    count: that is a smooth misfit, which a network would learn from other groups.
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
        rough = [_rough_variance(each, groups, some.X[:, along]) for each in (best, scores)]
        variance = np.min([variance, *rough], axis=0)
    return float(np.max(variance / (scores.var(axis=0) + TINY)))


def _rough_variance(values: Floats, groups: Positions, positions: Floats) -> Floats:
    """From each group's gap to its two neighbours. Absolute gaps let a single step count little."""
    sizes = np.bincount(groups)[:, None]
    order = np.argsort(positions[np.unique(groups, return_index=True)[1]])
    gaps = np.diff((_group_sums(values, groups) / sizes)[order], 2, axis=0)
    noise = sums_of_squares(values, groups)[1] / (len(groups) - len(sizes)) * (1 / sizes).mean()
    return np.maximum(np.pi / 2 * np.abs(gaps).mean(axis=0) ** 2 / 6 - noise, 0)


def _sample(groups: Positions) -> Positions:
    """Some rows from each of many groups. Groups of one row, which show nothing, come last."""
    rng, groups = np.random.default_rng(0), numbered(groups)
    sizes, rows = np.bincount(groups), rng.permutation(len(groups))
    places = pd.Series(rows).groupby(groups[rows]).cumcount().to_numpy()
    rows = rows[places < max(FEWEST_FROM_EACH, MOST_ROWS // len(sizes))]
    turns = rng.random(len(sizes)) + (sizes == 1)
    return rows[np.argsort(turns[groups[rows]], kind="stable")[:MOST_ROWS]]


def _kernel(table: Table, without: Sequence[int]) -> Floats:
    """A constant, a line, a smooth curve in each column, and their interactions."""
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
