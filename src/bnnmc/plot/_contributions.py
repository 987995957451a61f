"""One row's Shapley values, as a waterfall."""

from collections.abc import Hashable

import numpy as np

from bnnmc.decisions.contributions import Contributions
from bnnmc.decisions.subject import central
from bnnmc.plot._axes import Axes, axes_or_new
from bnnmc.plot._labels import literal
from bnnmc.plot._style import DATA, GUIDE, MODEL, percent

FALLING = "C1"


def contributions(
    result: Contributions,
    row: int = 0,
    *,
    output: Hashable = None,
    level: float = 0.9,
    top: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """A waterfall from the base to one row's prediction. A whisker is one step's own interval.

    Parameters
    ----------
    result : Contributions
    row : int
        A position in the `X` that was explained.
    output : int or str, optional
        A target, or a class. By default the first target, or the last class.
    level : float
        The probability in each interval.
    top : int
        The columns to show. Any others share one bar.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=20).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
    >>> ax = bnnmc.plot.contributions(bnnmc.contributions(model, [[2]]))
    """
    if not isinstance(result, Contributions):
        raise TypeError(
            f"result must come from bnnmc.contributions, not be a {type(result).__name__}"
        )
    k = result._names.output(output)
    labels, draws = result._steps(row, k, top, literal)
    means, ends = draws.mean(axis=0), central(draws, level)
    reached, steps = np.cumsum(means[:-1]), means[1:-1]
    starts = np.array([0, *reached[:-1], 0])
    ax, places = axes_or_new(ax), np.arange(len(labels))
    colors = [MODEL if step >= 0 else FALLING for step in steps]
    ax.barh(places[1:-1], steps, 0.6, starts[1:-1], color=colors)
    ax.vlines(reached, places[:-1], places[1:], **GUIDE)
    ax.plot(means[[0, -1]], places[[0, -1]], "o", color=DATA)
    ax.hlines(places, *(starts + ends), color=DATA, linewidth=1)
    figures = [f"{means[0]:.4g}", *(f"{step:+.3g}" for step in steps), f"{means[-1]:.4g}"]
    ax.secondary_yaxis("right").set_ticks(places, figures)
    ax.set_yticks(places, labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.use_sticky_edges = False  # a bar's start would otherwise become the edge of the axes
    ax.set_xlabel(f"{result._names.label(k, literal)}, with {percent(level)} intervals")
    return ax
