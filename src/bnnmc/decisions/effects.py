"""The prediction as one or two inputs vary, with error bars (partial dependence)."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import product
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmc.data.checks import Floats
from bnnmc.data.columns import Column
from bnnmc.data.columns.table import Reference
from bnnmc.data.settings import check_count
from bnnmc.data.unusual import warn_if_far
from bnnmc.decisions.averages import averages
from bnnmc.decisions.balance import Balance
from bnnmc.decisions.measures import Measure
from bnnmc.decisions.spans import by_position, read_values, training_span
from bnnmc.decisions.subject import Names, central, network_fit, thinned
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.results.memory import check_room
from bnnmc.results.tables import MOST_ROWS, PrintsAsTable, Table, interval_table

# Grid points per column, and posterior draws, by the number of columns that vary.
POINTS, DRAWS = {1: 50, 2: 20}, {1: 400, 2: 200}
MOST_LEVELS = 50  # the commonest; more could not be read from a figure
MOST_POINTS = 10_000  # along one column


class Effect(PrintsAsTable):
    """What `bnnmc.effect` returns: a curve for one column, or a surface for two.

    Attributes
    ----------
    columns : list of str
    grid : array of shape (point,), or a pair of them
        The values of each column, as the user would write them.
    mean : array of shape (point,) or (point, point)
        Then an axis of outputs if `y` had columns, or of classes for a classifier.
    draws : array
        A first axis of posterior draws, then as `mean`. Differences within a draw give the
        uncertainty of a change.
    identities : list of str
        The training rows' identities that were kept. A point that they rule out is NaN.

    See Also
    --------
    effect : Makes it.
    plot.effect : Draws it.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((30, 2))
    >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
    >>> model = bnnmc.BNNRegressor(**quick, random_state=0).fit(X, X[:, 1])
    >>> bnnmc.effect(model, 1, grid=[0.2, 0.7]).mean.round(1)
    array([0.2, 0.7])
    """

    identities: Sequence[str] = ()  # a result that an earlier release pickled has none
    _notes: Sequence[str] = ()

    def __init__(
        self, names: Names, varied: dict[int, Column], cells: list[Floats], draws: Floats
    ) -> None:
        self._names, self._varied, self._cells, self._draws = names, varied, cells, draws
        self.columns = [names.inputs[j] for j in varied]
        self._values = [c.values(own) for c, own in zip(varied.values(), cells, strict=True)]
        grids = tuple(values.to_numpy() for values in self._values)
        self.grid = grids[0] if len(grids) == 1 else grids
        self.draws = names.shaped(draws)
        self.mean = self.draws.mean(axis=0)

    def interval(self, level: float = 0.9) -> tuple[Floats, Floats]:
        """The ends of the central interval at each point. It is of the mean, without noise.

        Parameters
        ----------
        level : float

        Returns
        -------
        two arrays, shaped as `mean`

        Examples
        --------
        >>> X = np.random.default_rng(0).random((30, 2))
        >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
        >>> model = bnnmc.BNNRegressor(**quick).fit(X, X[:, 1])
        >>> lower, upper = bnnmc.effect(model, 1).interval(0.9)
        """
        lower, upper = central(self.draws, level)
        return lower, upper

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """The mean and the interval, indexed by the grid and by any outputs.

        Parameters
        ----------
        level : float

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> X = np.random.default_rng(0).random((30, 2))
        >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
        >>> model = bnnmc.BNNRegressor(**quick).fit(X, X[:, 1])
        >>> bnnmc.effect(model, 0, 1, grid=5).to_frame().shape
        (25, 3)
        """
        rows = pd.MultiIndex.from_product(
            [*self._values, self._names.outputs], names=[*self.columns, "output"]
        )
        figures = np.reshape([self.mean, *self.interval(level)], (3, -1)).T
        rows = rows.droplevel(-1) if self._names.flat else rows
        return pd.DataFrame(figures, rows, ["mean", "lower", "upper"])

    def summary(self, level: float = 0.9) -> Table:
        """`to_frame` as text, with notes on how the inputs varied. A long grid is thinned.

        Parameters
        ----------
        level : float
            The probability in each interval.

        Returns
        -------
        Table

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=20).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> bnnmc.effect(model, 0, grid=[0, 2]).summary().to_frame().shape
        (2, 3)
        """
        of = "" if self._names.wording == "{}" else f" on the {self._names.label(0)}"
        title = f"Effect of {' and '.join(self.columns)}{of}"
        return interval_table(title, self.to_frame(level), level, *self._notes, most_rows=MOST_ROWS)


def effect(
    model: NetworkEstimator,
    column: Reference | Sequence[Reference],
    second: Reference | None = None,
    *,
    grid: object = None,
    at: Mapping[str | int, object] | None = None,
    of: str = "auto",
    horizon: ArrayLike | None = None,
    identities: bool = True,
) -> Effect:
    """Each draw's mean prediction as a column varies, averaged over the training rows.

    Parameters
    ----------
    model : BNNRegressor or BNNClassifier
        A fitted network.
    column, second : str or int
        One input or two, by name or position. `column` may also be a pair.
    grid : int or list, optional
        The number of points over the training range, or the values; for two columns, a number or
        a pair of either. By default 50, or 20 by 20, on a log scale if the column spans decades.
        Of categories, the 50 commonest.
    at : dict, optional
        Values at which to hold other columns, instead of averaging over them.
    of : {"auto", "mean", "restricted_mean", "survival"}
        The mean; the mean of the least of the target and `horizon`; or the chance of exceeding it.
        "auto" is the restricted mean if some rows were censored from above, and otherwise the mean.
    horizon : float, optional
        By default the time that a twentieth of the rows are known to have reached.
    identities : bool
        Whether to keep a sum or other linear identity of the training rows. As one part of a
        mixture varies, the others then make room in proportion.

    Returns
    -------
    Effect

    See Also
    --------
    sensitivity : Which inputs matter.
    contrast : The effect of a treatment.
    plot.effect : Draws the result.

    Notes
    -----
    This is partial dependence: an association in the data, which need not be a cause. The interval
    is of the average over the training rows, and not over a population that they came from.

    Where every draw at every row would take over about two seconds of one core, four draws see all
    the rows, and the others' differences from them are averaged over samples of at least 1,000. The
    error that is left is part of the interval.

    References
    ----------
    - Friedman (2001). Greedy function approximation: a gradient boosting machine. Annals of
      Statistics 29(5).

    Examples
    --------
    >>> X = np.random.default_rng(0).random((30, 3))
    >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
    >>> model = bnnmc.BNNRegressor(**quick).fit(X, X[:, 1])
    >>> bnnmc.effect(model, 0, 1, grid=(4, 5), at={2: 0.5}).mean.shape
    (4, 5)
    """
    fit, names = network_fit(model), Names.of(model)
    columns, training = fit.model.columns, fit.model.distinct
    measure = Measure.asked(fit.model, of, horizon)
    chosen = [*column] if isinstance(column, list | tuple) else [column]
    chosen += [] if second is None else [second]
    varied = {(j := columns.position(each, "column")): columns[j] for each in chosen}
    if len(varied) != len(chosen) or len(varied) not in POINTS:
        raise ValueError(f"an effect is of one column or of two different ones, not {chosen!r}")
    axes = [
        _axis(columns[j], training.X[:, j], wanted, POINTS[len(varied)])
        for j, wanted in zip(varied, _grids(grid, len(varied)), strict=True)
    ]
    given = fit.model.given.take(fit.model.given.is_informative)
    held = by_position(columns, at, "at")
    balance = Balance.of(fit.model, identities, stated := [*varied, *held])
    rows = balance.completed(given.X)
    for j, value in held.items():
        if j in varied:
            raise ValueError(f"at holds {names.inputs[j]!r}, which is the column that varies")
        rows[:, j] = read_values(columns[j], [value], "at")
    ends = np.tile(rows[0], (2, 1))
    ends[:, list(varied)] = np.transpose([(axis.min(), axis.max()) for axis in axes])
    warn_if_far(columns, fit.extremes, ends)

    ensemble, shape = thinned(model, DRAWS[len(varied)]), [len(axis) for axis in axes]
    check_room(
        math.prod(shape) * len(ensemble.states) * len(names.outputs) * 2,
        f"an effect at {math.prod(shape):,} points",
        "use a smaller grid",
    )
    settings, names = np.array([*product(*axes)]), names._replace(wording=measure.wording)
    with_room = partial(balance.with_room, held=stated) if balance else None
    draws = averages(ensemble, rows, given.weights, list(varied), settings, measure, with_room)
    result = Effect(names, varied, axes, draws.reshape(len(draws), *shape, -1))
    if balance:
        if (is_ruled_out := np.isnan(result.mean)).all():
            raise balance.refusal(names.inputs, "which no point of this effect can obey")
        gaps = ["Points that this rules out have no value."] * bool(is_ruled_out.any())
        result.identities = balance.identities.words(names.inputs)
        result._notes = balance.notes(names.inputs, stated) + gaps
    return result


def _grids(grid: object, n_columns: int) -> list[object]:
    if n_columns == 1 or grid is None or isinstance(grid, Integral):
        return [grid] * n_columns
    if not isinstance(grid, list | tuple) or len(grid) != 2:
        raise ValueError(f"for two columns, grid must be a number or a pair, not {grid!r}")
    return list(grid)


def _axis(column: Column, training: Floats, wanted: object, usual: int) -> Floats:
    if isinstance(wanted, Collection) and not isinstance(wanted, str):
        return read_values(column, wanted, "grid")
    n = usual if wanted is None else check_count("grid", wanted, 2, MOST_POINTS)
    span = training_span(column, training)
    if np.isnan(span.low):
        raise ValueError(f"column {column.name!r} has no effect: the model leaves it out")
    if column.categories is not None:
        levels, counts = np.unique(training[~np.isnan(training)], return_counts=True)
        return np.sort(levels[np.argsort(-counts, kind="stable")[: max(n, MOST_LEVELS)]])
    return span.grid(n)
