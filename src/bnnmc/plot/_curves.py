"""Predictions as a function of one input."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from bnnmc.data.checks import Floats, as_numbers, check_table_shape, check_targets
from bnnmc.data.columns import Column
from bnnmc.data.decades import Scale
from bnnmc.data.settings import check_flag, check_fraction
from bnnmc.decisions.effects import DRAWS, Effect, effect
from bnnmc.decisions.names import input_names, position
from bnnmc.decisions.subject import central, network_fit, thinned
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.plot._axes import Axes, axes_or_new, scale_axis
from bnnmc.plot._effect import draw_curves, places, shown_outputs
from bnnmc.plot._labels import choose_output, label_axes, literal
from bnnmc.plot._models import Model, as_fitted, check_regressor, estimator_of
from bnnmc.plot._style import DATA, MODEL, band, dots, legend_on_top, percent
from bnnmc.selection.networks import Networks

FIT_POINTS, MARGIN = 200, 0.1  # the margin shows the bands widen beyond the data
SCALE_ROWS = 2000  # enough to find the range of the predictions, at less cost than one curve
SCALE_LEVEL = 0.99  # above the usual levels, so that a band seldom widens the shared scale


def fit(
    model: Model,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    output: int | str | None = None,
    level: float = 0.9,
    span: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A regression on one input: the data, the mean, and bands for the function and for new data.

    Parameters
    ----------
    model : fitted regressor
        Anything with a `predictive` method, such as a network, a grid or a comparison.
    X, y : array-like of shapes (rows, 1) and (rows,) or (rows, outputs), optional
        The points to show. By default a network's training data.
    output : int or str, optional
        The target, by position or name. By default the first.
    level : float
        The probability in each interval.
    span : (float, float), optional
        The range of the input. By default a little more than that of the points.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> X = np.linspace(-1, 1, 30)[:, None]
    >>> y = np.random.default_rng(0).normal(X[:, 0], 0.2)
    >>> ax = bnnmc.plot.fit(bnnmc.BayesianLinearRegression().fit(X, y), X, y)
    """
    check_regressor(model, instead="response")
    x, observed = _points(model, X, y)
    named = estimator_of(model)
    k, label = choose_output(named, output, observed.shape[1], y)
    grid = input_grid(x, span)
    rows = as_fitted(named, grid[:, None])
    new, function = model.predictive(rows), model.predictive(rows, noise=False)
    shape = (2, len(grid), -1)
    outer, inner = (np.reshape(p.interval(level), shape)[..., k] for p in (new, function))

    ax = axes_or_new(ax)
    dots(ax, x, observed[:, k], color=DATA, label="data")
    ax.plot(grid, function.mean.reshape(len(grid), -1)[:, k], color=MODEL, label="mean")
    band(ax, grid, inner, 0.3, f"{percent(level)}: function")
    band(ax, grid, outer, 0.15, f"{percent(level)}: new data")
    scale_axis(ax, "x", grid)
    label_axes(ax, x=literal(input_names(named, 1)[0]), y=label)
    ax.set(xlim=grid[[0, -1]])
    legend_on_top(ax, *ax.get_legend_handles_labels(), n_columns=2)
    return ax


def _points(model: Model, X: ArrayLike | None, y: ArrayLike | None) -> tuple[Floats, Floats]:
    if (X is None) != (y is None):
        raise ValueError("give both X and y, or neither")
    named = estimator_of(model)
    kinds = ["number"] * getattr(named, "n_features_in_", 1)
    if isinstance(named, NetworkEstimator):
        network = model._model if isinstance(model, Networks) else named._fitted.model
        kinds = [column.kind for column in network.columns]
    if kinds != ["number"]:
        raise ValueError("plot.fit needs a model of one numeric input: use plot.response")
    if X is None or y is None:
        if not hasattr(type(model), "_fitted"):
            raise ValueError(f"give X and y: a {type(model).__name__} does not keep its data")
        given = network_fit(model).model.given
        return given.X[:, 0], given.y
    table = as_numbers("X", X, allow_nan=True)
    check_table_shape(table.shape)
    if table.shape[1] != 1:
        raise ValueError(f"plot.fit needs X with one column, not {table.shape[1]}")
    return table[:, 0], check_targets(y, len(table), allow_nan=True).reshape(len(table), -1)


