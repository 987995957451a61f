"""A figure that each posterior draw gives, with its mean and interval."""

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats
from bnnmc.decisions.subject import central
from bnnmc.results.tables import PrintsAsTable, Table, interval_table


class Quantity(PrintsAsTable):
    """A probability, quantile or moment from `bnnmc.propagate`, with the model's uncertainty.

    Attributes
    ----------
    mean : float or array
        The posterior mean.
    draws : array
        A first axis of posterior draws, then as `mean`.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((30, 2))
    >>> quick = dict(hidden=2, noise="gaussian", n_chains=1, n_warmup=60, n_draws=20)
    >>> model = bnnmc.BNNRegressor(**quick, random_state=0).fit(X, X[:, 1])
    >>> round(bnnmc.propagate(model, {1: (0.2, 0.4)}, n_points=64).average.mean, 1)
    0.3
    """

    def __init__(self, title: str, labels: list[str], draws: Floats) -> None:
        self._title, self._labels, self.draws = title, labels, draws
        self.mean = _plain(draws.mean(axis=0))

    def interval(self, level: float = 0.9) -> tuple[Floats | float, Floats | float]:
        """The ends of the central interval over the posterior. It includes the points' error.

        Parameters
        ----------
        level : float

        Returns
        -------
        two floats or arrays, shaped as `mean`

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=20).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> lower, upper = bnnmc.propagate(model, {0: 1}, n_points=2).average.interval(0.9)
        """
        lower, upper = central(self.draws, level)
        return _plain(lower), _plain(upper)

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """A row for each figure, with its mean and interval.

        Parameters
        ----------
        level : float

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=20).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> list(bnnmc.propagate(model, {0: 1}, n_points=2).average.to_frame())
        ['mean', 'lower', 'upper']
        """
        figures = np.reshape([self.mean, *self.interval(level)], (3, -1)).T
        return pd.DataFrame(figures, self._labels, ["mean", "lower", "upper"])

    def summary(self, level: float = 0.9) -> Table:
        """`to_frame` as text.

        Parameters
        ----------
        level : float

        Returns
        -------
        Table

        Examples
        --------
        >>> model = bnnmc.BNNRegressor(hidden=2, n_draws=20).fit([[0], [1], [2]], [0.1, 1.2, 1.9])
        >>> bnnmc.propagate(model, {0: 1}, n_points=2).average.summary().to_frame().shape
        (1, 3)
        """
        return interval_table(self._title, self.to_frame(level), level)


def _plain(values: Floats) -> Floats | float:
    return values if values.ndim else float(values)
