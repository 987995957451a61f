"""The trade-off between goals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats, listed
from bnnmc.plot._axes import Axes, axes_or_new
from bnnmc.plot._labels import literal
from bnnmc.plot._style import DATA, LEGEND, MODEL, dots, percent


def front(
    recipes: pd.DataFrame,
    goals: Sequence[str] | None = None,
    *,
    runs: pd.DataFrame | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The recipes of a Pareto front, by their index, with the intervals of their means.

    Parameters
    ----------
    recipes : DataFrame
        From `bnnmc.best`.
    goals : list of str, optional
        The two along the axes, and any third for the colour. By default the first three.
    runs : DataFrame, optional
        Measured results to show behind it, in columns named as the goals are.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> X = np.linspace(0, 1, 12)[:, None]
    >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
    >>> model = bnnmc.BNNRegressor(**quick).fit(X, X[:, 0])
    >>> ax = bnnmc.plot.front(bnnmc.best(model, {"y": "max", "x": "min"}, n=3))
    """
    if not isinstance(recipes, pd.DataFrame):
        raise TypeError(f"recipes must come from bnnmc.best, not be a {type(recipes).__name__}")
    names = list(recipes.attrs.get("goals", [])[:3] if goals is None else goals)
    if len(names) not in (2, 3):
        raise ValueError(f"a front is drawn for two or three goals, not for {names}")
    (x, *x_ends), (y, *y_ends), *third = (_figures(recipes, name) for name in names)
    ax = axes_or_new(ax)
    if runs is not None:
        measured = (pd.to_numeric(runs[name], errors="coerce").to_numpy() for name in names[:2])
        dots(ax, next(measured), next(measured), color="0.6", label="runs")
    ax.hlines(y, *x_ends, color=MODEL, alpha=0.6, linewidth=1)
    ax.vlines(x, *y_ends, color=MODEL, alpha=0.6, linewidth=1)
    level = f", with {percent(recipes.attrs['level'])} intervals" if recipes.attrs else ""
    marks = ax.scatter(x, y, c=third[0][0] if third else MODEL, zorder=4, label=f"recipes{level}")
    if third:
        ax.figure.colorbar(marks, ax=ax, label=literal(names[2]))
    for label, *place in zip(recipes.index, x, y, strict=True):
        ax.annotate(
            literal(label),
            (place[0], place[1]),
            (4, 4),
            textcoords="offset points",
            color=DATA,
            fontsize="small",
        )
    ax.set(xlabel=literal(names[0]), ylabel=literal(names[1]))
    ax.legend(**LEGEND)
    return ax


def _figures(recipes: pd.DataFrame, name: str) -> Floats:
    """The mean and the ends. An input is known exactly."""
    if f"{name}_mean" in recipes:
        return recipes[[f"{name}_{end}" for end in ("mean", "lower", "upper")]].to_numpy(float).T
    if name not in recipes:
        raise ValueError(f"recipes has no figures for {name!r}, only {listed(list(recipes), 20)}")
    return np.tile(recipes[name].to_numpy(float), (3, 1))
