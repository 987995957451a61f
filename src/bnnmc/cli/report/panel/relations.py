"""Linear relations that the training rows obey closely, though not exactly."""

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.scaling import Scaling
from bnnmc.decisions.identities import Identities

MOST_PREDICTORS, ROWS_FOR_EACH_PREDICTOR = 5, 8
LEAST_GAIN = 0.2  # the share of the variance left that a further predictor must explain
LARGEST_RESIDUAL = 0.5  # as a share of the column's sd. Looser relations show only as gaps
# The tolerance is this many residual sds, or this many times the largest leave-one-out residual.
LEAST_SDS, MARGIN = 4.5, 1.3
ROUNDING = 1e-9


def find_relations(rows: Floats, columns: list[int], known: Identities) -> Identities:
    """Each of the `columns` regressed on a few others, unless they form a `known` identity."""
    scaling = Scaling.of(rows[:, columns], np.ones(len(rows)))
    standard = scaling.standardize(rows[:, columns])
    filled = np.nan_to_num(standard)
    products, found = filled.T @ filled, []
    identities = [set(np.flatnonzero(own).tolist()) for own in known.coefficients]
    tried = set[frozenset[int]]()
    for k in range(len(columns)):
        chosen = [k, *_predictors(products, k, len(rows))]
        members = frozenset(columns[each] for each in chosen)
        if len(chosen) < 2 or members in tried or any(own <= members for own in identities):
            continue
        if fitted := _fitted(standard[:, chosen]):
            tried.add(members)
            slopes, intercept, tolerance = fitted
            own = np.zeros(len(columns))
            own[chosen] = slopes / scaling.scale[chosen]
            found.append((own, intercept + own @ scaling.center, tolerance))
    coefficients = np.zeros((len(found), rows.shape[1]))
    coefficients[:, columns] = np.reshape([each[0] for each in found], (len(found), len(columns)))
    return Identities(coefficients, *np.reshape([each[1:] for each in found], (-1, 2)).T)


def _predictors(products: Floats, k: int, n_rows: int) -> list[int]:
    """Forward selection, by sweeping the columns' cross-products. Weak ones are then dropped."""
    left, chosen = products.copy(), list[int]()
    while len(chosen) < MOST_PREDICTORS and left[k, k] > ROUNDING * n_rows:
        gains = left[k] ** 2 / np.maximum(np.diag(left), ROUNDING * n_rows)
        gains[[k, *chosen]] = 0
        if gains[best := int(gains.argmax())] <= ROUNDING * n_rows:
            break
        chosen.append(best)
        left -= np.outer(left[best], left[best]) / left[best, best]

    def residual(some: list[int]) -> float:
        own = products[some, k]
        return products[k, k] - own @ np.linalg.lstsq(products[np.ix_(some, some)], own)[0]

    # Chance alone gives the best of many columns a gain of about this on a short table.
    least = max(LEAST_GAIN, 4 * np.log(len(products) + 1) / n_rows)
    for each in chosen[::-1]:
        others = [own for own in chosen if own != each]
        without = residual(others) if others else products[k, k]
        if residual(chosen) > (1 - least) * without - ROUNDING * n_rows:
            chosen = others
    return chosen


def _fitted(standard: Floats) -> tuple[Floats, float, float] | None:
    """The first column less its fit on the others: coefficients, value and tolerance."""
    complete = standard[~np.isnan(standard).any(axis=1)]
    if len(complete) < ROWS_FOR_EACH_PREDICTOR * (standard.shape[1] - 1):
        return None
    design = np.column_stack([np.ones(len(complete)), complete[:, 1:]])
    inverse = np.linalg.pinv(design)
    intercept, *slopes = fit = inverse @ complete[:, 0]
    residuals, leverages = complete[:, 0] - design @ fit, np.einsum("ij,ji->i", design, inverse)
    left_out = residuals / np.maximum(1 - leverages, ROUNDING)
    if residuals.std() > LARGEST_RESIDUAL:
        return None
    tolerance = max(LEAST_SDS * left_out.std(), MARGIN * np.abs(left_out).max())
    return np.append(1, np.negative(slopes)), intercept, tolerance
