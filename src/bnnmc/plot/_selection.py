"""Pictures of a grid posterior and of a comparison of models."""

from typing import Any

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_choice
from bnnmc.decisions.names import position
from bnnmc.plot._axes import Axes, axes_or_new
from bnnmc.plot._style import GUIDE, MODEL, legend_on_top, side_labels
from bnnmc.selection.comparison import Comparison
from bnnmc.selection.grid import GridPosterior


def grid(
    posterior: GridPosterior,
    first: int | str = "hidden_biases[0]",
    second: int | str = "hidden_weights[0, 0]",
    *,
    ax: Axes | None = None,
) -> Axes:
    """The joint density of two weights.

    Parameters
    ----------
    posterior : GridPosterior
        From `bnnmc.grid_posterior`.
    first, second : int or str
        The weights across and up, by position or name.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> X = np.linspace(-1, 1, 30)[:, None]
    >>> y = np.random.default_rng(0).normal(X[:, 0], 0.2)
    >>> posterior = bnnmc.grid_posterior(bnnmc.BNNRegressor(hidden=1, prior="gaussian"), X, y)
    >>> ax = bnnmc.plot.grid(posterior)
    """
    if not isinstance(posterior, GridPosterior):
        raise TypeError(f"plot.grid needs a grid_posterior, not a {type(posterior).__name__}")
    names = posterior.names
    across, up = position("first", first, names), position("second", second, names)
    if across == up:
        raise ValueError(f"first and second must differ, but both are {names[up]}")
    x, y, density = posterior.marginal(across, up)
    ax = axes_or_new(ax)
    from matplotlib.colors import PowerNorm

    # A root scale keeps a broad, low branch visible beside a narrow, high one.
    mesh = ax.pcolormesh(x, y, density.T, cmap="Blues", norm=PowerNorm(0.5, 0), rasterized=True)
    ax.set_facecolor(mesh.cmap(0))  # no seam if the view is widened
    ax.figure.colorbar(mesh, ax=ax, label="posterior density")
    ax.set(xlabel=names[across], ylabel=names[up])
    if not posterior.reliable:
        ax.set_title("unreliable: the grid is too coarse", loc="right", fontsize="small")
    return ax


def comparison(result: Comparison, *, criterion: str | None = None, ax: Axes | None = None) -> Axes:
    """How far each model is behind the highest, with two standard errors.

    Parameters
    ----------
    result : Comparison
        From `bnnmc.compare`.
    criterion : {"evidence", "held_out"}, optional
        By default the one that the comparison trusts.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> X = np.linspace(-1, 1, 30)[:, None]
    >>> y = np.random.default_rng(0).normal(X[:, 0], 0.2)
    >>> models = {f"alpha {a}": bnnmc.BayesianLinearRegression(a) for a in (0.1, 10)}
    >>> ax = bnnmc.plot.comparison(bnnmc.compare(models, X, y))
    """
    if not isinstance(result, Comparison):
        raise TypeError(f"plot.comparison needs compare's result, not a {type(result).__name__}")
    criterion = result.criterion if criterion is None else criterion
    if check_choice("criterion", criterion, ("evidence", "held_out")) == "evidence":
        rows = [(e.log_evidence, e.stderr, e.reliable) for e in result.evidence.values()]
        label = "log evidence"
    else:
        rows = [(result.held_out[k], result.held_out_stderr[k], True) for k in result.models]
        label = "held-out score"
    scores, errors, reliable = map(np.array, zip(*rows, strict=True))
    known = np.isfinite(scores)
    if not known.any():
        raise ValueError(f"no model has a finite {label}: print the comparison to see why")
    gaps, places = scores - scores[known].max(), np.arange(len(scores))

    ax = axes_or_new(ax)
    for shown, fill, words in (
        (known & reliable, MODEL, "± 2 standard errors"),
        (known & ~reliable, "white", "unreliable"),
    ):
        if shown.any():
            style: dict[str, Any] = {"fmt": "o", "color": MODEL, "mfc": fill, "label": words}
            ax.errorbar(gaps[shown], places[shown], xerr=2 * errors[shown], **style)
    ax.axvline(0, **GUIDE)
    _write_gaps(ax, gaps)
    labels = side_labels(ax, list(result.weights), 0.35)
    names = [
        f"{label} ({weight:.0%}{', best' * (name == result.best)})"
        for label, (name, weight) in zip(labels, result.weights.items(), strict=True)
    ]
    ax.set_yticks(places, names)
    ax.set(xlabel=f"{label} \N{MINUS SIGN} highest (nats)", ylabel="model (share in predictions)")
    ax.set_ylim(len(places) - 0.5, -0.5)
    legend_on_top(ax, *ax.get_legend_handles_labels(), n_columns=2)
    return ax


def _write_gaps(ax: Axes, gaps: Floats) -> None:
    """Write each gap as a number, since one model far behind hides those between the others."""
    above: dict[str, Any] = {"xytext": (0, 6), "textcoords": "offset points", "fontsize": "small"}
    for place, gap in enumerate(gaps):
        if not np.isfinite(gap):
            across = ax.get_yaxis_transform()
            ax.text(
                0.5, place, "no estimate", ha="center", va="center", transform=across, size="small"
            )
        elif round(gap, 1):
            ax.annotate(f"\N{MINUS SIGN}{-gap:,.1f}", (gap, place), ha="center", **above)
    ax.margins(x=0.1)
