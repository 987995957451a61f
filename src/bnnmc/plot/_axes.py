"""The axes that a plot draws on. matplotlib is an extra, so it is imported only here, on use."""

from typing import TYPE_CHECKING, NewType

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = NewType("Axes", object)


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plots need matplotlib: pip install matplotlib") from error
    return pyplot.subplots(layout="constrained")[1]
