"""Sobol indices, ranked."""

from collections.abc import Hashable

import numpy as np

from bnnmc.data.settings import check_count
from bnnmc.decisions.sensitivities import Sensitivity
from bnnmc.plot._axes import Axes, axes_or_new
from bnnmc.plot._labels import output_label, room, wrapped
from bnnmc.plot._shortening import width
from bnnmc.plot._style import DATA, LEGEND, MODEL, label_ranked_inputs, side_labels

BARS = ("first", "alone", -0.2, 0.45), ("total", "with interactions", 0.2, 1)  # offset, opacity
MARGIN = 6  # letters beside the axes


def sensitivity(
    result: Sensitivity,
    *,
    output: Hashable = None,
    level: float = 0.9,
    top: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """First-order and total indices of the `top` inputs. A star marks a correlated input.

    Parameters
    ----------
    result : Sensitivity
    output : int or str, optional
        A target, or a class. By default the first target, or the last class.
    level : float
        The probability in each interval.
    top : int
        The most inputs to show.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> X = np.random.default_rng(0).random((30, 2))
    >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
    >>> model = bnnmc.BNNRegressor(**quick).fit(X, X.prod(axis=1))
    >>> ax = bnnmc.plot.sensitivity(bnnmc.sensitivity(model, n_points=256))
    """
    if not isinstance(result, Sensitivity):
        raise TypeError(
            f"result must come from bnnmc.sensitivity, not be a {type(result).__name__}"
        )
    k = result._names.output(output)
    figures = {index: result._figures(index, level)[..., k] for index, *_ in BARS}
    order = np.argsort(-figures["total"][0], kind="stable")[: check_count("top", top)]
    ax, places = axes_or_new(ax), np.arange(len(order))
    for index, label, offset, opacity in BARS:
        mean, lower, upper = figures[index][:, order]
        ax.barh(places + offset, mean, height=0.38, color=MODEL, alpha=opacity, label=label)
        ax.hlines(places + offset, lower, upper, color=DATA, linewidth=1)
    names = [result.inputs[j] for j in order]
    stars = [" *" * (name in result.correlated) for name in names]
    labels = [label + star for label, star in zip(side_labels(ax, names, 0.45), stars, strict=True)]
    label_ranked_inputs(ax, labels, len(result.inputs))
    caution = "\n* correlated with other inputs, so this may mislead" * bool(result.correlated)
    label = f"share of the variance of {output_label(result._names, k)}{caution}"
    # The label is centred on the axes, which long names push to one side.
    longest = max(width(line) for own in labels for line in own.split("\n"))
    ax.set_xlabel(wrapped(label, room(ax, "x") + MARGIN - longest))
    ax.set_xlim(left=0)
    ax.legend(loc="lower right", **LEGEND)
    return ax
