"""Finds jumps of the targets along a numeric column, which smooth units learn only slowly.

A quick ridge regression takes out what is smooth. Its residuals are averaged in bins of each
column, and a step is offered to the network where they jump by more than a smooth curve explains.
The network then gives the steps a scale of their own, so one offered in vain costs little.
"""

from functools import cache
from itertools import product

import numpy as np
from scipy.stats import rankdata
from threadpoolctl import ThreadpoolController

from bnnmc.data.checks import Floats
from bnnmc.data.encoding.features import Steps
from bnnmc.planning.defaults import Steps as Defaults


def find_steps(
    inputs: Floats, cells: Floats, columns: list[int], y: Floats, defaults: Defaults
) -> list[Steps]:
    """For these columns of `cells`, given the smooth `inputs` and (row, target) values."""
    inputs, cells, y = (
        inputs[: defaults.searched_rows],
        cells[: defaults.searched_rows],
        y[: defaults.searched_rows, : defaults.most_targets],
    )
    if (
        inputs.shape[1] > min(defaults.most_inputs, len(y) // 4)
        or len(y) < defaults.fewest_bins * defaults.rows_for_each_bin
    ):
        return []
    with _thread_pools().limit(limits=1):
        y, inputs = _standardized(y), np.nan_to_num(inputs)
        if (y - _smooth_fit(inputs, y, defaults.light_ridge, defaults.random_units)).std(
            axis=0
        ).max() < defaults.least_residual:
            return []
        signals = _signals(inputs, y, defaults)
        offered = [
            steps for j in columns if (steps := _steps_of(j, cells[:, j], signals, defaults))
        ]
        # Correlated columns show the same jump, so the clearest goes first and the rest are
        # searched again for what it leaves.
        offered.sort(key=lambda steps: -_clarity(_inputs_of(steps, cells), signals))
        found = list[Steps]()
        for first in offered[: defaults.most_columns]:
            steps = (
                _steps_of(first.column, cells[:, first.column], signals, defaults)
                if found
                else first
            )
            if steps and sum(each.width for each in [*found, steps]) <= defaults.most_in_all:
                found.append(steps)
                signals = _signals(
                    inputs := np.hstack([inputs, _inputs_of(steps, cells)]), y, defaults
                )
    return sorted(found, key=lambda steps: steps.column)


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes longer than a small table's search."""
    return ThreadpoolController()


def _inputs_of(steps: Steps, cells: Floats) -> Floats:
    return np.nan_to_num(steps.inputs(cells[:, [steps.column]]))


def _clarity(steps: Floats, signals: Floats) -> float:
    """The sum of squares that they explain. Rounded, so that equals keep their order."""
    centred = steps - steps.mean(axis=0)
    return float(np.float32(((centred @ np.linalg.lstsq(centred, signals)[0]) ** 2).sum()))


def _standardized(y: Floats) -> Floats:
    y = (y - np.nanmean(y, axis=0)) / (np.nanstd(y, axis=0) + 1e-300)
    return np.clip(np.nan_to_num(y), -5, 5)


def _smooth_fit(inputs: Floats, y: Floats, ridge: float, most_units: int) -> Floats:
    rng, size = np.random.default_rng(0), inputs.shape[1]
    n_units = min(most_units, len(y) // 10)
    sums = inputs @ rng.normal(0, size**-0.5, (size, n_units)) + rng.normal(0, 1, n_units)
    basis = np.hstack([inputs, np.tanh(inputs) ** 2, np.tanh(sums)])
    basis -= basis.mean(axis=0)
    return basis @ np.linalg.solve(basis.T @ basis + ridge * np.eye(basis.shape[1]), basis.T @ y)


def _signals(inputs: Floats, y: Floats, defaults: Defaults) -> Floats:
    """The residuals; and those times the fit, which shows a step that only some rows take."""
    fit = _smooth_fit(inputs, y, defaults.ridge, defaults.random_units)
    return np.hstack([y - fit, (y - fit) * fit])


def _steps_of(column: int, x: Floats, signals: Floats, defaults: Defaults) -> Steps | None:
    x, signals = x[~np.isnan(x)], signals[~np.isnan(x)]
    values, bins = np.unique(x, return_inverse=True)
    is_discrete = len(values) <= min(
        defaults.most_rough_values, len(x) // defaults.rows_for_each_bin
    )
    if not is_discrete:
        n_bins = min(defaults.most_bins, len(x) // defaults.rows_for_each_bin)
        bins = np.unique((rankdata(x, "min") - 1) * n_bins // max(len(x), 1), return_inverse=True)[
            1
        ]
    if len(counts := np.bincount(bins)) < defaults.fewest_bins:
        return None
    cuts: dict[int, Floats] = {}  # by the first bin above each: the signal that showed it
    for signal in signals.T:
        means = np.bincount(bins, signal) / counts
        squares = np.bincount(bins, (signal - means[bins]) ** 2)
        if pooled := squares.sum() / max(len(x) - len(counts), 1):
            variances = (squares + defaults.rows_for_each_bin * pooled) / (
                counts - 1 + defaults.rows_for_each_bin
            )
            for cut in _cuts(
                means / pooled**0.5, variances / counts / pooled, is_discrete, defaults
            ):
                cuts.setdefault(cut, signal)
    located = {}
    for cut, signal in cuts.items():
        near = (bins == cut - 1) | (bins == cut)
        threshold, width = _locate(x[near], signal[near], np.median(np.diff(values)))
        located[threshold] = width
    return Steps(column, sorted(located), [located[t] for t in sorted(located)]) if cuts else None


def _cuts(means: Floats, variances: Floats, is_discrete: bool, defaults: Defaults) -> list[int]:
    """By Gaussian processes over the bins, adding the tallest step until none is tall enough."""
    n, places = len(means), np.linspace(-1, 1, len(means))
    steps, unit = np.tri(n)[:, 1:], float(np.median(variances))
    trend = np.vander(places, 3)
    known, found = np.diag(variances) + 100 * trend @ trend.T, list[int]()

    is_inside = np.abs(np.arange(1, n) - n / 2) <= n / 2 - defaults.edge_bins + 2 * is_discrete

    def heights(covariance: Floats) -> Floats:
        solved = np.linalg.solve(covariance, steps)
        return is_inside * np.abs(means @ solved) / np.sqrt((steps * solved).sum(axis=0))

    def evidence(covariance: Floats) -> float:
        return (
            -float(means @ np.linalg.solve(covariance, means) + np.linalg.slogdet(covariance)[1])
            / 2
        )

    if heights(known).max() < defaults.least_z:
        return []
    lengths = [
        max(length, is_discrete * max(2 / (n - 1), defaults.easy_length))
        for length in defaults.lengths
    ]
    distances = (places[:, None] - places) ** 2 / 8
    curves = [
        unit * size**2 * np.exp(-distances / length**2)
        for size, length in product(defaults.sizes, lengths)
    ]
    while len(found) < defaults.most_in_a_column:
        smooth = max((known + curve for curve in curves), key=evidence)
        if is_discrete:
            rough = [
                known + curve + unit * size**2 * np.eye(n)
                for curve in curves
                for size in defaults.sizes[1:4]
            ]
            if max(map(evidence, rough)) > evidence(smooth) + defaults.least_roughness:
                return list(range(1, n))
        # Each step is judged beside the curve that suits it, as a short one would imitate it.
        tallest = [(int(heights(known + curve).argmax()), known + curve) for curve in curves]
        with_step = [(evidence(c + 100 * np.outer(*[steps[:, k]] * 2)), k) for k, c in tallest]
        best, k = max(with_step)
        if best < evidence(smooth) + defaults.least_gain:
            break
        found.append(k + 1)
        known = known + 100 * np.outer(steps[:, k], steps[:, k])
    return found


def _locate(x: Floats, signal: Floats, usual_gap: float) -> tuple[float, float]:
    """The best split of the rows around a cut, and a width that allows for their spacing."""
    values, which, counts = np.unique(x, return_inverse=True, return_counts=True)
    below, sums = np.cumsum(counts)[:-1], np.cumsum(np.bincount(which, signal - signal.mean()))[:-1]
    k = int((sums**2 / (below * (len(x) - below))).round(12).argmax())
    gap = values[k + 1] - values[k]
    # On a grid, steps join up into a slope. Across a wider gap a step is flat near both ends, or
    # a new value just past one would lie on a slope that no row has seen.
    width = max(min(gap, usual_gap) / 4, gap / 16, np.ptp(values) / len(x))
    return float(values[k] + gap / 2), float(width)
