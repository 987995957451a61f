"""What a prior assumes: the density of a weight, or the functions that it draws."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from bnnmc.data.settings import resolve_setting
from bnnmc.decisions.names import input_names
from bnnmc.decisions.subject import central
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.model.priors import PRIORS, GaussianPrior, JeffreysPrior
from bnnmc.plot._axes import Axes, axes_or_new, scale_axis
from bnnmc.plot._curves import check_span, input_grid
from bnnmc.plot._labels import choose_output, label_axes, literal
from bnnmc.plot._models import as_fitted, estimator_of, is_classifier
from bnnmc.plot._style import DATA, MODEL, dots, legend_on_top
from bnnmc.selection.prior_draws import prior_predictive

DENSITY_POINTS = 801  # odd, so that zero is one of them
# Under a heavy-tailed prior, one wild function would flatten all the others.
SHARE_IN_VIEW = 0.9


def prior(
    subject: NetworkEstimator | GaussianPrior | JeffreysPrior | str,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    output: Hashable = None,
    n_draws: int = 20,
    span: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """For a prior, a weight's density before any constraints. For an estimator, its functions.

    Parameters
    ----------
    subject : JeffreysPrior, GaussianPrior, str, BNNRegressor or BNNClassifier
        A prior or its name; or an estimator, which need not be fitted.
    X, y : array-like of shapes (rows, 1) and (rows,) or (rows, outputs), optional
        Data, which give an estimator's prior its units and nothing else.
    output : int or str, optional
        A target, or a class. By default the first target, or the last class.
    n_draws : int
        How many functions to draw.
    span : (float, float), optional
        The range of the weight, or of the input.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = bnnmc.plot.prior(bnnmc.GaussianPrior(scale=2.0))
    """
    if isinstance(subject, NetworkEstimator):
        if X is None or y is None:
            raise ValueError("an estimator's prior needs X and y, for its units")
        return _functions(subject, X, y, output, n_draws, span, ax)
    if X is not None or y is not None:
        raise ValueError("to draw functions, give an estimator, such as BNNRegressor(prior=...)")
    pdf, reach, label = resolve_setting("prior", subject, PRIORS)._density()
    weights = np.linspace(*check_span((-reach, reach) if span is None else span), DENSITY_POINTS)
    ax = axes_or_new(ax)
    ax.plot(weights, pdf(weights), label=label)
    ax.set(xlabel="weight, in standardised units", ylabel="prior density")
    ax.margins(x=0)
    ax.set_ylim(bottom=0, auto=None)
    legend_on_top(ax, *ax.get_legend_handles_labels())
    return ax


def _functions(
    estimator: NetworkEstimator,
    X: ArrayLike,
    y: ArrayLike,
    output: Hashable,
    n_draws: int,
    span: tuple[float, float] | None,
    ax: Axes | None,
) -> Axes:
    drawn = prior_predictive(estimator, X, y, n_draws=n_draws)
    model, given = estimator_of(drawn), drawn._model.given
    if [column.kind for column in drawn._model.columns] != ["number"]:
        raise ValueError("plot.prior needs one numeric input: use bnnmc.prior_predictive")
    grid = input_grid(given.X[:, 0], span)
    values = drawn.function_draws(as_fitted(model, grid[:, None])).reshape(n_draws, len(grid), -1)
    k, label = choose_output(model, output, values.shape[2], y)

    ax = axes_or_new(ax)
    ax.plot(grid, values[..., k].T, color=MODEL, linewidth=1, alpha=0.5)
    ax.lines[-1].set_label("prior draws")
    if is_classifier(model):
        low, high = 0.0, 1.0
    else:
        dots(ax, given.X[:, 0], given.y[:, k], color=DATA, label="data")
        in_view = np.append(given.y[:, k], central(values[..., k].ravel(), SHARE_IN_VIEW))
        low, high = np.nanmin(in_view), np.nanmax(in_view)
    margin = (high - low) / 20
    label_axes(ax, x=literal(input_names(model, 1)[0]), y=label)
    scale_axis(ax, "x", grid)
    ax.set(xlim=grid[[0, -1]], ylim=(low - margin, high + margin))
    legend_on_top(ax, *ax.get_legend_handles_labels(), n_columns=2)
    return ax
