"""The tails of a result whose inputs have tolerances."""

from collections.abc import Hashable

import numpy as np
from scipy import special

from bnnmc.decisions.propagation import Propagation
from bnnmc.decisions.subject import central
from bnnmc.plot._axes import Axes, axes_or_new
from bnnmc.plot._labels import label_axes, literal, output_label
from bnnmc.plot._style import LEGEND, legend, percent

CURVE = "propagation"  # marks the curves of earlier calls on the same axes
TICKS = np.array([1e-4, 1e-3, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999])
SCORES = special.ndtri(TICKS[-1]) * np.linspace(-1, 1, 13)


def propagation(
    result: Propagation,
    *,
    output: Hashable = None,
    level: float = 0.9,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The share of results below each value, with a band for the model's uncertainty.

    The shares are spaced as on normal probability paper, so both tails can be read down to 0.01%.

    Parameters
    ----------
    result : Propagation
    output : int or str, optional
        A target, or a class. By default the first target, or the last class.
    level : float
        The probability in the band.
    label : str, optional
        For the legend, to tell several results on the same axes apart.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=20).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
    >>> ax = bnnmc.plot.propagation(bnnmc.propagate(model, {0: (0.5, 1.5)}, n_points=64))
    """
    if not isinstance(result, Propagation):
        raise TypeError(f"result must come from bnnmc.propagate, not be a {type(result).__name__}")
    k, draws = result._names.output(output), result.quantile(special.ndtr(SCORES)).draws
    draws = draws.reshape(len(draws), len(SCORES), -1)[..., k]
    ends, ax = central(draws, level), axes_or_new(ax)
    words = f"with a {percent(level)} band" if label is None else literal(label)
    (line,) = ax.plot(draws.mean(axis=0), SCORES, label=words, gid=CURVE)
    ax.fill_betweenx(SCORES, *ends, color=line.get_color(), alpha=0.25, linewidth=0)
    ax.set_yticks(special.ndtri(TICKS), [percent(share) for share in TICKS])
    ax.grid(visible=True, axis="y", color="0.9")
    label_axes(ax, x=output_label(result._names, k), y="share of results below")
    curves = [each for each in ax.lines if each.get_gid() == CURVE]
    legend(ax, curves, [str(each.get_label()) for each in curves], loc="lower right", **LEGEND)
    return ax
