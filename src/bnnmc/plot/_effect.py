"""The effect of one input as a curve, and of two as several curves or a map."""

from collections.abc import Hashable

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.columns import Column
from bnnmc.data.columns.date import EPOCH
from bnnmc.data.columns.duration import from_seconds
from bnnmc.data.settings import check_fraction
from bnnmc.decisions.effects import Effect
from bnnmc.decisions.spans import AMOUNTS, scale_of
from bnnmc.decisions.subject import central
from bnnmc.plot._axes import Axes, axes_or_new, scale_axis
from bnnmc.plot._labels import label_axes, literal, output_label, room, wrapped
from bnnmc.plot._style import band, legend_of_names, legend_on_top, name_ticks, percent, side_labels

MOST_CURVES = 10  # the colours repeat after these
HEIGHT_ABOVE_NAMES = 0.75  # the share of the axes that categories' names may leave
HOUR = 3600


def effect(
    result: Effect, *, output: Hashable = None, level: float = 0.9, ax: Axes | None = None
) -> Axes:
    """What `bnnmc.effect` found, with the uncertainty of the mean.

    Of two columns, one with few values gives a curve for each. Otherwise colour is the mean, and
    contours are half the width of its interval.

    Parameters
    ----------
    result : Effect
    output : int or str, optional
        A target, or a class. By default the first target, or the last class; for one column, every
        class if there are over two.
    level : float
        The probability in each interval.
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
    >>> ax = bnnmc.plot.effect(bnnmc.effect(model, 0, 1, grid=(9, 3)))
    """
    if not isinstance(result, Effect):
        raise TypeError(f"result must come from bnnmc.effect, not be a {type(result).__name__}")
    level, outputs = check_fraction("level", level), shown_outputs(result, output)
    ax = axes_or_new(ax)
    if len(result.columns) == 1 or min(map(len, result._cells)) <= MOST_CURVES:
        draw_curves(ax, result, outputs, level)
    else:
        _draw_map(ax, result, outputs[0], level)
    return ax


def shown_outputs(result: Effect, output: Hashable) -> list[int]:
    names = result._names
    has_many = names.are_classes and len(names.outputs) > 2 and len(result.columns) == 1
    return (
        list(range(len(names.outputs))) if has_many and output is None else [names.output(output)]
    )


def places(column: Column, cells: Floats) -> np.ndarray:
    """The axis coordinates of cells."""
    if column.categories is not None:
        return np.arange(len(cells), dtype=float)
    if column.time_of_day or column.kind == "duration":
        return cells / HOUR
    return EPOCH + from_seconds(cells, "us") if column.kind == "date" else cells


def draw_curves(
    ax: Axes,
    result: Effect,
    outputs: list[int],
    level: float,
    scale: tuple[float, float] | None = None,
) -> None:
    """Draw an effect as curves with bands, on a vertical axis that spans at least `scale`."""
    names, columns, along = result._names, list(result._varied.values()), 0
    if len(columns) == 1:
        curves = [(str(names.outputs[k]), result._draws[..., k]) for k in outputs]
    else:
        sizes = [len(cells) for cells in result._cells]
        ranks = [
            (n > MOST_CURVES, c.categories is None, n) for c, n in zip(columns, sizes, strict=True)
        ]
        along = int(ranks[1] > ranks[0])
        words = columns[1 - along].words(result._cells[1 - along])
        draws = np.moveaxis(result._draws[..., outputs[0]], 2 - along, 0)
        curves = list(zip(words, draws, strict=True))
    x, marks = places(columns[along], result._cells[along]), []
    for order, (_, draws) in enumerate(curves):
        mean, ends, color = draws.mean(axis=0), central(draws, level), f"C{order}"
        if columns[along].categories is None and len(x) > 1:
            marks += ax.plot(x, mean, color=color)
            band(ax, x, ends, 0.25, "", color)
        else:
            shift = 0.5 * (order - (len(curves) - 1) / 2) / len(curves)
            beside = x if columns[along].categories is None else x + shift
            marks += ax.plot(beside, mean, "o", color=color)
            ax.vlines(beside, *ends, color=color)
    _name_axis(ax, "x", result, along)
    if scale is not None:
        ax.update_datalim([(0, scale[0]), (0, scale[1])], updatex=False)
        ax.autoscale_view(scalex=False)
    label = "probability" if len(outputs) > 1 else output_label(names, outputs[0])
    height = 1 if columns[along].categories is None else HEIGHT_ABOVE_NAMES
    ax.set_ylabel(wrapped(label, int(height * room(ax, "y"))))
    if len(curves) > 1:
        by = result.columns[1 - along] if len(columns) == 2 else None
        legend_of_names(ax, marks, [label for label, _ in curves], 4 - len(columns), by)
    else:
        legend_on_top(ax, [(ax.collections[-1], marks[0])], [f"mean, {percent(level)} interval"])


def _draw_map(ax: Axes, result: Effect, output: int, level: float) -> None:
    x, y = map(places, result._varied.values(), result._cells)
    draws = result._draws[..., output]
    edges = map(_edges, result._varied.values(), result._cells)
    mesh = ax.pcolormesh(*edges, draws.mean(axis=0).T, rasterized=True)
    label = wrapped(output_label(result._names, output), room(ax, "y"))
    ax.figure.colorbar(mesh, ax=ax, label=label)
    _name_axis(ax, "x", result, 0)
    _name_axis(ax, "y", result, 1)
    lower, upper = central(draws, level)
    lines = ax.contour(x, y, (upper - lower).T / 2, levels=4, colors="white", linewidths=0.8)
    ax.clabel(lines, fmt="±%.2g", fontsize="small")


def _edges(column: Column, cells: Floats) -> np.ndarray:
    """The edges of the map's tiles: halfway between the cells, on the axis's scale."""
    if column.categories is not None:
        return np.arange(len(cells) + 1) - 0.5
    scale = scale_of(column, cells)
    centres = np.pad(scale.positions(cells), 1, "reflect", reflect_type="odd")
    middles = (centres[1:] + centres[:-1]) / 2
    # The outer tiles of a log scale end at their cells, so that none reaches across 0.
    return places(
        column, np.clip(scale.cells(middles), cells.min(), cells.max()) if scale.is_log else middles
    )


def _name_axis(ax: Axes, side: str, result: Effect, place: int) -> None:
    column, cells = list(result._varied.values())[place], result._cells[place]
    axis, in_hours = getattr(ax, f"{side}axis"), column.time_of_day or column.kind == "duration"
    name = literal(result.columns[place], result._names.inputs)
    label_axes(ax, **{side: name + " (hours)" * in_hours})
    if column.categories is not None:
        if side == "x":
            name_ticks(ax, column.words(cells))
        else:
            ax.set_yticks(range(len(cells)), side_labels(ax, column.words(cells), 0.35))
        ax.set(**{f"{side}lim": (-0.5, len(cells) - 0.5)})
    elif column.kind in AMOUNTS:
        scale_axis(ax, side, places(column, cells))
    elif not in_hours:
        from matplotlib.dates import ConciseDateFormatter

        axis.set_major_formatter(ConciseDateFormatter(axis.get_major_locator()))
