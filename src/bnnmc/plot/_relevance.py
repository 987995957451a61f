"""The inputs in order of how much they matter."""

import numpy as np

from bnnmc.data.settings import check_count
from bnnmc.decisions.names import input_names
from bnnmc.decisions.subject import central, network_fit
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.plot._axes import Axes, axes_or_new
from bnnmc.plot._models import is_classifier
from bnnmc.plot._style import DATA, MODEL, label_ranked_inputs, side_labels


def relevance(
    model: NetworkEstimator, *, level: float = 0.9, top: int = 20, ax: Axes | None = None
) -> Axes:
    """A bar for each of the `top` inputs with the largest `relevance_`, with its interval.

    An interval that reaches 0 marks an effect that the data do not establish. A `monotone` input's
    never quite does.

    Parameters
    ----------
    model : BNNRegressor or BNNClassifier
        A fitted network.
    level : float
        The probability in each interval, which comes from `relevance_draws_`.
    top : int
        The most inputs to show.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    See Also
    --------
    bnnmc.sensitivity : Shares of the variance, within bounds that you choose.

    Examples
    --------
    >>> X = np.linspace(-1, 1, 30)[:, None]
    >>> y = np.random.default_rng(0).normal(X[:, 0], 0.2)
    >>> model = bnnmc.BNNRegressor(hidden=2, random_state=0).fit(X, y)
    >>> ax = bnnmc.plot.relevance(model)
    """
    values, draws = network_fit(model).relevance
    order = np.argsort(-values, kind="stable")[: check_count("top", top)]
    names, places = input_names(model, len(values)), np.arange(len(order))
    ax = axes_or_new(ax)
    ax.barh(places, values[order], color=MODEL, height=0.7)
    if len(draws):
        ax.hlines(places, *central(draws[:, order], level).clip(0), color=DATA, linewidth=1.2)
    ax.set_xlim(left=0)
    label_ranked_inputs(ax, side_labels(ax, [names[i] for i in order]), len(values))
    unit = "on probability" if is_classifier(model) else "/ target sd"
    ax.set_xlabel(f"sd of the effect {unit}")
    return ax
