"""Predictions against what was observed, from one model or from the folds of a cross-validation."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pandas import isna
from scipy.stats import beta, binom

from bnnmc.data.checks import Floats, as_array, check_length, check_targets, listed
from bnnmc.data.fields import GivenFields, Kind, of_kind, stated
from bnnmc.data.observed import Observed
from bnnmc.estimators.arguments import scored_targets
from bnnmc.plot._axes import Axes, axes_or_new
from bnnmc.plot._labels import choose_output, label_axes
from bnnmc.plot._models import Model, check_regressor, estimator_of, is_classifier
from bnnmc.plot._style import DATA, GUIDE, LEGEND, MODEL, band, dots, legend_on_top, percent
from bnnmc.results.pit import Pit
from bnnmc.results.predictive import Predictive

MOST_BARS = 300  # more would hide the points
MOST_BINS, ROWS_IN_A_BIN = 10, 20  # with fewer rows, a bin's frequency is mostly noise
CHANCE = np.array([[0.05], [0.95]])  # the ends of the 90% range that chance alone would give


class Fold(NamedTuple):
    model: Model
    X: ArrayLike
    y: ArrayLike
    fields: GivenFields


def predicted_vs_observed(
    model: Model | Sequence[Model],
    X: ArrayLike,
    y: ArrayLike,
    *,
    y_err: ArrayLike | None = None,
    output: int | str | None = None,
    level: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Each row's predictive mean and interval against its observed value.

    Parameters
    ----------
    model : fitted model, or a list of them
        For cross-validation, `model`, `X`, `y` and any `y_err` have an entry for each fold.
    X, y : array-like of shapes (rows, inputs) and (rows,) or (rows, outputs)
        Held-out rows. Those with a missing target are left out.
    y_err : float or array-like, optional
        Known sds of the measurements in `y`, for a network.
    output : int or str, optional
        The target, by position or name. By default the first.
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
    >>> model = bnnmc.BayesianLinearRegression().fit(X[::2], y[::2])
    >>> ax = bnnmc.plot.predicted_vs_observed(model, X[1::2], y[1::2])
    """
    (observed, mean, lower, upper), label = _intervals(model, X, y, y_err, output, level)
    covered = np.mean((lower <= observed) & (observed <= upper))
    ax = axes_or_new(ax)
    dots(ax, observed, mean, color=MODEL, label="mean")
    some = slice(None, None, -(-len(mean) // MOST_BARS))
    words = f"{percent(level)} interval (covers {covered:.0%})"
    ax.vlines(observed[some], lower[some], upper[some], color=MODEL, alpha=0.25, lw=1, label=words)
    ax.axline((observed[0], observed[0]), slope=1, **GUIDE)
    label_axes(ax, x=f"observed {label}", y=f"predicted {label}")
    ax.legend(loc="upper left", **LEGEND)
    return ax


def residuals(
    model: Model | Sequence[Model],
    X: ArrayLike,
    y: ArrayLike,
    *,
    y_err: ArrayLike | None = None,
    output: int | str | None = None,
    level: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Observed minus predicted, against predicted. Rows outside their interval stand out.

    Parameters
    ----------
    model : fitted model, or a list of them
        For cross-validation, `model`, `X`, `y` and any `y_err` have an entry for each fold.
    X, y : array-like of shapes (rows, inputs) and (rows,) or (rows, outputs)
        Held-out rows. Those with a missing target are left out.
    y_err : float or array-like, optional
        Known sds of the measurements in `y`, for a network.
    output : int or str, optional
        The target, by position or name. By default the first.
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
    >>> model = bnnmc.BayesianLinearRegression().fit(X[::2], y[::2])
    >>> ax = bnnmc.plot.residuals(model, X[1::2], y[1::2])
    """
    (observed, mean, lower, upper), label = _intervals(model, X, y, y_err, output, level)
    inside = (lower <= observed) & (observed <= upper)
    ax = axes_or_new(ax)
    for rows, color, words in (
        (inside, MODEL, f"in the {percent(level)} interval"),
        (~inside, "C1", "outside"),
    ):
        words += f" ({rows.mean():.0%})"
        dots(ax, mean[rows], (observed - mean)[rows], among=len(mean), color=color, label=words)
    ax.axhline(0, **GUIDE)
    label_axes(ax, x=f"predicted {label}", y="observed \N{MINUS SIGN} predicted")
    legend_on_top(ax, *ax.get_legend_handles_labels(), n_columns=2)
    return ax


def calibration(
    model: Model | Sequence[Model],
    X: ArrayLike,
    y: ArrayLike,
    *,
    output: Hashable = None,
    ax: Axes | None = None,
    **fields: ArrayLike | None,
) -> Axes:
    """How often things happen against how often the model says they will.

    A regressor shows the coverage of its central intervals, and a classifier the frequency of a
    class against its probability. A count or a censored value that is only partly inside an
    interval counts in part.

    Parameters
    ----------
    model : fitted model, or a list of them
        For cross-validation, `model`, `X`, `y` and any `fields` have an entry for each fold.
    X, y : array-like of shapes (rows, inputs) and (rows,) or (rows, outputs)
        Held-out rows. Those with a missing target are left out.
    output : int or str, optional
        A target, or a class. By default the first target, the second of two classes, or each row's
        most probable of several.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    **fields : array-like, optional
        The other arguments of a network's `fit`, such as `y_err` and `censored`.

    Returns
    -------
    Axes

    See Also
    --------
    bnnmc.verdict : Judges the coverage.

    Examples
    --------
    >>> X = np.linspace(-1, 1, 30)[:, None]
    >>> y = np.random.default_rng(0).normal(X[:, 0], 0.2)
    >>> model = bnnmc.BayesianLinearRegression().fit(X[::2], y[::2])
    >>> ax = bnnmc.plot.calibration(model, X[1::2], y[1::2])
    """
    folds = _folds(model, X, y, fields)
    if is_classifier(folds[0].model):
        ax = _reliability(*_class_forecasts(folds, output), ax)
    else:
        ends, label = _gather(folds, output, Pit.of)
        ax = _coverage(Pit(*ends), label, ax)
    ax.plot([0, 1], [0, 1], **GUIDE)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    ax.legend(loc="upper left", **LEGEND)
    return ax


def _coverage(pit: Pit, label: str, ax: Axes | None) -> Axes:
    levels = np.linspace(0, 1, 51)
    # The widest interval is the whole line, which also holds a row whose cdf rounds to 0.
    covered = np.array([*(pit.inside(level).mean() for level in levels[:-1]), 1])
    ax = axes_or_new(ax)
    ax.plot(levels, covered, color=MODEL, label="observed")
    by_chance = binom.ppf(CHANCE, len(pit.lower), levels) / len(pit.lower)
    band(ax, levels, by_chance, 0.12, "90% range if calibrated", DATA)
    label_axes(ax, x=f"level of the interval for {label}", y="share of rows covered")
    return ax


def _reliability(stated: Floats, happened: Floats, label: str, ax: Axes | None) -> Axes:
    n_bins = int(np.clip(len(stated) // ROWS_IN_A_BIN, 1, MOST_BINS))
    # Edges at quantiles keep equal probabilities together, whatever the order of the rows.
    edges = np.quantile(stated, np.linspace(0, 1, n_bins + 1)[1:-1])
    bins = np.unique(np.searchsorted(edges, stated), return_inverse=True)[1]
    counts, hits = np.bincount(bins), np.bincount(bins, happened)
    centres = np.bincount(bins, stated) / counts
    ax = axes_or_new(ax)
    ax.plot(centres, hits / counts, "o-", color=MODEL, markersize=4, label="observed")
    ends = beta.ppf(CHANCE, hits + 0.5, counts - hits + 0.5)
    ax.vlines(centres, *ends, color=MODEL, alpha=0.4, label="90% interval")
    label_axes(ax, x=f"predicted {label}", y="observed frequency")
    return ax


def _folds(model: Any, X: Any, y: Any, fields: GivenFields) -> list[Fold]:
    if not isinstance(model, list | tuple):
        return [Fold(model, X, y, fields)]
    given: dict[str, Any] = stated(fields)
    lists = X, y, *given.values()
    if not model or not all(isinstance(p, list | tuple) and len(p) == len(model) for p in lists):
        raise ValueError(
            f"with a list of {len(model)} models, X, y and any y_err must be lists of as many folds"
        )
    return [
        Fold(own, X[k], y[k], {name: values[k] for name, values in given.items()})
        for k, own in enumerate(model)
    ]


def _intervals(
    model: Any, X: Any, y: Any, y_err: ArrayLike | None, output: Hashable, level: float
) -> tuple[Floats, str]:
    folds = _folds(model, X, y, {"y_err": y_err})
    return _gather(folds, output, lambda p, observed: [observed.y, p.mean, *p.interval(level)])


def _gather(
    folds: list[Fold],
    output: Hashable,
    measure: Callable[[Predictive, Observed], Sequence[Floats]],
) -> tuple[Floats, str]:
    """(measure, row) for one output over all folds, without missing targets; and its label."""
    gathered = []
    for model, X, y, fields in folds:
        check_regressor(model, instead="calibration")
        rows = scored_targets(model, y, fields)
        predictive = model.predictive(X, **of_kind(rows.fields, Kind.ERROR))
        predictive._check_labels(y)
        table = predictive._table(check_targets(rows.y, predictive._n_rows, allow_nan=True))
        k, label = choose_output(estimator_of(model), output, table.shape[1], y)
        measured = measure(predictive, rows.observed)
        columns = [np.reshape(values, table.shape)[:, k] for values in measured]
        gathered.append(np.array(columns)[:, ~np.isnan(table[:, k])])
    if not any(part.size for part in gathered):
        raise ValueError(f"y has no observed value of {label}")
    return np.hstack(gathered), label


def _class_forecasts(folds: list[Fold], output: Hashable) -> tuple[Floats, Floats, str]:
    """Each row's stated probability, whether the event happened, and an axis label."""
    # A rare class may be missing from some folds' models, which then give it no probability.
    widest = max((fold.model for fold in folds), key=lambda model: len(model.classes_))
    k, label = choose_output(widest, output, len(widest.classes_))
    most_probable = output is None and len(widest.classes_) > 2
    stated, happened = [], []
    for model, X, y, fields in folds:
        labels = as_array("y", scored_targets(model, y, fields).y).ravel().astype(object)
        probabilities = model.predict_proba(X)
        check_length("y", labels, len(probabilities))
        probabilities, labels = probabilities[~isna(labels)], labels[~isna(labels)]
        if not set(labels) & set(widest.classes_.tolist()):
            raise ValueError(f"y has none of the classes {listed(widest.classes_.tolist())}")
        event = (
            model.classes_[probabilities.argmax(axis=1)] if most_probable else widest.classes_[k]
        )
        stated.append((probabilities * (model.classes_ == np.reshape(event, (-1, 1)))).sum(axis=1))
        happened.append(labels == event)
    label = "probability of the likeliest class" if most_probable else label
    return np.concatenate(stated), np.concatenate(happened).astype(float), label
