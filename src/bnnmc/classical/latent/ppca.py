"""Probabilistic PCA (Tipping and Bishop, 1999), by EM over the observed cells."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import svd_flip
from sklearn.utils.validation import check_is_fitted

from bnnmc.classical.latent.base import Batch, LatentModel
from bnnmc.data.checks import Floats

NOISE_FLOOR = 1e-12  # of the mean variance of a column; data of low rank would reach zero


class _Posterior(NamedTuple):
    mean: Floats  # (rows, components)
    cov: Floats  # (rows, components, components), or one for all rows of a complete batch
    log_density: Floats


def _outer_products(rows: Floats) -> Floats:
    return (rows[:, :, None] * rows[:, None, :]).reshape(len(rows), -1)


class PPCA(LatentModel):
    """Probabilistic PCA: x = `loadings_` z + `mean_` + noise, with z standard normal.

    Parameters
    ----------
    n_components : int
        The length of z.
    max_iter : int
        The most steps of EM.
    tol : float
        EM stops when the log-likelihood per observed cell gains less than this.
    progress : bool or "auto"
        Whether to show a bar. "auto" shows one only if the work lasts.

    Attributes
    ----------
    mean_ : ndarray of shape (columns,)
    loadings_ : ndarray of shape (columns, components)
    noise_variance_ : float
    components_ : ndarray of shape (components, columns)
        The principal axes, as unit rows.
    explained_variance_ : ndarray of shape (components,)
        The variance on each axis.
    n_iter_, converged_ : int, bool
        How EM ended.

    See Also
    --------
    GTM : A curved sheet in place of a plane.

    Notes
    -----
    All columns have the same noise variance, so standardise those in different units. Whether a
    cell is missing must not depend on its value. Error bars take the fitted parameters as known,
    and are too narrow if the model is large for its table: choose `n_components` by
    cross-validating `score`. Variances are divided by n, and not n - 1.

    References
    ----------
    - Tipping and Bishop (1999). Probabilistic principal component analysis. Journal of the Royal
      Statistical Society B 61(3).

    Examples
    --------
    >>> X = np.outer(np.arange(10), [3, 4])
    >>> bnnmc.PPCA(1).fit(X).components_.round(2)
    array([[0.6, 0.8]])
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        max_iter: int = 1000,
        tol: float = 1e-7,
        progress: bool | str = "auto",
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.progress = progress

    @property
    def mean_(self) -> Floats:
        """The mean of a row: (columns,)."""
        check_is_fitted(self)
        return self._centre_ + self._scale_ * self._offset_

    @property
    def loadings_(self) -> Floats:
        """What a unit of each latent value adds to a row: (columns, components)."""
        check_is_fitted(self)
        return self._scale_ * self._loadings_

    @property
    def explained_variance_(self) -> Floats:
        """The variance on each principal axis, noise included: (components,)."""
        return (self.loadings_**2).sum(axis=0) + self.noise_variance_

    def _start(self, X: Floats) -> None:
        """Start at the closed-form solution, which is exact if nothing is missing."""
        if self.n_components > min(X.shape):
            raise ValueError(
                f"n_components={self.n_components} is more than X allows, "
                f"with n_samples={X.shape[0]} and n_features={X.shape[1]}"
            )
        variances, axes, rest = self._principal_axes(X, self.n_components)
        if self.n_components == X.shape[1]:
            rest = variances[-1] / 2  # any noise up to the least variance fits equally well
        self._noise_ = max(float(rest), NOISE_FLOOR)
        self._loadings_ = axes * np.sqrt(np.maximum(variances - self._noise_, 0))
        self._offset_ = np.zeros(X.shape[1])

    def _posterior(self, batch: Batch) -> _Posterior:
        loadings, size = self._loadings_, self.n_components_
        centred = (batch.values - self._offset_) * batch.observed
        projected = centred @ loadings
        identity = np.eye(size)
        # The means are solved for: multiplying by the inverse loses them when noise is small.
        if len(batch.observed) == 1:
            gram = (loadings.T * batch.observed @ loadings + self._noise_ * identity)[None]
            mean = np.linalg.solve(gram[0], projected.T).T
            inverse = np.linalg.inv(gram)
        else:
            gram = (batch.observed @ _outer_products(loadings)).reshape(-1, size, size)
            gram += self._noise_ * identity
            sides = np.dstack([projected, np.broadcast_to(identity, gram.shape)])
            solved = np.linalg.solve(gram, sides)
            mean, inverse = solved[:, :, 0], solved[:, :, 1:]
        residuals = (centred - mean @ loadings.T) * batch.observed
        distance = (residuals**2).sum(axis=1) / self._noise_ + (mean**2).sum(axis=1)
        log_volume = np.linalg.slogdet(gram)[1] - size * np.log(self._noise_)
        log_volume += batch.observed.sum(axis=1) * np.log(2 * np.pi * self._noise_)
        return _Posterior(mean, self._noise_ * inverse, -(distance + log_volume) / 2)

    def _em_step(self, X: Floats) -> float:
        """Regress each column on (z, 1) over the rows where it is observed."""
        size = self.n_components_ + 1
        moments = np.zeros((X.shape[1], size, size))
        all_rows = np.zeros((size, size))
        cross = np.zeros((X.shape[1], size))
        log_likelihood = squares = count = 0.0
        for batch in self._batches(X):
            mean, cov, log_density = self._posterior(batch)
            inputs = np.column_stack([mean, np.ones(len(mean))])
            if len(cov) < len(mean):
                second = (inputs.T @ inputs)[None]
                second[:, :-1, :-1] += len(mean) * cov
                moments += second
            else:
                second = _outer_products(inputs).reshape(-1, size, size)
                second[:, :-1, :-1] += cov
                moments += batch.sum_by_column(second.reshape(len(mean), -1)).reshape(moments.shape)
            all_rows += second.sum(axis=0)
            cross += batch.values.T @ inputs
            log_likelihood += log_density.sum()
            squares += np.vdot(batch.values, batch.values)
            count += batch.n_observed()
        weights = np.linalg.solve(moments, cross[:, :, None])[:, :, 0].astype(float)
        self._noise_ = max(float(squares - np.vdot(weights, cross)) / count, NOISE_FLOOR)
        self._absorb_latent_moments(weights, all_rows / len(X))
        return log_likelihood

    def _absorb_latent_moments(self, weights: Floats, moments: Floats) -> None:
        """Fit z's own mean and covariance too, and fold them into the parameters (PX-EM).

        Plain EM corrects the loadings' lengths at a rate that vanishes with the noise.
        """
        mean = moments[-1, :-1]
        root = np.linalg.cholesky(moments[:-1, :-1] - np.outer(mean, mean))
        self._offset_ = weights[:, -1] + weights[:, :-1] @ mean
        axes, lengths, _ = np.linalg.svd(weights[:, :-1] @ root, full_matrices=False)
        self.components_ = svd_flip(axes, None)[0].T
        self._loadings_ = self.components_.T * lengths

    def _cells_per_row(self) -> int:
        return (self.n_components_ + 1) ** 2

    def _latent_mean(self, batch: Batch) -> Floats:
        return self._posterior(batch).mean

    def _signal(self, batch: Batch) -> tuple[Floats, Floats]:
        mean, cov, _ = self._posterior(batch)
        if len(cov) == 1:
            return self._decode(mean), (self._loadings_ @ cov[0] * self._loadings_).sum(axis=1)
        return self._decode(mean), cov.reshape(len(cov), -1) @ _outer_products(self._loadings_).T

    def _decode(self, latent: Floats) -> Floats:
        return latent @ self._loadings_.T + self._offset_

    def _draw_latent(self, n: int, rng: np.random.Generator) -> Floats:
        return rng.standard_normal((n, self.n_components_))
