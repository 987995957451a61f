"""The picture of a generative topographic map."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pandas import factorize
from sklearn.utils.extmath import cartesian

from bnnmc.classical.latent.gtm import GTM
from bnnmc.data.checks import Floats, as_array, check_length
from bnnmc.plot._axes import Axes, axes_or_new
from bnnmc.plot._style import legend, side_labels

BACKGROUND_POINTS = 60  # on each side; interpolation smooths the rest
MAX_CLASSES = 20  # ten colours, with two shapes
EDGE = 1.04  # so that points on the border are drawn whole


def gtm_map(
    model: GTM, X: ArrayLike, labels: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """The rows of X on a fitted two-dimensional map.

    Grey shows where the sheet is stretched: rows on two sides of a dark band are far apart.

    Parameters
    ----------
    model : GTM
        Fitted, with two components.
    X : array-like of shape (rows, columns)
        NaN marks a missing value.
    labels : array-like of shape (rows,), optional
        Colours the points, with a legend, or a colour bar for numbers with more than 20 values.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 3))
    >>> ax = bnnmc.plot.gtm_map(bnnmc.GTM(grid_size=5).fit(X), X, X[:, 0] > 0)
    """
    if not isinstance(model, GTM):
        raise TypeError(f"model must be a fitted GTM, not a {type(model).__name__}")
    points = np.asarray(model.transform(X))
    if points.shape[1] != 2:
        raise ValueError(f"gtm_map needs a GTM with n_components=2, not {points.shape[1]}")
    if labels is not None:
        labels = as_array("labels", labels)
        if labels.ndim != 1:
            raise ValueError(f"labels must have shape ({len(points)},), not {labels.shape}")
        check_length("labels", labels, len(points))
    ax = axes_or_new(ax)
    _shade_stretch(ax, model)
    _scatter(ax, points, labels)
    ax.set(xlabel="latent 1", ylabel="latent 2", xlim=(-EDGE, EDGE), ylim=(-EDGE, EDGE))
    ax.set(xticks=[-1, 0, 1], yticks=[-1, 0, 1], aspect="equal")
    return ax


def _shade_stretch(ax: Axes, model: GTM) -> None:
    side = np.linspace(-1, 1, BACKGROUND_POINTS)
    stretch = model.magnification(cartesian([side, side])).reshape(len(side), -1).T
    ax.imshow(
        stretch,
        extent=(-1, 1, -1, 1),
        origin="lower",
        interpolation="bilinear",
        cmap="Greys",
        vmin=0,
        vmax=1.8 * stretch.max() or 1,  # short of black, so that points stay visible
    )


def _scatter(ax: Axes, points: Floats, labels: Any) -> None:
    style: dict[str, Any] = {"s": np.clip(20_000 / len(points), 2, 24), "linewidths": 0}
    if labels is None:
        ax.scatter(points[:, 0], points[:, 1], **style)
        return
    codes, classes = factorize(labels, sort=True, use_na_sentinel=False)
    if len(classes) > MAX_CLASSES:
        values = labels if labels.dtype.kind in "iuf" else codes
        dots = ax.scatter(points[:, 0], points[:, 1], c=values, **style)
        if values is labels:
            ax.figure.colorbar(dots, ax=ax)
        return
    marks = []
    for code in range(len(classes)):
        x, y = points[codes == code].T
        # The default cycle has ten colours.
        marks.append(ax.scatter(x, y, marker="o" if code < 10 else "^", **style))
    beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    names = side_labels(ax, list(classes))
    legend(ax, marks, names, markerscale=np.sqrt(36 / style["s"]), **beside)
