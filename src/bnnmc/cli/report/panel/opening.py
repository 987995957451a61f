"""The values that the panel opens with: typical together, and not only one by one.

The columns' medians may be a combination that never occurs. The mean of some neighbouring rows is
then taken, and not a row itself, which the page must not hold.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import qr

from bnnmc.cli.report.panel.controls import Controls, effect_columns, usual_range
from bnnmc.cli.report.panel.support import Support
from bnnmc.data.checks import Floats
from bnnmc.data.scaling import Scaling
from bnnmc.model.model import Model

N_NEIGHBOURS = 10, 4  # the fewer are tried if no mean of the more will do
N_CENTRES, MOST_ROWS, MOST_NEAR = 30, 2000, 100
DIGITS = 4  # of a column's sd, in a value that is not a stop


def opening_row(model: Model, controls: Controls, support: Support) -> Floats:
    """The first candidate with the fewest flags."""
    typical = np.full(len(model.columns), np.nan)
    typical[list(controls)] = [own.typical for own in controls.values()]
    low, high = typical.copy(), typical.copy()
    for j in (free := [j for j, own in controls.items() if not own.why_held]):
        low[j], high[j] = usual_range(controls[j], model.distinct.X[:, j])
    if not support.count_flags(typical[None])[0] and not len(support.identities.values):
        return typical
    means = np.array([typical, *_local_means(support, controls, typical)])
    on_stops, between = means.copy(), means.copy()
    for j in free:
        stops = controls[j].stops
        on_stops[:, j] = stops[np.abs(means[:, [j]] - stops).argmin(axis=1)]
        is_amount = model.columns[j].kind == "number" and j not in effect_columns(model)
        is_loose = is_amount and j in support.bins
        between[:, j] = _rounded(means[:, j], support.rows[:, j]) if is_loose else on_stops[:, j]
    candidates = _obeying_identities(np.vstack([on_stops, between]), support, free)
    n_outside = ((candidates < low) | (candidates > high)).sum(axis=1)
    return candidates[np.argmin(support.count_flags(candidates) + n_outside)]


def _local_means(support: Support, controls: Controls, typical: Floats) -> Iterator[Floats]:
    """Around rows ever further from the `typical` one. A menu takes its commonest level."""
    rows = support.rows[:: -(-len(support.rows) // MOST_ROWS)]
    numbers = [j for j in support.bins if not controls[j].is_menu]
    menus = [j for j in support.bins if controls[j].is_menu]
    sds = Scaling.of(support.rows[:, numbers], np.ones(len(support.rows))).scale

    def nearest_first(row: Floats) -> Floats:
        # A missing cell, or another level, is as far off as two random values are.
        squares = np.nan_to_num(((rows[:, numbers] - row[numbers]) / sds) ** 2, nan=2)
        distances = squares.sum(axis=1) + 2 * np.sum(rows[:, menus] != row[menus], axis=1)
        return rows[np.argsort(distances, kind="stable")]

    ranks = np.unique(np.geomspace(1, len(rows), N_CENTRES).astype(int)) - 1
    neighbourhoods = [
        nearest_first(centre)[:MOST_NEAR].copy() for centre in nearest_first(typical)[ranks]
    ]
    for n in N_NEIGHBOURS:
        for near in neighbourhoods:
            mean = typical.copy()
            for j in support.bins:
                if len(seen := near[~np.isnan(near[:, j]), j][:n]):
                    levels, counts = np.unique(seen, return_counts=True)
                    mean[j] = levels[counts.argmax()] if j in menus else seen.mean()
            yield mean


def _obeying_identities(rows: Floats, support: Support, free: list[int]) -> Floats:
    """For each identity, the free column that varies most in it makes up the difference."""
    coefficients, values, _ = support.identities
    if not (free := [j for j in free if coefficients[:, j].any()]):
        return rows
    sizes = coefficients[:, free] * np.nanstd(support.rows[:, free], axis=0)
    pivots = np.array(free)[qr(sizes, mode="r", pivoting=True)[1][: len(values)]]
    misses = values - np.nan_to_num(rows) @ coefficients.T
    changes = np.linalg.lstsq(coefficients[:, pivots], misses.T)[0]
    for j, change in zip(pivots, changes, strict=True):
        rows[:, j] = _rounded(rows[:, j] + change, support.rows[:, j])
    return rows


def _rounded(values: Floats, cells: Floats) -> Floats:
    decimals = DIGITS - int(np.ceil(np.log10(np.nanstd(cells) or 1)))
    return np.array([round(value, decimals) + 0.0 for value in values.tolist()])