def input_grid(x: Floats, span: tuple[float, float] | None) -> Floats:
    if span is not None:
        ends = check_span(span)
        return Scale.of_range(*ends, x).spaced(*ends, FIT_POINTS)
    seen, scale = np.array([np.nanmin(x), np.nanmax(x)]), Scale.of(x)
    # On a log scale, a fraction of the range would be decades of extrapolation.
    margins = MARGIN * (np.abs(seen) if scale.is_log else np.ptp(seen) or 1)
    low, high = seen + np.array([-1, 1]) * margins
    return scale.spaced(low, high, FIT_POINTS)


def check_span(span: ArrayLike) -> tuple[float, float]:
    ends = as_numbers("span", span)
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise ValueError(f"span must be (low, high), not {span!r}")
    return ends[0], ends[1]


def response(
    model: NetworkEstimator,
    column: int | str = 0,
    *,
    output: Hashable = None,
    level: float = 0.9,
    ax: Axes | None = None,
    zoom: bool = False,
) -> Axes:
    """The prediction as one input varies, averaged over training rows (partial dependence).

    The band is the uncertainty of that curve, without noise. Categories get a point and a bar,
    and an input that spans decades a log axis.

    The vertical axis spans the model's predictions on its training rows. All inputs thus share a
    scale, on which one that does not matter looks flat.

    Parameters
    ----------
    model : BNNRegressor or BNNClassifier
        A fitted network.
    column : int or str
        The input, by position or name.
    output : int or str, optional
        A target, or a class. By default the first target, or every class if there are over two.
    level : float
        The probability in each interval.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    zoom : bool
        Whether to fit the vertical axis to this curve alone.

    Returns
    -------
    Axes

    See Also
    --------
    bnnmc.effect : The same curve as numbers, or a surface.

    Examples
    --------
    >>> X = np.linspace(-1, 1, 30)[:, None]
    >>> y = np.random.default_rng(0).normal(X[:, 0], 0.2)
    >>> model = bnnmc.BNNRegressor(hidden=2, random_state=0).fit(X, y)
    >>> ax = bnnmc.plot.response(model, 0)
    """
    fitted, level = network_fit(model), check_fraction("level", level)
    names = input_names(model, model.n_features_in_)
    index = position("column", column, names)
    known, zoom = fitted.model.columns[index], check_flag("zoom", zoom)
    if known.kind == "unused":
        ax = axes_or_new(ax)
        ax.text(0.5, 0.5, "left out of the model", ha="center", transform=ax.transAxes)
        ax.set(xlabel=literal(names[index], names), xticks=[], yticks=[])
        return ax
    return draw_response(model, effect(model, index), output=output, level=level, zoom=zoom, ax=ax)


def draw_response(
    model: NetworkEstimator,
    curve: Effect,
    *,
    output: Hashable,
    level: float,
    zoom: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw `response` from a computed effect, so that several outputs can share one."""
    outputs, ((index, column),) = shown_outputs(curve, output), curve._varied.items()
    is_mean = curve._names.wording == "{}"
    scale = _prediction_range(model, outputs) if is_mean and not zoom else None
    ax = axes_or_new(ax)
    draw_curves(ax, curve, outputs, level, scale)
    if column.categories is None:
        _rug(ax, column, network_fit(model).model.given.X[:, index])
    return ax


def _prediction_range(model: NetworkEstimator, outputs: list[int]) -> tuple[float, float]:
    ensemble = thinned(model, DRAWS[1])
    rows = ensemble.model.given.X[ensemble.model.given.weights > 0]
    if len(rows) > SCALE_ROWS:
        rows = np.random.default_rng(0).choice(rows, SCALE_ROWS, replace=False)
    ends = central(ensemble.function_draws(rows)[..., outputs], SCALE_LEVEL)
    return ends.min(), ends.max()


def _rug(ax: Axes, column: Column, cells: Floats) -> None:
    """Ticks where the training data lie, since the curve means little elsewhere."""
    ticks = np.unique(np.nanquantile(cells, np.linspace(0, 1, 101), method="nearest"))
    x, place = places(column, ticks), ax.get_xaxis_transform()
    ax.plot(x, np.zeros(len(x)), "|", color=DATA, alpha=0.5, ms=10, transform=place, scaley=False)
