"""The course of simulated annealing."""

from bnnmc.classical.spins.annealing import AnnealingResult
from bnnmc.data.thinning import evenly_spaced
from bnnmc.plot._axes import Axes, axes_or_new
from bnnmc.plot._style import GUIDE, LEGEND, MOST_VECTOR_POINTS


def annealing(result: AnnealingResult, *, ax: Axes | None = None) -> Axes:
    """Each restart's energy as it cools. Restarts that end apart need more steps.

    Parameters
    ----------
    result : AnnealingResult
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = bnnmc.plot.annealing(bnnmc.anneal(bnnmc.SpinSystem([[0, 1], [1, 0]]), n_steps=50))
    """
    if not isinstance(result, AnnealingResult):
        raise TypeError(f"result must come from bnnmc.anneal, not be a {type(result).__name__}")
    ax, steps = axes_or_new(ax), evenly_spaced(result.trace.shape[1], MOST_VECTOR_POINTS)
    ax.plot(steps + 1, result.trace[:, steps].T, linewidth=0.8, alpha=0.8)
    ax.axhline(result.energy, label=f"lowest: {result.energy:.6g}", **GUIDE)
    first, last = result.temperatures[[0, -1]]
    ax.set(xlabel=f"step, from temperature {first:.3g} to {last:.3g}", ylabel="energy")
    ax.legend(loc="upper right", **LEGEND)
    return ax
