"""Finding inputs that are collinear with the others in the training rows."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from bnnmc.data.checks import Floats
from bnnmc.data.columns import Columns

# An input is dependent if its adjusted R² on the others exceeds DEPENDENT (a correlation of 0.5)
# and is significant at level FALSE_ALARM, with a Bonferroni correction.
DEPENDENT, FALSE_ALARM = 0.25, 0.001
MOST_ROWS, MOST_LEVELS = 4000, 8  # bound the cost; the first distinct rows are a fair sample
RIDGE = 1e-9  # inputs that add up to a constant make the correlations singular


def dependent_inputs(columns: Columns, cells: Floats, inputs: Sequence[int]) -> list[int]:
    """The dependent `inputs`: numbers by value or rank, and categories by their common levels."""
    cells, found = cells[:MOST_ROWS], set()
    for by_rank in (False, True):
        blocks = [_basis(cells[:, j], columns[j].categories is not None, by_rank) for j in inputs]
        owners = np.repeat(inputs, [block.shape[1] for block in blocks])
        if len(set(owners)) > 1:
            found |= set(owners[_is_explained(np.hstack(blocks), owners)].tolist())
    return sorted(found)


def _basis(own: Floats, is_category: bool, by_rank: bool) -> Floats:
    """A centred, orthonormal (row, feature) basis for one column."""
    seen = ~np.isnan(own)
    if len(levels := np.unique(own[seen])) < 2:
        return np.zeros((len(own), 0))
    if is_category:
        counts = np.bincount(np.searchsorted(levels, own[seen]))
        features = own[:, None] == levels[np.argsort(-counts)[:-1][:MOST_LEVELS]]
    else:
        values = stats.rankdata(own, nan_policy="omit") if by_rank else own
        features = np.where(seen, values, values[seen].mean())[:, None]
    return np.linalg.qr(features - features.mean(axis=0))[0]


def _is_explained(features: Floats, owners: np.ndarray) -> np.ndarray:
    (n_rows, size), correlations = features.shape, features.T @ features
    if n_rows > size + 1:
        n_others, n_tests = size - 1, size
        r_squared = 1 - 1 / np.diag(np.linalg.inv(correlations + RIDGE * np.eye(size)))
    else:  # together the others would explain anything, so each is tried alone
        n_others, n_tests = 1, size**2
        r_squared = (correlations**2 * (owners != owners[:, None])).max(axis=1)
    spare = max(n_rows - 1 - n_others, 1)
    adjusted = 1 - (1 - r_squared) * (n_rows - 1) / spare
    chance = stats.beta.sf(r_squared, n_others / 2, spare / 2)
    return (adjusted > DEPENDENT) & (chance < FALSE_ALARM / n_tests)
