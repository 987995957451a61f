"""Survival curves: the chance of outlasting each time, averaged over rows, with credible bands."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmc.data.checks import Floats, as_numbers
from bnnmc.data.columns.table import Reference
from bnnmc.data.frames import TableLike
from bnnmc.decisions.averages import averages
from bnnmc.decisions.measures import Measure
from bnnmc.decisions.subject import Names, asked_rows, central, network_fit, thinned
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.families.regression import Regression
from bnnmc.results.memory import check_room
from bnnmc.results.tables import MOST_ROWS, PrintsAsTable, Table, interval_table

POINTS, DRAWS, MOST_CURVES = 50, 240, 10


class Survival(PrintsAsTable):
    """Survival curves, with their credible bands.

    Attributes
    ----------
    times : array of shape (time,)
    values : array of shape (curve,), or None
        Those of the column `by`.
    mean : array of shape (time,), or with `by`, (curve, time)
    draws : array
        A first axis of posterior draws, then as `mean`.

    See Also
    --------
    survival : Makes it.
    plot.survival : Draws it.

    Examples
    --------
    >>> X, y = np.zeros((30, 1)), np.random.default_rng(0).lognormal(size=30)
    >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit(X, y.clip(0, 2), censored=y > 2)
    >>> bnnmc.survival(model, times=[0.5, 1, 2]).mean.shape
    (3,)
    """

    def __init__(self, target: str, times: Floats, by: pd.Series | None, draws: Floats) -> None:
        self._target, self._by, self._draws, self.times = target, by, draws, times
        self.values = None if by is None else by.to_numpy()
        self.draws = draws[:, 0] if by is None else draws
        self.mean = self.draws.mean(axis=0)

    def interval(self, level: float = 0.9) -> tuple[Floats, Floats]:
        """The ends of the credible band at each time.

        Parameters
        ----------
        level : float

        Returns
        -------
        two arrays, shaped as `mean`

        Examples
        --------
        >>> X, y = np.zeros((30, 1)), np.random.default_rng(0).lognormal(size=30)
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit(X, y)
        >>> lower, upper = bnnmc.survival(model).interval(0.95)
        """
        lower, upper = central(self.draws, level)
        return lower, upper

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """The mean and the band, indexed by any column's values and by the time.

        Parameters
        ----------
        level : float

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> X, y = np.zeros((30, 1)), np.random.default_rng(0).lognormal(size=30)
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit(X, y)
        >>> bnnmc.survival(model, times=[1, 2]).to_frame().shape
        (2, 3)
        """
        rows = pd.Index(self.times, name=self._target)
        rows = rows if self._by is None else pd.MultiIndex.from_product([self._by, rows])
        figures = np.reshape([self.mean, *self.interval(level)], (3, -1)).T
        return pd.DataFrame(figures, rows, ["mean", "lower", "upper"])

    def summary(self, level: float = 0.9) -> Table:
        """`to_frame` as text. A long one is thinned.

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
        >>> bnnmc.survival(model, times=[1, 2]).summary().to_frame().shape
        (2, 3)
        """
        return interval_table(
            "Chance of outlasting each time", self.to_frame(level), level, most_rows=MOST_ROWS
        )


def survival(
    model: NetworkEstimator,
    rows: TableLike | None = None,
    times: ArrayLike | None = None,
    *,
    by: Reference | None = None,
    output: int | str | None = None,
) -> Survival:
    """The chance that the target exceeds each time, averaged over rows. Any entry is set aside.

    Parameters
    ----------
    model : BNNRegressor
        A fitted network.
    rows : table, or mask or positions of training rows, optional
        Those to average over. By default all the training rows, by their weights.
    times : array of shape (time,), optional
        By default 50, up to the longest that was observed.
    by : str or int, optional
        A column, which is set to each of its values in turn for all the rows. Of more than ten it
        takes the commonest, or of amounts the quartiles.
    output : int or str, optional
        The target, if there are several. By default the first.

    Returns
    -------
    Survival

    See Also
    --------
    contrast : Compares restricted means, or chances of survival.
    plot.survival : Draws the curves.

    Examples
    --------
    >>> X, y = (np.arange(30) % 2)[:, None], np.random.default_rng(0).lognormal(size=30)
    >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=50).fit(X, y.clip(0, 2), censored=y > 2)
    >>> bnnmc.survival(model, by=0).mean.shape
    (2, 50)
    """
    fitted, names = network_fit(model).model, Names.of(model)
    if not isinstance(family := fitted.family, Regression):
        raise ValueError("survival curves are for regression, and not for classes")
    k = names.output(output)
    if times is None:
        seen = fitted.distinct.y[:, k]
        times = np.linspace(min(np.nanmin(seen), 0), np.nanmax(seen), POINTS)
    if (grid := np.atleast_1d(as_numbers("times", times))).ndim > 1 or not grid.size:
        raise ValueError(
            f"times must be one or more numbers along one axis, not of shape {grid.shape}"
        )
    cells, weights, _ = asked_rows(model, rows)
    varied, settings, values = list[int](), np.zeros((1, 0)), None
    if by is not None:
        varied = [j := fitted.columns.position(by, "by")]
        settings = _usual_values(fitted.distinct.X[:, j], bool(fitted.columns[j].categories))[
            :, None
        ]
        if not len(settings):
            raise ValueError(f"column {names.inputs[j]!r} has no effect: the model leaves it out")
        values = fitted.columns[j].values(settings[:, 0]).rename(names.inputs[j])
    check_room(
        4 * DRAWS * len(grid) * family.n_targets * 256, f"{len(grid):,} times", "ask for fewer"
    )
    measure = Measure("survival", grid[:, None].repeat(family.n_targets, axis=1))
    draws = averages(thinned(model, DRAWS), cells, weights, varied, settings, measure)
    return Survival(
        str(names.outputs[k]), grid, values, draws[..., k :: family.n_targets].clip(0, 1)
    )


def _usual_values(cells: Floats, are_labels: bool) -> Floats:
    values, counts = np.unique(seen := cells[~np.isnan(cells)], return_counts=True)
    if are_labels or len(values) <= MOST_CURVES:
        return np.sort(values[np.argsort(-counts, kind="stable")[:MOST_CURVES]])
    return np.unique(np.quantile(seen, [0.25, 0.5, 0.75], method="nearest"))
