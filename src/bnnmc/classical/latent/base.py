"""The base class of PPCA and GTM: the EM loop, and the methods that use each row's posterior."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, gen_batches
from sklearn.utils.extmath import svd_flip
from sklearn.utils.validation import check_is_fitted

from bnnmc.classical.base import DensityModel
from bnnmc.data.checks import Floats, as_numbers, check_inputs
from bnnmc.data.settings import Seed, check_count, check_positive, seed_sequence
from bnnmc.inference.progress import progress_bar

BATCH_CELLS = 2**18  # the size of a batch's largest arrays, which then stay in cache
MIN_BATCH_ROWS = 32  # with fewer, Python's overhead outweighs the cache


class Batch(NamedTuple):
    """Some rows of a table, centred and in units of the table's spread."""

    rows: slice
    values: Floats  # 0 where missing
    observed: Floats  # 1 or 0 for each cell; a single row of ones if nothing is missing

    def sum_by_column(self, per_row: Floats) -> Floats:
        """For each column, the sum of `per_row` over the rows where that column is observed."""
        if len(self.observed) < len(per_row):
            return per_row.sum(axis=0, keepdims=True)
        return self.observed.T @ per_row

    def n_observed(self) -> float:
        return float(self.observed.sum()) * len(self.values) / len(self.observed)


