"""The axes that a plot draws on. matplotlib is an extra, so it is imported only here, on use."""

import math
from typing import TYPE_CHECKING, NewType

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.decades import Scale

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = NewType("Axes", object)

MOST_TICKS = 7  # powers of ten that fit along a small figure


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plots need matplotlib: pip install matplotlib") from error
    return pyplot.subplots(layout="constrained")[1]


def scale_axis(ax: Axes, side: str, grid: Floats) -> None:
    """Make the "x" or "y" axis logarithmic if the `grid` along it is, and linear near any 0."""
    scale, set_scale = Scale.of(grid), getattr(ax, f"set_{side}scale")
    if scale.is_log and grid.min() >= scale.knee:
        set_scale("log")
    elif scale.is_log:
        first = math.ceil(math.log10(scale.knee))
        set_scale("symlog", linthresh=10.0**first)
        _thin_ticks(ax, side, grid, first)


def _thin_ticks(ax: Axes, side: str, grid: Floats, first: int) -> None:
    """matplotlib labels every decade of a symmetric log axis, even where the labels overlap."""
    sizes = 10.0 ** np.arange(first, math.floor(math.log10(np.abs(grid).max())) + 1)
    stride = math.ceil(len(sizes) * (1 + (grid.min() < 0 < grid.max())) / MOST_TICKS)
    if stride > 1:
        ticks = np.unique(np.outer([-1, 0, 1], sizes[stride - 1 :: stride]))
        getattr(ax, f"set_{side}ticks")(ticks[(grid.min() <= ticks) & (ticks <= grid.max())])
