"""The interface of every predictive distribution (the paper's equations 6, 7 and 13)."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmc.data.checks import Floats, as_numbers, check_aligned, count_rows
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Fields, Kind, observe, of_kind, with_finite_ends
from bnnmc.data.frames import TableLike, check_target_names, numbered_targets, target_names
from bnnmc.data.settings import Seed, check_count, check_fraction, seed_sequence
from bnnmc.families.outcome import REAL, Outcome
from bnnmc.results.bounds import Bounds, read_bounds
from bnnmc.results.memory import check_room
from bnnmc.results.tables import PrintsAsTable, Table, interval_table, row_name, rows_left

# The means, the noise, their sum and that in the user's units are held at once.
SAMPLING_COPIES = 4
FIGURES, SHOWN_LINES = ["mean", "median", "sd", "lower", "upper"], 10


class Predictive(PrintsAsTable, ABC):
    """A distribution over the targets of each row, in the user's units and shaped as `y` was.

    It is what a model's `predictive` returns. Each result is computed when it is asked for.

    See Also
    --------
    plot.predictive : Draws each row's interval.
    scorers.log_likelihood, scorers.neg_crps : Score it on new rows.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [4]], [0.1, 0.8, 2.2, 2.9, 4.1]
    >>> p = bnnmc.BayesianLinearRegression().fit(X, y).predictive([[1.5], [2.5]])
    >>> p.mean.shape
    (2,)
    """

    # Subclasses work with (row, output) arrays; this class checks arguments and restores shapes.

    _index: pd.Index | None = None  # of the rows, if they came in a pandas frame

    def __init__(self, n_rows: int, n_outputs: int, flat: bool) -> None:
        self._n_rows, self._n_outputs, self._flat = n_rows, n_outputs, flat

    def _indexed_as(self, X: object) -> Self:
        if isinstance(X, pd.DataFrame | pd.Series) and len(X) == self._n_rows:
            self._index = X.index
        return self

    @property
    @abstractmethod
    def _names(self) -> list[str] | None:
        """The outputs' names, if `y` had any."""

    @abstractmethod
    def _moments(self) -> tuple[Floats, Floats]:
        """The mean (row, output) and the covariance (row, output, output)."""

    @abstractmethod
    def _quantiles(self, levels: Floats) -> Floats:
        """(level, row, output)."""

    @abstractmethod
    def _cdf(self, y: Floats) -> Floats:
        """(row, output)."""

    @abstractmethod
    def _probability(self, lower: Floats, upper: Floats) -> Floats:
        """(row,): P(lower < y <= upper) for all outputs jointly. A missing bound is ±inf."""

    @abstractmethod
    def _logpdf(self, y: Floats) -> Floats:
        """(row,), with outputs that are NaN integrated out."""

    @abstractmethod
    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        """(n, row, output)."""

    def _log_scores(self, rows: Dataset) -> Floats:
        """Each row's log score. Known errors are left out, since the predictive includes them."""
        errors = of_kind(rows.fields, Kind.ERROR)
        return self.logpdf(
            rows.targets, **{k: v for k, v in rows.fields.items() if k not in errors}
        )

    def _cdf_at_ends(self, ends: Floats) -> Floats:
        """`_cdf` at the ends of intervals, which may be infinite. NaN gets a meaningless figure."""
        found = self._cdf(np.where(np.isfinite(ends), ends, 0))
        return np.where(np.isinf(ends), ends > 0, found)

    def _observed_logpdf(self, y: Floats, fields: Fields) -> Floats:
        """`_logpdf` with censored or interval values. This default is for one continuous output."""
        if self._n_outputs > 1:
            raise ValueError("this model's outputs are correlated, so none can be censored")
        if others := fields.keys() - of_kind(fields, Kind.INTERVAL).keys():
            raise ValueError(f"this model takes no {others.pop()}")
        observed = observe(y, fields)
        under, through = map(self._cdf_at_ends, (observed.lower, observed.upper))
        with np.errstate(divide="ignore"):
            masses = np.log(np.maximum(through - under, 0))
        return np.where(observed.is_interval[:, 0], masses[:, 0], self._logpdf(y))

    @property
    def _outcomes(self) -> list[Outcome]:
        """The support of each output."""
        return [REAL] * self._n_outputs

    @cached_property
    def _known_moments(self) -> tuple[Floats, Floats]:
        return self._moments()

    @cached_property
    def _mean_and_variance(self) -> tuple[Floats, Floats]:
        """Each is (row, output). A subclass may find them without the covariances."""
        mean, cov = self._known_moments
        return mean, np.diagonal(cov, axis1=1, axis2=2)

    @property
    def mean(self) -> Floats:
        """Shaped as `y` was: (row,) or (row, output)."""
        return self._shaped(self._mean_and_variance[0])

    @property
    def median(self) -> Floats:
        """Shaped as `y` was. For a skewed target, a more typical value than the mean."""
        return self.quantile(0.5)

    @property
    def std(self) -> Floats:
        """The standard deviation, shaped as `y` was."""
        return self._shaped(np.sqrt(self._mean_and_variance[1]))

    @property
    def cov(self) -> Floats:
        """The covariance between each row's outputs: (row, output, output), even for one output."""
        return self._known_moments[1]

    def quantile(self, q: ArrayLike) -> Floats:
        """The least value of each output at which its `cdf` reaches `q`.

        Parameters
        ----------
        q : float, or array of shape (level,)
            Between 0 and 1.

        Returns
        -------
        array shaped as `y` was, after an axis of levels if `q` has one

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3], [4]], [0.1, 0.8, 2.2, 2.9, 4.1]
        >>> p = bnnmc.BayesianLinearRegression().fit(X, y).predictive([[1.5], [2.5]])
        >>> p.quantile([0.1, 0.5, 0.9]).shape
        (3, 2)
        """
        levels = as_numbers("q", q)
        for level in levels.flat:
            check_fraction("q", float(level))
        values = self._shaped(self._quantiles(levels.ravel()))
        return values.reshape(levels.shape + values.shape[1:])

    def interval(self, level: float = 0.9) -> tuple[Floats, Floats]:
        """The lower and upper ends of each output's central interval.

        Parameters
        ----------
        level : float
            The probability that it holds, between 0 and 1.

        Returns
        -------
        lower, upper : arrays shaped as `y` was

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3], [4]], [0.1, 0.8, 2.2, 2.9, 4.1]
        >>> p = bnnmc.BayesianLinearRegression().fit(X, y).predictive([[1.5], [2.5]])
        >>> lower, upper = p.interval(0.95)
        >>> (lower < p.mean).tolist()
        [True, True]
        """
        tail = (1 - check_fraction("level", level)) / 2
        lower, upper = self.quantile([tail, 1 - tail])
        return lower, upper

    def cdf(self, y: ArrayLike) -> Floats:
        """The probability that each output, taken alone, is at most `y`.

        Parameters
        ----------
        y : float, or array shaped as the predictions
            Or several values along a further first axis, such as `times[:, None]`.

        Returns
        -------
        array shaped as the predictions, after any such axis

        Notes
        -----
        A column with exactly one value for each row is refused as ambiguous, unless it is a frame.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3], [4]], [0.1, 0.8, 2.2, 2.9, 4.1]
        >>> p = bnnmc.BayesianLinearRegression().fit(X, y).predictive([[1.5], [2.5]])
        >>> p.cdf(p.median).round(2)
        array([0.5, 0.5])
        >>> p.cdf([[1], [2], [3]]).shape
        (3, 2)
        """
        values = as_numbers("y", y, allow_nan=True)
        shape = (self._n_rows,) if self._flat else (self._n_rows, self._n_outputs)
        if values.ndim <= len(shape) or isinstance(y, pd.DataFrame):
            return self._shaped(self._cdf(self._table(y)))
        if values.ndim > len(shape) + 1 or any(
            n not in (1, wanted) for n, wanted in zip(values.shape[1:], shape, strict=True)
        ):
            raise ValueError(f"y has shape {values.shape}, but the predictions have {shape}")
        if self._flat and values.shape == (*shape, 1) != (1, 1):
            raise ValueError(
                f"y has shape {values.shape}, which could be a value for each row, or that many "
                "for every row: give y.ravel() for the first, or np.tile(y, len(y)) for the second"
            )
        found = [self.cdf(np.broadcast_to(each, shape)) for each in values]
        return np.reshape(found, (len(values), *shape))

    def probability(self, above: Bounds | None = None, below: Bounds | None = None) -> Floats:
        """The chance that `above < y <= below`, for all outputs at once.

        It allows for the correlation between outputs, and uses no random numbers. For a count,
        `above=2` means 3 or more, and `below=2` includes 2.

        Parameters
        ----------
        above, below : float, array or dict, optional
            For one output, a bound, or one for each row. For several: a dict of such, by name or
            position; a sequence with a bound or None for each; or an array of shape (row, output).

        Returns
        -------
        array of shape (row,)

        Notes
        -----
        Given the draws, it is exact for one bounded output or for independent noises. Correlated
        noise is integrated by Genz's method on about 4,000 fixed points a row, to within about
        0.001.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3], [4]], [0.1, 0.8, 2.2, 2.9, 4.1]
        >>> p = bnnmc.BayesianLinearRegression().fit(X, y).predictive([[1.5], [2.5]])
        >>> p.probability(above=2).round(1)
        array([0.1, 0.9])
        >>> both = bnnmc.BayesianLinearRegression().fit(X, np.column_stack([y, np.sin(y)]))
        >>> both.predictive([[2.5]]).probability(above=[2, None], below={1: 0.5}).shape
        (1,)
        """
        lower, upper = read_bounds(above, below, (self._n_rows, self._n_outputs), self._names)
        return self._probability(lower, upper).clip(0, 1)

    def logpdf(
        self, y: ArrayLike, censored: ArrayLike | None = None, **fields: ArrayLike
    ) -> Floats:
        """The log density, joint over the outputs. On steps or at a bound, the log probability.

        Parameters
        ----------
        y : float, or array shaped as the predictions
            NaN leaves an output out.
        censored : array shaped as the predictions, optional
            1 or True asks for the probability of a value above `y`, and -1 of one below.
        **fields : arrays shaped as the predictions
            Any others that say what was observed of `y`, as in `fit`.

        Returns
        -------
        array of shape (row,)

        Notes
        -----
        With `noise=False` the draws have no density, and it is that of a normal with their moments.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3], [4]], [0.1, 0.8, 2.2, 2.9, 4.1]
        >>> p = bnnmc.BayesianLinearRegression().fit(X, y).predictive([[1.5], [2.5]])
        >>> p.logpdf([1.4, 2.7]).shape
        (2,)
        """
        if errors := of_kind(fields, Kind.ERROR):
            raise TypeError(f"give {next(iter(errors))} to predictive, and not to logpdf")
        y, given = with_finite_ends(y, fields | {"censored": censored})
        table = self._table(y)
        rows = Dataset.of_cells(table[:, :0], table, given)
        return self._observed_logpdf(rows.y, rows.fields) if rows.fields else self._logpdf(table)

    def sample(self, n: int = 1, random_state: Seed = None) -> Floats:
        """Random values of the targets. Within one sample, all rows share one function.

        Parameters
        ----------
        n : int
            How many samples.
        random_state : int, SeedSequence or generator, optional
            Fixes the result.

        Returns
        -------
        array of shape (n, row), then any outputs

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3], [4]], [0.1, 0.8, 2.2, 2.9, 4.1]
        >>> p = bnnmc.BayesianLinearRegression().fit(X, y).predictive([[1.5], [2.5]])
        >>> p.sample(100, random_state=0).shape
        (100, 2)
        """
        rng = np.random.default_rng(seed_sequence(random_state))
        n = check_count("n", n)
        check_room(
            n * self._sample_size,
            f"{n:,} samples of {self._n_rows:,} rows",
            "draw fewer at a time, or use mean, std, quantile and cdf, which need none",
        )
        return self._shaped(self._sample(n, rng))

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """Each row's mean, median, sd and central interval, with the index that `X` had.

        Parameters
        ----------
        level : float
            The probability that the interval holds, between 0 and 1.

        Returns
        -------
        DataFrame
            Of "mean", "median", "sd", "lower" and "upper". For several outputs, each has the
            output's name in front, as in "strength_mean"; unnamed ones are y1, y2 and so on.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3], [4]], [0.1, 0.8, 2.2, 2.9, 4.1]
        >>> p = bnnmc.BayesianLinearRegression().fit(X, y).predictive([[1.5], [2.5]])
        >>> p.to_frame().columns.tolist()
        ['mean', 'median', 'sd', 'lower', 'upper']
        """
        prefixes = [f"{name}_" for name in self._output_names] if self._n_outputs > 1 else [""]
        values = self._figures(level).reshape(self._n_rows, -1)
        return pd.DataFrame(values, self._index, [p + kind for p in prefixes for kind in FIGURES])

    def summary(self, level: float = 0.9) -> Table:
        """The first rows of `to_frame` as text, with a line for each output.

        Parameters
        ----------
        level : float
            The probability in each interval.

        Returns
        -------
        Table

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3], [4]], [0.1, 0.8, 2.2, 2.9, 4.1]
        >>> p = bnnmc.BayesianLinearRegression().fit(X, y).predictive([[1.5], [2.5]])
        >>> p.summary().to_frame().shape
        (2, 5)
        """
        rows, outputs = self._row_names[: SHOWN_LINES // self._n_outputs or 1], self._output_names
        frame = pd.DataFrame(
            self._figures(level)[: len(rows)].reshape(-1, len(FIGURES)),
            [row_name((row, name)) for row in rows for name in outputs] if outputs[1:] else rows,
            FIGURES,
        )
        title = f"Predictive distribution of {count_rows(self._n_rows)}"
        return interval_table(title, frame, level, *rows_left(self._n_rows - len(rows)))

    def _figures(self, level: float) -> Floats:
        """(row, output, figure), in the order of `FIGURES`."""
        tail = (1 - check_fraction("level", level)) / 2
        median, lower, upper = self.quantile([0.5, tail, 1 - tail])
        found = np.stack([self.mean, median, self.std, lower, upper], axis=-1)
        return found.reshape(self._n_rows, self._n_outputs, -1)

    @property
    def _row_names(self) -> pd.Index:
        return pd.RangeIndex(self._n_rows) if self._index is None else self._index

    @property
    def _output_names(self) -> list[str]:
        return self._names or numbered_targets(self._n_outputs)

    @property
    def _sample_size(self) -> int:
        """The floats held in memory per sample while sampling."""
        return SAMPLING_COPIES * self._n_rows * self._n_outputs

    def _shaped(self, values: Floats) -> Floats:
        return values[..., 0] if self._flat else values

    def _check_labels(self, y: TableLike) -> None:
        """Values are paired by position, which their own names must not contradict."""
        if self._index is not None and isinstance(y, pd.Series | pd.DataFrame):
            check_aligned(pd.DataFrame(index=self._index), y=y)
        # Other names are allowed, as on a frame of limits.
        names = target_names(y) if isinstance(y, pd.DataFrame) else None
        if names and sorted(names) == sorted(self._names or ()):
            check_target_names(y, self._names)

    def _table(self, y: ArrayLike) -> Floats:
        self._check_labels(y)
        values = as_numbers("y", y, allow_nan=True)
        shape = (self._n_rows, self._n_outputs)
        if values.ndim == 0:
            return np.full(shape, values)
        if values.shape != shape and (values.shape, 1) != (shape[:1], self._n_outputs):
            wanted = shape[:1] if self._flat else shape
            raise ValueError(f"y has shape {values.shape}, but the predictions have {wanted}")
        return values.reshape(shape)
