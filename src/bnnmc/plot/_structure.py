"""Forecasts, survival curves, and a treatment's effect in each row."""

from collections.abc import Hashable

import numpy as np

from bnnmc.data.frames import TableLike
from bnnmc.data.notices import muted
from bnnmc.data.settings import check_fraction
from bnnmc.decisions import lifetimes
from bnnmc.decisions.contrasts import Contrast
from bnnmc.decisions.lifetimes import Survival
from bnnmc.decisions.subject import Names, central, network_fit
from bnnmc.estimators.regressor import BNNRegressor
from bnnmc.model.effects.process import Process
from bnnmc.plot._axes import Axes, axes_or_new
from bnnmc.plot._effect import places
from bnnmc.plot._labels import label_axes, literal, literals, output_label, room
from bnnmc.plot._shortening import width
from bnnmc.plot._style import (
    DATA,
    GUIDE,
    MODEL,
    band,
    dots,
    legend_of_names,
    legend_on_top,
    percent,
)

MOST_SERIES, PAST_FOR_EACH_STEP = 6, 6
TITLE_SIZE = 1.2  # over that of other text


def forecast(
    model: BNNRegressor,
    ahead: int | TableLike = 12,
    *,
    output: Hashable = None,
    level: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """The latest training rows, and the median and interval of those to come.

    Parameters
    ----------
    model : BNNRegressor
        Fitted with a time. Of several series, the first six are drawn.
    ahead : int or table
        The number of steps, with any other inputs unknown; or the rows to predict.
    output : int or str, optional
        The target. By default the first.
    level : float
        The probability in each interval.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> X, y = np.arange(30)[:, None], np.random.default_rng(0).normal(size=30).cumsum()
    >>> ax = bnnmc.plot.forecast(bnnmc.BNNRegressor(time=0, n_draws=50).fit(X, y), 6)
    """
    fitted, names = network_fit(model).model, Names.of(model)
    if names.are_classes or not fitted.terms_of(Process):
        raise ValueError("plot.forecast needs a BNNRegressor that was fitted with a time")
    process, k = fitted.terms_of(Process)[-1], names.output(output)
    with muted():  # the future is outside the training range
        cells = model._cells(model.future_rows(ahead) if isinstance(ahead, int) else ahead)
    column, by, past = fitted.columns[process.column], list(process.by), fitted.distinct
    reach = PAST_FOR_EACH_STEP * (np.nanmax(cells[:, process.column]) - process.last)
    is_recent = past.X[:, process.column] >= (process.last - reach if reach > 0 else -np.inf)
    ax, marks, labels = axes_or_new(ax), [], []
    keys = np.unique(cells[:, by], axis=0)[:MOST_SERIES] if by else np.zeros((1, 0))
    for order, key in enumerate(keys):
        own = cells[(cells[:, by] == key).all(axis=1)]
        own, color = own[np.argsort(own[:, process.column])], f"C{order}"
        with muted():
            predictive = model.predictive(fitted.columns.frame(own))
        median, *ends = (
            each.reshape(len(own), -1)[:, k]
            for each in (predictive.median, *predictive.interval(level))
        )
        seen, x = (
            past.take(is_recent & (past.X[:, by] == key).all(axis=1)),
            places(column, own[:, process.column]),
        )
        if len(seen):
            seen = seen.take(np.argsort(seen.X[:, process.column]))
            times, tint = seen.X[:, process.column], color if by else DATA
            dots(ax, places(column, times), seen.y[:, k], color=tint)
            if np.diff(times).all():  # one value at a time is a path
                ax.plot(places(column, times), seen.y[:, k], ":", color=tint, linewidth=0.8)
        marks += ax.plot(x, median, color=color)
        band(ax, x, np.array(ends), 0.25, "", color)
        words = (
            fitted.columns[j].words(np.array([cell]))[0] for j, cell in zip(by, key, strict=True)
        )
        labels.append(", ".join(words) or f"median, {percent(level)} interval")
    label_axes(ax, x=literal(names.inputs[process.column]), y=output_label(names, k))
    if column.kind == "date":
        from matplotlib.dates import ConciseDateFormatter

        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    legend_of_names(ax, marks, labels, 3)
    return ax


def survival(result: Survival, *, level: float = 0.9, ax: Axes | None = None) -> Axes:
    """What `bnnmc.survival` found: each curve with its credible band.

    Parameters
    ----------
    result : Survival
        Or a fitted BNNRegressor, for the curve of all its rows.
    level : float
        The probability in each band.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> X, y = (np.arange(30) % 2)[:, None], np.random.default_rng(0).lognormal(size=30)
    >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit(X, y.clip(0, 2), censored=y > 2)
    >>> ax = bnnmc.plot.survival(bnnmc.survival(model, by=0))
    """
    if isinstance(result, BNNRegressor):
        result = lifetimes.survival(result)
    if not isinstance(result, Survival):
        raise TypeError(f"result must come from bnnmc.survival, not be a {type(result).__name__}")
    ends, order, ax = central(result._draws, level), np.argsort(result.times), axes_or_new(ax)
    marks, labels = [], [f"mean, {percent(level)} interval"]
    if (by := result._by) is not None:
        labels = [f"{v:g}" if isinstance(v, float) else str(v) for v in by]
    for k, mean in enumerate(result._draws.mean(axis=0)):
        marks += ax.plot(result.times[order], mean[order], color=f"C{k}")
        band(ax, result.times[order], ends[:, k, order], 0.25, "", f"C{k}")
    ax.set(xlabel=literal(result._target), ylabel="chance of outlasting it", ylim=(0, 1))
    legend_of_names(ax, marks, labels, 2, None if by is None else by.name)
    ax.set_yticks(np.linspace(0, 1, 6))
    return ax


def contrast(
    result: Contrast, *, output: Hashable = None, level: float = 0.9, ax: Axes | None = None
) -> Axes:
    """What `bnnmc.contrast` found: the rows' effects in order, and their average.

    Parameters
    ----------
    result : Contrast
    output : int or str, optional
        A target, or a class. By default the first target, or the last class.
    level : float
        The probability in the average's interval. Those of the rows hold 90%.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> X = np.column_stack([np.linspace(0, 1, 40), np.arange(40) % 2])
    >>> y = np.random.default_rng(0).normal(X[:, 0] * X[:, 1], 0.1)
    >>> model = bnnmc.BNNRegressor(hidden=2, treatment=1, random_state=0).fit(X, y)
    >>> ax = bnnmc.plot.contrast(bnnmc.contrast(model, 1))
    """
    if not isinstance(result, Contrast):
        raise TypeError(f"result must come from bnnmc.contrast, not be a {type(result).__name__}")
    names, level = result._names, check_fraction("level", level)
    k = names.output(output)
    rows = result.by_row.iloc[k :: len(names.outputs)].sort_values("mean")
    x, ax = 100 * (np.arange(len(rows)) + 0.5) / len(rows), axes_or_new(ax)
    band(ax, x, rows[["lower", "upper"]].to_numpy().T, 0.2, "")
    marks = [
        *ax.plot(x, rows["mean"], color=MODEL),
        ax.axhline(result._draws[:, k].mean(), color="C1"),
    ]
    labels = ["each row, 90% interval", f"average, {percent(level)} interval"]
    ax.axhspan(*central(result._draws[:, k], level), color="C1", alpha=0.25, linewidth=0)
    ax.axhline(1 if result._scale == "ratio" else 0, **GUIDE)
    if "overlap" in rows and (is_apart := ~rows["overlap"].to_numpy()).any():
        marks += ax.plot(x[is_apart], rows["mean"][is_apart], "x", color=DATA, ms=4)
        labels.append("no overlap")
    label_axes(ax, x="rows, by their effect (%)", y=f"{result._scale} in {output_label(names, k)}")
    ax.set(xlim=(0, 100), title=_contrast_title(result, int(room(ax, "x") / TITLE_SIZE)))
    legend_on_top(ax, marks, labels, n_columns=2)
    return ax


def _contrast_title(result: Contrast, letters: int) -> str:
    """On one line if it fits, or else with a line for the column and for each of its values."""
    if width(result._words) <= letters:
        return literals([result._words], letters)[0]
    values = (f"{each:g}" if isinstance(each, float) else each for each in result.values)
    first, second = literals(values, letters - len("against "))
    return f"{literals([result.column], letters - 2)[0]} =\n{second}\nagainst {first}"
