"""The colours and marks that all plots share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.plot._axes import Axes
from bnnmc.plot._labels import literal, literals, room
from bnnmc.plot._shortening import width

MODEL, DATA = "C0", "0.15"
GUIDE: dict[str, Any] = {"color": "0.45", "linewidth": 1, "linestyle": "--", "zorder": 1}
LEGEND: dict[str, Any] = {"fontsize": "small", "framealpha": 0.8, "edgecolor": "none"}
# Above this many points, a vector file holds them as one bitmap.
MOST_VECTOR_POINTS = 2000
# In the letters that `room` counts: the height of a line, and the width of a legend's key.
LINE, KEY = 2.3, 4
SMALL = 1.2  # so many small letters take the room of one
MOST_LINES, MOST_LEGEND_LINES = 3, 4


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def dots(ax: Axes, x: Floats, y: Floats, among: int = 1, **style: Any) -> None:
    """Scatter points, smaller and fainter if there are many. `among` counts the whole plot's."""
    n = max(among, len(x))
    usual = {"s": np.clip(3000 / n, 3, 16), "alpha": np.clip(30 / n**0.5, 0.2, 0.9), "zorder": 3}
    ax.scatter(x, y, linewidths=0, rasterized=n > MOST_VECTOR_POINTS, **(usual | style))


def band(ax: Axes, x: Floats, ends: Floats, alpha: float, label: str, color: str = MODEL) -> None:
    ax.fill_between(x, *ends, color=color, alpha=alpha, linewidth=0, label=label)


def side_labels(ax: Axes, names: Sequence[object], share: float = 0.5) -> list[str]:
    """Names to go one under another beside the axes, in this share of their width."""
    n_lines = int(np.clip(room(ax, "y") / (LINE * (len(names) + 1)), 1, MOST_LINES))
    return literals(names, int(share * room(ax, "x")), n_lines)


def name_ticks(ax: Axes, names: Sequence[object]) -> None:
    """Along the x axis: side by side if they fit on a few lines, or else slanted or upright."""
    each, style = (room(ax, "x") - 4) // len(names), dict[str, Any]()
    if max(width(str(name)) for name in names) <= each:
        labels = literals(names, each)
    elif each >= 10:
        labels, style = literals(names, each, MOST_LINES), {"fontsize": "small"}
    else:
        # A slanted label needs half as much room again as an upright one.
        pitch = room(ax, "x") / len(names) / LINE
        style = {"rotation": 45 if pitch > 1.25 else 90, "ha": "right", "rotation_mode": "anchor"}
        style |= {"va": "top" if pitch > 1.25 else "center"}
        style["fontsize"] = ax.xaxis.label.get_fontsize() * np.clip(pitch, 0.5, 1 / SMALL)
        labels = literals(names, int(room(ax, "y") * (0.55 if pitch > 1.25 else 0.45)))
    ax.set_xticks(range(len(names)), labels, **style)


def label_ranked_inputs(ax: Axes, labels: list[str], n_inputs: int) -> None:
    """The y axis of horizontal bars, with the first input at the top."""
    n_shown = len(labels)
    ax.set_yticks(range(n_shown), labels)
    ax.set_ylim(n_shown - 0.4, -0.6)
    ax.locator_params("x", nbins=5)  # long names leave no room for more
    ax.set_ylabel("input" if n_shown == n_inputs else f"top {n_shown} of {n_inputs} inputs")


def legend(ax: Axes, marks: list[Any], labels: list[str], **style: Any) -> None:
    """Add a legend, then its labels, since matplotlib 3.9 drops one that starts with "_"."""
    texts = ax.legend(marks, [""] * len(labels), **style).get_texts()
    for text, label in zip(texts, labels, strict=True):
        text.set_text(label)


def legend_of_names(
    ax: Axes, marks: list[Any], names: Sequence[object], n_columns: int, column: object = None
) -> None:
    """On top, and no wider than the axes. The names may be the values of one `column`."""
    letters, title = int(SMALL * room(ax, "x")) - KEY, None
    fewest = min(-(-len(names) // (MOST_LEGEND_LINES - (column is not None))), n_columns)
    if column is not None:
        named = [f"{column} = {name}" for name in names]
        fits = max(map(width, named)) + KEY <= letters // fewest
        names, title = (named, None) if fits else (names, literal(column))
    longest = max(width(str(name)) for name in names)
    n_columns = int(np.clip(letters // (longest + KEY), fewest, n_columns))
    legend_on_top(ax, marks, literals(names, letters // n_columns - KEY), n_columns, title)


def legend_on_top(
    ax: Axes, marks: list[Any], labels: list[str], n_columns: int = 1, title: str | None = None
) -> None:
    """Extend the y axis and put a legend above the data, which may fill every corner."""
    n_lines = min(-(-len(labels) // n_columns) + bool(title), MOST_LEGEND_LINES)
    low, high = ax.get_ylim()
    top = high + (0.03 + 0.09 * n_lines) * (high - low)
    ax.set_ylim(low, top, auto=None)
    ax.update_datalim([(0, top)], updatex=False)  # so that the room outlasts a user's own lines
    spacing: dict[str, Any] = {"handlelength": 1.2, "handletextpad": 0.4, "columnspacing": 0.9}
    spacing |= {"title": title, "title_fontsize": "small"}
    legend(ax, marks, labels, loc="upper center", ncols=n_columns, **spacing, **LEGEND)