class LatentModel(DensityModel, ABC):
    """A row is a function of a few latent values, plus Gaussian noise of one variance.

    Subclasses work in the units of a `Batch`. One scale serves all columns, since their noise
    is assumed equal.
    """

    n_components: int
    max_iter: int
    tol: float
    progress: bool | str
    _noise_: float

    @abstractmethod
    def _start(self, X: Floats) -> None:
        """Check the settings and choose the first parameters."""

    @abstractmethod
    def _em_step(self, X: Floats) -> float:
        """Improve the parameters, and return the objective from before the change."""

    @abstractmethod
    def _cells_per_row(self) -> int:
        """How many values a row adds to the largest array of its posterior."""

    @abstractmethod
    def _posterior(self, batch: Batch) -> tuple[Floats, ...]:
        """Each row's posterior over the latent values. The last item is its log-density."""

    @abstractmethod
    def _latent_mean(self, batch: Batch) -> Floats: ...

    @abstractmethod
    def _signal(self, batch: Batch) -> tuple[Floats, Floats]:
        """The posterior mean and variance of each cell without its noise."""

    @abstractmethod
    def _decode(self, latent: Floats) -> Floats: ...

    @abstractmethod
    def _draw_latent(self, n: int, rng: np.random.Generator) -> Floats: ...

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Fit the parameters by EM.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            NaN marks a missing value.
        y : None
            Ignored.

        Returns
        -------
        self

        Examples
        --------
        >>> X = np.random.default_rng(0).normal(size=(50, 3))
        >>> bnnmc.PPCA(1).fit(X).converged_
        True
        """
        max_iter = check_count("max_iter", self.max_iter)
        tol = check_positive("tol", self.tol, or_zero=True)
        self.n_components_ = check_count("n_components", self.n_components)
        table = check_inputs(self, X, reset=True, allow_nan=True)
        n_observed = self._measure(table)
        self._start(table)
        objectives = [-np.inf]
        with progress_bar(self.progress, max_iter, type(self).__name__) as bar:
            for _ in range(max_iter):
                objectives.append(self._em_step(table) / n_observed)
                self.converged_ = bool(objectives[-1] - objectives[-2] < tol)
                if self.converged_:
                    bar.update(max_iter - bar.n)
                    break
                bar.update()
        self.n_iter_ = len(objectives) - 1
        self.noise_variance_ = self._noise_ * self._scale_**2
        if not self.converged_:
            message = f"EM was still improving after max_iter={max_iter} steps: raise max_iter"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The posterior mean of each row's latent values.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            NaN marks a missing value.

        Returns
        -------
        ndarray of shape (rows, components)

        Examples
        --------
        >>> X = np.random.default_rng(0).normal(size=(50, 3))
        >>> bnnmc.PPCA(2).fit(X).transform(X).shape
        (50, 2)
        """
        return np.concatenate([self._latent_mean(b) for b in self._batches(self._check(X))])

    def inverse_transform(self, Z: ArrayLike) -> Floats:
        """The noise-free rows that belong to latent values.

        Parameters
        ----------
        Z : array-like of shape (rows, components)
            Latent values.

        Returns
        -------
        ndarray of shape (rows, columns)

        Examples
        --------
        >>> X = np.random.default_rng(0).normal(size=(50, 3))
        >>> bnnmc.PPCA(1).fit(X).inverse_transform([[-1], [1]]).shape
        (2, 3)
        """
        return self._centre_ + self._scale_ * self._decode(self._check_latent(Z))

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log-density of each row's observed values.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            NaN marks a missing value.

        Returns
        -------
        ndarray of shape (rows,)

        Examples
        --------
        >>> X = np.random.default_rng(0).normal(size=(50, 3))
        >>> usual, odd = bnnmc.PPCA(1).fit(X).score_samples([[0, 0, 0], [9, 9, 9]])
        >>> print(usual > odd)
        True
        """
        log_scale = np.log(self._scale_)
        return np.concatenate(
            [
                self._posterior(batch)[-1] - batch.observed.sum(axis=1) * log_scale
                for batch in self._batches(self._check(X))
            ]
        )

    def denoise(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The posterior mean of every cell without its noise.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            NaN marks a missing value.
        return_std : bool
            Whether to give each cell's posterior sd too.

        Returns
        -------
        ndarray of shape (rows, columns), or a pair of them

        Examples
        --------
        >>> X = np.random.default_rng(0).normal(size=(50, 3))
        >>> mean, std = bnnmc.PPCA(1).fit(X).denoise(X, return_std=True)
        """
        mean, std = self._reconstruct(self._check(X), added_variance=0.0)
        return (mean, std) if return_std else mean

    def impute(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """X with each NaN replaced by its posterior mean.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            NaN marks a missing value.
        return_std : bool
            Whether to give each cell's sd too, which is 0 for an observed cell.

        Returns
        -------
        ndarray of shape (rows, columns), or a pair of them

        Examples
        --------
        >>> X = np.outer(np.arange(10), [1, 2, 3])
        >>> bnnmc.PPCA(1).fit(X).impute([[2, np.nan, 6]]).round(2)
        array([[2., 4., 6.]])
        """
        table = self._check(X)
        mean, std = self._reconstruct(table, added_variance=self._noise_)
        observed = ~np.isnan(table)
        np.copyto(mean, table, where=observed)
        std[observed] = 0
        return (mean, std) if return_std else mean

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> Floats:
        """New rows from the model, noise included.

        Parameters
        ----------
        n_samples : int
            How many.
        random_state : int or NumPy generator, optional
            Fixes the result.

        Returns
        -------
        ndarray of shape (n_samples, columns)

        Examples
        --------
        >>> X = np.random.default_rng(0).normal(size=(50, 3))
        >>> bnnmc.PPCA(1).fit(X).sample(5).shape
        (5, 3)
        """
        check_is_fitted(self)
        rng = np.random.default_rng(seed_sequence(random_state))
        latent = self._draw_latent(check_count("n_samples", n_samples), rng)
        return rng.normal(self.inverse_transform(latent), np.sqrt(self.noise_variance_))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "noise_variance_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _check_loaded(self) -> None:
        row = self._centre_.reshape(1, self.n_features_in_)
        if not np.isfinite(self._posterior(next(self._batches(row)))[-1]).all():
            raise ValueError("its parameters give no density")

    def _check(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return check_inputs(self, X, reset=False, allow_nan=True)

    def _check_latent(self, Z: ArrayLike) -> Floats:
        check_is_fitted(self)
        latent = as_numbers("Z", Z)
        if latent.shape[1:] != (self.n_components_,):
            raise ValueError(f"Z must have shape (rows, {self.n_components_}), not {latent.shape}")
        return latent

    def _measure(self, X: Floats) -> int:
        """Set the centre and scale of batches, and return the number of observed cells."""
        counts = len(X) - np.isnan(X).sum(axis=0)
        if not counts.all():
            column = int(counts.argmin())
            name = getattr(self, "feature_names_in_", range(X.shape[1]))[column]
            raise ValueError(f"X, column {name!r}: every value is missing, so drop the column")
        low, high = np.nanmin(X, axis=0), np.nanmax(X, axis=0)
        self._centre_ = np.where(low == high, low, np.nanmean(X, axis=0))
        self._scale_ = float((high - low).max()) or 1.0  # so that squares cannot overflow
        squares = sum(np.vdot(b.values, b.values) for b in self._batches(X, X.shape[1]))
        self._scale_ *= float(np.sqrt(squares / counts.sum())) or 1.0
        return int(counts.sum())

    def _batches(self, X: Floats, cells_per_row: int | None = None) -> Iterator[Batch]:
        width = max(X.shape[1], cells_per_row or self._cells_per_row())
        for rows in gen_batches(len(X), max(MIN_BATCH_ROWS, BATCH_CELLS // width)):
            values = (X[rows] - self._centre_) / self._scale_
            missing = np.isnan(values)
            if missing.any():
                yield Batch(rows, np.where(missing, 0.0, values), 1.0 - missing)
            else:
                yield Batch(rows, values, np.ones((1, X.shape[1])))

    def _reconstruct(self, X: Floats, added_variance: float) -> tuple[Floats, Floats]:
        means, stds = np.empty(X.shape), np.empty(X.shape)
        for batch in self._batches(X):
            mean, variance = self._signal(batch)
            means[batch.rows] = self._centre_ + self._scale_ * mean
            stds[batch.rows] = self._scale_ * np.sqrt(np.maximum(variance, 0) + added_variance)
        return means, stds

    def _principal_axes(self, X: Floats, count: int) -> tuple[Floats, Floats, float]:
        """The `count` largest variances, their axes as columns, and the mean of the other
        variances, with missing values at their column's mean."""
        n_rows, n_columns = X.shape
        if n_rows < n_columns:
            values = np.concatenate([batch.values for batch in self._batches(X, n_columns)])
            _, lengths, directions = np.linalg.svd(values, full_matrices=False)
            all_variances, all_axes = lengths**2 / n_rows, directions.T
        else:
            scatter = sum(b.values.T @ b.values for b in self._batches(X, n_columns))
            rising, vectors = eigh(scatter / n_rows)
            all_variances, all_axes = np.maximum(rising[::-1], 0), vectors[:, ::-1]
        absent = max(count - len(all_variances), 0)
        variances = np.pad(all_variances[:count], (0, absent))
        axes, _ = svd_flip(all_axes[:, :count], None)  # LAPACK's signs differ by machine
        axes = np.pad(axes, ((0, 0), (0, absent)))
        return variances, axes, all_variances[count:].sum() / max(n_columns - count, 1)
