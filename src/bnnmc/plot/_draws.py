"""Pictures of the chains' draws of one or two quantities."""

import re
from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from bnnmc.data.checks import Floats, as_array
from bnnmc.decisions.subject import central, network_fit
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.plot._axes import Axes, axes_or_new
from bnnmc.plot._labels import choose_output, label_axes
from bnnmc.plot._models import as_fitted
from bnnmc.plot._style import DATA, LEGEND, MODEL, dots, legend_on_top, percent
from bnnmc.results.posterior import Posterior

MOST_NAMED_CHAINS = 8  # two lines of a legend
INDEXED = re.compile(r"(\w+)(?:\[(\d+(?:, *\d+)*)\])?")


def trace(
    model: NetworkEstimator | Posterior,
    quantity: str = "log_likelihood",
    *,
    at: ArrayLike | None = None,
    output: Hashable = None,
    ax: Axes | None = None,
) -> Axes:
    """Each chain's draws of a quantity, in order.

    Parameters
    ----------
    model : BNNRegressor, BNNClassifier or Posterior
        A fitted network, or the result of `bnnmc.sample`.
    quantity : str
        An entry of the posterior's `draws` or `stats`, with an index if it has several values, as
        in "hidden_weights[0, 3]"; or "prediction", the function at the row `at`.
    at : array-like of shape (inputs,), optional
        One row of inputs, for "prediction".
    output : int or str, optional
        Which target or class, for "prediction" and "noise_sd".
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> X = np.linspace(-1, 1, 30)[:, None]
    >>> y = np.random.default_rng(0).normal(X[:, 0], 0.2)
    >>> model = bnnmc.BNNRegressor(hidden=2, random_state=0).fit(X, y)
    >>> ax = bnnmc.plot.trace(model, "prediction", at=[0.5])
    """
    values, label = _quantity(model, quantity, at, output)
    ax = axes_or_new(ax)
    for number, chain in enumerate(values):
        ax.plot(chain, linewidth=0.8, alpha=0.85, label=f"chain {number}")
    label_axes(ax, x="draw", y=label)
    ax.margins(x=0)
    _name_chains(ax, len(values))
    return ax


def histogram(
    model: NetworkEstimator | Posterior,
    quantity: str = "noise_sd",
    *,
    at: ArrayLike | None = None,
    output: Hashable = None,
    level: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """The posterior density of a quantity, with its mean and interval.

    Parameters
    ----------
    model : BNNRegressor, BNNClassifier or Posterior
        A fitted network, or the result of `bnnmc.sample`.
    quantity, at, output
        As in `trace`.
    level : float
        The probability in each interval.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> X = np.linspace(-1, 1, 30)[:, None]
    >>> y = np.random.default_rng(0).normal(X[:, 0], 0.2)
    >>> model = bnnmc.BNNRegressor(hidden=2, random_state=0).fit(X, y)
    >>> ax = bnnmc.plot.histogram(model, "noise_sd")
    """
    values, label = _quantity(model, quantity, at, output)
    values = values.ravel()
    ends = central(values, level)
    ax = axes_or_new(ax)
    n_bins = int(np.clip(len(values) ** 0.5, 5, 50))
    ax.hist(values, bins=n_bins, density=True, color=MODEL, alpha=0.6)
    ax.axvline(values.mean(), color=DATA, linewidth=1.2, label=f"mean {values.mean():.3g}")
    ax.axvspan(*ends, color=DATA, alpha=0.08, lw=0, zorder=0, label=f"{percent(level)} interval")
    label_axes(ax, x=label, y="density")
    ax.legend(**LEGEND)
    return ax


def pairs(
    model: NetworkEstimator | Posterior,
    first: str = "hidden_biases[0]",
    second: str = "hidden_weights[0, 0]",
    *,
    at: ArrayLike | None = None,
    output: Hashable = None,
    ax: Axes | None = None,
) -> Axes:
    """The draws of two quantities, with a colour for each chain.

    Parameters
    ----------
    model : BNNRegressor, BNNClassifier or Posterior
        A fitted network, or the result of `bnnmc.sample`.
    first, second : str
        The quantities across and up, named as in `trace`.
    at, output
        As in `trace`.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> X = np.linspace(-1, 1, 30)[:, None]
    >>> y = np.random.default_rng(0).normal(X[:, 0], 0.2)
    >>> model = bnnmc.BNNRegressor(hidden=2, random_state=0).fit(X, y)
    >>> ax = bnnmc.plot.pairs(model, "noise_sd", "log_likelihood")
    """
    (x, x_label), (y, y_label) = (_quantity(model, name, at, output) for name in (first, second))
    ax = axes_or_new(ax)
    for number in range(len(x)):
        dots(ax, x[number], y[number], among=x.size, color=f"C{number}", label=f"chain {number}")
    label_axes(ax, x=x_label, y=y_label)
    _name_chains(ax, len(x))
    return ax


def _name_chains(ax: Axes, n_chains: int) -> None:
    if 1 < n_chains <= MOST_NAMED_CHAINS:
        from matplotlib.patches import Patch

        keys = [Patch(color=f"C{number}") for number in range(n_chains)]
        legend_on_top(ax, keys, [f"chain {number}" for number in range(n_chains)], n_columns=4)


def _quantity(
    model: BaseEstimator, quantity: str, at: ArrayLike | None, output: Hashable
) -> tuple[Floats, str]:
    """(chain, draw) values, and their label."""
    if quantity == "prediction":
        return _prediction(model, at, output)
    posterior = model if isinstance(model, Posterior) else network_fit(model).posterior
    known = posterior.draws | posterior.stats
    parts = INDEXED.fullmatch(quantity) if isinstance(quantity, str) else None
    if parts is None or parts[1] not in known:
        raise ValueError(f"{quantity!r} is not one of {', '.join(known)} or prediction")
    values, shape = known[parts[1]], known[parts[1]].shape[2:]
    if quantity == "noise_sd":
        k, label = choose_output(model, output, shape[0])
        return values[..., k], f"noise sd of {label}"
    if parts[2] is None and values[0, 0].size == 1:
        return values.reshape(values.shape[:2]), quantity
    index = [int(i) for i in re.findall(r"\d+", parts[2] or "")]
    if len(index) != len(shape) or any(i >= n for i, n in zip(index, shape, strict=True)):
        example = f"{parts[1]}{[0] * len(shape) or ''}"
        raise ValueError(f"{parts[1]} has shape {shape}: name one value, such as {example!r}")
    return np.moveaxis(values, (0, 1), (-2, -1))[tuple(index)], quantity


def _prediction(model: BaseEstimator, at: ArrayLike | None, output: Hashable) -> tuple[Floats, str]:
    network_fit(model)
    if at is None:
        raise ValueError("'prediction' needs at=, one row of inputs")
    if np.ndim(at) < 2:
        if np.size(at) != model.n_features_in_:
            raise ValueError(f"at has {np.size(at)} values for {model.n_features_in_} inputs")
        at = as_fitted(model, as_array("at", np.ma.array(at, object)).reshape(1, -1))
    values = model.function_draws(at)
    if values.shape[2] != 1:
        raise ValueError(f"at must be one row of inputs, not {values.shape[2]}")
    values = values.reshape(*values.shape[:2], -1)
    k, label = choose_output(model, output, values.shape[2])
    return values[..., k], f"predicted {label}"
