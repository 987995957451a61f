"""Each row's predictive distribution, as a median and an interval."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from bnnmc.data.settings import check_count, check_fraction
from bnnmc.data.thinning import evenly_spaced
from bnnmc.decisions.names import position
from bnnmc.plot._axes import Axes, axes_or_new
from bnnmc.plot._labels import label_axes, literal, room
from bnnmc.plot._style import DATA, MODEL, dots, legend_on_top, name_ticks, percent
from bnnmc.results.predictive import Predictive
from bnnmc.results.tables import row_name

MOST_NAMED = 20


def predictive(
    result: Predictive,
    y: ArrayLike | None = None,
    *,
    output: Hashable = None,
    level: float = 0.9,
    most: int = 100,
    ax: Axes | None = None,
) -> Axes:
    """The median and interval of each row, from the lowest median to the highest.

    Parameters
    ----------
    result : Predictive
        From a regressor's `predictive`.
    y : array, optional
        What was observed, shaped as the predictions.
    output : int or str, optional
        The target. By default the first.
    level : float
        The probability in each interval.
    most : int
        Of more rows than this, so many are taken at even ranks.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [4]], [0.1, 0.8, 2.2, 2.9, 4.1]
    >>> ax = bnnmc.plot.predictive(bnnmc.BayesianLinearRegression().fit(X, y).predictive(X), y)
    """
    if not isinstance(result, Predictive):
        raise TypeError(f"result must come from predictive(X), not be a {type(result).__name__}")
    names, n_rows = result._output_names, result._n_rows
    k = 0 if output is None else position("output", output, names)
    tail = (1 - check_fraction("level", level)) / 2
    median, lower, upper = result.quantile([0.5, tail, 1 - tail]).reshape(3, n_rows, -1)[..., k]
    ranks = evenly_spaced(n_rows, check_count("most", most))
    rows, x = np.argsort(median, kind="stable")[ranks], np.arange(len(ranks), dtype=float)
    observed = None if y is None else result._table(y)[rows, k]
    ax = axes_or_new(ax)
    width = float(np.clip(4 * room(ax, "x") / len(rows), 1, 6))
    bars = ax.vlines(x, lower[rows], upper[rows], color=MODEL, alpha=0.35, linewidth=width)
    marks = [bars, *ax.plot(x, median[rows], "_", color=MODEL, markersize=width + 2)]
    labels = [f"{percent(level)} interval", "median"]
    if observed is not None:
        dots(ax, x, observed, color=DATA)
        marks, labels = [*marks, ax.collections[-1]], [*labels, "observed"]
    if len(rows) <= MOST_NAMED:
        name_ticks(ax, [row_name(key) for key in result._row_names[rows]])
    else:
        ax.set_xticks([])
    shown = "rows" if len(rows) == n_rows else f"{len(rows):,} of {n_rows:,} rows"
    label_axes(ax, x=f"{shown}, in order of their prediction", y=literal(names[k], names))
    legend_on_top(ax, marks, labels, len(labels))
    return ax
