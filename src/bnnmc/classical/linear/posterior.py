"""The posterior of linear regression, in standardised units: a mixture over a grid of priors."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln
from scipy.stats import wishart
from sklearn.utils import gen_batches

from bnnmc.data.checks import Floats

BATCH_CELLS = 2**18  # the size of a batch's largest arrays, which then stay in cache


def log_student(distance: Floats, log_det: Floats, dof: Floats | float, size: int) -> Floats:
    """Student's log-density, from the Mahalanobis square and log-determinant of dof * scale."""
    constant = gammaln((dof + size) / 2) - gammaln(dof / 2) - size * np.log(np.pi) / 2
    return constant - (log_det + (dof + size) * np.log1p(distance)) / 2


def triangular_root(rows: Floats) -> Floats:
    """R with R'R = rows' rows. Forming that product would lose nearly collinear outputs."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


def log_det(roots: Floats) -> Floats:
    """The log-determinant of R'R, for each triangular R."""
    return 2 * np.log(np.abs(np.diagonal(roots, axis1=-2, axis2=-1))).sum(axis=-1)


@dataclass(frozen=True)
class LinearPosterior:
    """A matrix-normal inverse Wishart for each point of the grid.

    Its features are 1 and the inputs on their principal axes, where the precision is diagonal.
    """

    centre: Floats  # (input,): what rounding left of the inputs' mean
    axes: Floats  # (input, axis)
    log_weights: Floats  # (point,)
    alphas: Floats  # (point,): the prior precision, for directions outside the data's span
    precisions: Floats  # (point, feature)
    means: Floats  # (point, feature, output)
    scatter_roots: Floats  # (point, output, output): R'R is the inverse Wishart's scale
    dof: float  # of Student's distribution of a prediction

    def batches(self, n_rows: int) -> list[slice]:
        n_points, n_features, n_outputs = self.means.shape
        size = BATCH_CELLS // max(n_points * n_outputs, n_features)
        return list(gen_batches(n_rows, max(size, 1)))

    def features(self, X: Floats) -> Floats:
        return np.column_stack([np.ones(len(X)), (X - self.centre) @ self.axes])

    def leverage(self, X: Floats) -> Floats:
        """The function's variance over the noise's: (point, row)."""
        features = self.features(X)
        leverage = 1 / self.precisions @ (features**2).T
        if self.axes.shape[1] < len(self.axes):
            unseen = X - self.centre - features[:, 1:] @ self.axes.T
            leverage += (unseen**2).sum(axis=1) / self.alphas[:, None]
        return leverage

    def on_inputs(self, weights: Floats) -> tuple[Floats, Floats]:
        """Intercepts and coefficients, from weights (..., feature, output)."""
        coefficients = self.axes @ weights[..., 1:, :]
        return weights[..., 0, :] - self.centre @ coefficients, coefficients

    def mean_weights(self) -> Floats:
        return np.tensordot(np.exp(self.log_weights), self.means, 1)

    def weighted_noise_covs(self) -> Floats:
        """Each point's mean noise covariance, times the point's probability."""
        scatters = self.scatter_roots.mT @ self.scatter_roots
        return np.exp(self.log_weights)[:, None, None] * scatters / (self.dof - 2)

    def coefficient_cov(self) -> Floats:
        """(output, input, output, input)."""
        noise = self.weighted_noise_covs()
        on_axes = np.tensordot(1 / self.precisions[:, 1:], noise, (0, 0))
        cov = np.einsum("ia,akl,ja->kilj", self.axes, on_axes, self.axes, optimize=True)
        if self.axes.shape[1] < len(self.axes):
            unseen = np.eye(len(self.axes)) - self.axes @ self.axes.T
            cov += np.einsum("kl,ij->kilj", np.tensordot(1 / self.alphas, noise, 1), unseen)
        shifts = self.on_inputs(self.means - self.mean_weights())[1].mT
        return cov + np.tensordot(shifts, shifts * np.exp(self.log_weights)[:, None, None], (0, 0))

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """Draws of intercepts, coefficients, and an F whose F'F is the noise covariance."""
        n_points, n_features, n_outputs = self.means.shape
        points = rng.choice(n_points, n, p=np.exp(self.log_weights))
        precision = wishart.rvs(self.dof + n_outputs - 1, np.eye(n_outputs), n, rng)
        precision_roots = np.linalg.cholesky(np.reshape(precision, (n, n_outputs, n_outputs)))
        roots = np.linalg.solve(precision_roots, self.scatter_roots[points]).astype(float)
        errors = rng.standard_normal((n, n_features, n_outputs)) @ roots
        weights = self.means[points] + errors / np.sqrt(self.precisions[points])[:, :, None]
        intercepts, coefficients = self.on_inputs(weights)
        if self.axes.shape[1] < len(self.axes):
            unseen = rng.standard_normal(coefficients.shape) @ roots
            unseen -= self.axes @ (self.axes.T @ unseen)
            coefficients += unseen / np.sqrt(self.alphas[points])[:, None, None]
        return intercepts, coefficients, roots
