"""The colours and marks that all plots share."""

from typing import Any

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.plot._axes import Axes

MODEL, DATA = "C0", "0.15"
GUIDE: dict[str, Any] = {"color": "0.45", "linewidth": 1, "linestyle": "--", "zorder": 1}
LEGEND: dict[str, Any] = {"fontsize": "small", "framealpha": 0.8, "edgecolor": "none"}
# Above this many points, a vector file holds them as one bitmap.
MOST_VECTOR_POINTS = 2000


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def dots(ax: Axes, x: Floats, y: Floats, among: int = 1, **style: Any) -> None:
    """Scatter points, smaller and fainter if there are many. `among` counts the whole plot's."""
    n = max(among, len(x))
    usual = {"s": np.clip(3000 / n, 3, 16), "alpha": np.clip(30 / n**0.5, 0.2, 0.9), "zorder": 3}
    ax.scatter(x, y, linewidths=0, rasterized=n > MOST_VECTOR_POINTS, **(usual | style))


def band(ax: Axes, x: Floats, ends: Floats, alpha: float, label: str, color: str = MODEL) -> None:
    ax.fill_between(x, *ends, color=color, alpha=alpha, linewidth=0, label=label)


def label_ranked_inputs(ax: Axes, labels: list[str], n_inputs: int) -> None:
    """The y axis of horizontal bars, with the first input at the top."""
    n_shown = len(labels)
    ax.set_yticks(range(n_shown), labels)
    ax.set_ylim(n_shown - 0.4, -0.6)
    ax.set_ylabel("input" if n_shown == n_inputs else f"top {n_shown} of {n_inputs} inputs")


def legend(ax: Axes, marks: list[Any], labels: list[str], **style: Any) -> None:
    """Add a legend, then its labels, since matplotlib 3.9 drops one that starts with "_"."""
    texts = ax.legend(marks, [""] * len(labels), **style).get_texts()
    for text, label in zip(texts, labels, strict=True):
        text.set_text(label)


def legend_on_top(ax: Axes, marks: list[Any], labels: list[str], n_columns: int = 1) -> None:
    """Extend the y axis and put a legend above the data, which may fill every corner."""
    n_lines = min(-(-len(labels) // n_columns), 4)
    low, high = ax.get_ylim()
    top = high + (0.03 + 0.09 * n_lines) * (high - low)
    ax.set_ylim(low, top, auto=None)
    ax.update_datalim([(0, top)], updatex=False)  # so that the room outlasts a user's own lines
    spacing: dict[str, Any] = {"handlelength": 1.2, "handletextpad": 0.4, "columnspacing": 0.9}
    legend(ax, marks, labels, loc="upper center", ncols=n_columns, **spacing, **LEGEND)
