"""The prior of linear regression, and its exact update on standardised data.

Let r be the fraction of the targets' variance that is noise, and p the number of inputs. Then

    noise covariance S ~ inverse Wishart(outputs + 1, 8 r I)
    intercepts ~ N(0, S / r)        each input's coefficients ~ N(0, S / alpha)

with alpha = p r / (1 - r), so the targets' prior variance is the same whatever r is. One fixed r
would put a floor under the noise or else overfit small tables, so r has a prior on a grid. Each
point of the grid is conjugate, and every result is a finite mixture.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_softmax, logsumexp, multigammaln

from bnnmc.classical.linear.posterior import LinearPosterior, log_det, log_student, triangular_root
from bnnmc.data.checks import Floats

NOISE_TO_SIGNAL = np.exp(np.arange(-46, 12.1, 0.5))  # r / (1 - r); the least noise sd is 1e-10
PRIOR_SCATTER = 8.0  # wide, since the spread of a few rows often understates the noise
ROUNDING = 1e-12  # in standardised units, what is smaller counts as zero
CANCELLATION = 1e-5  # a downdate that leaves less than this is imprecise, and is recomputed


class LinearFit:
    """The posterior, evidence and leave-one-out densities of a table with positive row weights."""

    def __init__(self, X: Floats, y: Floats, row_weights: Floats, alpha: float | None) -> None:
        total, n_outputs = row_weights.sum(), y.shape[1]
        self._row_weights, root_weights = row_weights, np.sqrt(row_weights)[:, None]
        centre = row_weights @ X / total
        left, lengths, axes = np.linalg.svd(root_weights * (X - centre), full_matrices=False)
        seen = lengths > ROUNDING * np.sqrt(total * X.shape[1])
        self._basis = np.column_stack([root_weights / np.sqrt(total), left[:, seen]])
        lengths = np.append(np.sqrt(total), lengths[seen])
        self._projections = self._basis.T @ (root_weights * y)
        self._residuals = root_weights * y - self._basis @ self._projections
        self.least_squares = self._projections / lengths[:, None]

        n_varying = max(int((np.ptp(X, axis=0) > ROUNDING).sum()), 1)
        alphas = n_varying * NOISE_TO_SIGNAL if alpha is None else np.array([alpha])
        noise_fractions = expit(np.log(alphas / n_varying))
        # sqrt(r) is uniform; this is its density on the grid's scale, the logit of r.
        log_prior = log_softmax(np.log(noise_fractions) / 2 - np.log1p(alphas / n_varying))
        prior_precisions = np.column_stack([noise_fractions, np.outer(alphas, np.ones(seen.sum()))])
        precisions = lengths**2 + prior_precisions
        self._shrinkage = prior_precisions / precisions

        residual_root = triangular_root(self._residuals)
        self._prior_roots = np.sqrt(PRIOR_SCATTER * noise_fractions)[:, None, None] * np.eye(
            n_outputs
        )
        blocks = [
            self._prior_roots,
            np.broadcast_to(residual_root, (len(alphas), *residual_root.shape)),
            np.sqrt(self._shrinkage)[:, :, None] * self._projections,
        ]
        roots = triangular_root(np.concatenate(blocks, axis=1))
        prior_dof = n_outputs + 1
        log_joint = (
            log_prior
            + n_outputs * (np.log(self._shrinkage).sum(axis=1) - total * np.log(np.pi)) / 2
            + (
                prior_dof * n_outputs * np.log(PRIOR_SCATTER * noise_fractions)
                - (prior_dof + total) * log_det(roots)
            )
            / 2
            + multigammaln((prior_dof + total) / 2, n_outputs)
            - multigammaln(prior_dof / 2, n_outputs)
        )
        self.log_evidence = float(logsumexp(log_joint))
        self.posterior = LinearPosterior(
            centre=centre,
            axes=axes[seen].T,
            log_weights=log_softmax(log_joint),
            alphas=alphas,
            precisions=precisions,
            means=(lengths / precisions)[:, :, None] * self._projections,
            scatter_roots=roots,
            dof=float(total + 2),
        )

    def loo_log_density(self) -> Floats:
        """Each row's log-density given all other rows, by a rank-one downdate per grid point."""
        whiteners = np.linalg.inv(self.posterior.scatter_roots).astype(float)
        batches = self.posterior.batches(len(self._basis))
        return np.concatenate([self._leave_out(rows, whiteners) for rows in batches])

    def _leave_out(self, rows: slice, whiteners: Floats) -> Floats:
        basis, weights, n_outputs = self._basis[rows], self._row_weights[rows], whiteners.shape[1]
        # At a row of leverage 1, the slack (1 - leverage) and residual are only rounding error.
        slack = 1 - (basis**2).sum(axis=1)
        residuals = self._residuals[rows] * (slack > ROUNDING)[:, None]
        slack = np.where(slack > ROUNDING, slack, 0) + self._shrinkage @ (basis**2).T
        residuals = residuals + basis @ (self._shrinkage[:, :, None] * self._projections)
        distance = ((residuals @ whiteners) ** 2).sum(axis=2)
        log_scatter = log_det(self.posterior.scatter_roots)[:, None]
        remaining = 1 - distance / slack  # the scatter's determinant without the row, over with it
        cancelled = remaining < CANCELLATION
        for row in np.flatnonzero(cancelled.any(axis=0)):
            points = np.flatnonzero(cancelled[:, row])
            without = self._log_scatters_without(rows.start + row, points)
            remaining[points, row] = np.exp(without - log_scatter[points, 0])
        log_remaining = np.log(remaining)
        dof = self.posterior.dof - weights
        removal = weights * log_scatter - n_outputs * np.log(slack)
        removal -= (dof + n_outputs - 1) * log_remaining
        log_weights = log_softmax(self.posterior.log_weights[:, None] + removal / 2, axis=0)
        spread = 1 + (1 - slack) / (weights * slack)
        log_densities = log_student(
            distance / (weights * slack**2 * remaining * spread),
            log_scatter + log_remaining + n_outputs * np.log(spread),
            dof,
            n_outputs,
        )
        return logsumexp(log_weights + log_densities, axis=0)

    def _log_scatters_without(self, row: int, points: NDArray[np.intp]) -> Floats:
        """Recompute the scatter's log-determinant without a row that dominates it."""
        unfitted = -self._basis @ self._basis[row]
        unfitted[row] += 1
        unfitted *= unfitted[row] > ROUNDING
        logs = np.empty(len(points))
        for i, point in enumerate(points):
            shrinkage = np.sqrt(self._shrinkage[point])
            errors = np.vstack([self._residuals, shrinkage[:, None] * self._projections])
            direction = np.append(unfitted, shrinkage * self._basis[row])
            errors -= np.outer(direction, direction @ errors / (direction @ direction))
            logs[i] = log_det(triangular_root(np.vstack([self._prior_roots[point], errors])))
        return logs
