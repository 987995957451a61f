"""Ridge and logistic regressions, which inform a plan before any network has been fitted."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.data.encoding.lookups import Indices
from bnnmc.inference.threads import thread_pools

MOST_UNITS, ROWS_A_UNIT = 100, 10
NEWTON_STEPS = 6
SMOOTH_RIDGE = 0.03
# Residuals under this share of a target's sd are the fit's own misfit, and show no jump.
LEAST_SD = 0.07
# A linear model takes this many inputs, which bounds its cost, and the best of these ridges.
MOST_INPUTS, RIDGES = 300, 10.0 ** np.arange(-4, 5)


def one_thread() -> AbstractContextManager[object]:
    """So that n_jobs=1 is one core, and no sum depends on the number of BLAS threads."""
    return thread_pools().limit(limits=1)


@dataclass(frozen=True)
class Ridge:
    directions: Floats  # (row, direction): a constant, and the inputs' principal components
    shares: Floats  # (direction, ridge): of each that a fit keeps
    leverages: Floats  # (row, ridge)

    @classmethod
    def of(cls, inputs: Floats) -> "Ridge":
        n_rows, centred = len(inputs), (inputs - inputs.mean(axis=0))[:, :MOST_INPUTS]
        directions, sizes, _ = np.linalg.svd(centred, full_matrices=False)
        directions = np.column_stack([np.full(n_rows, n_rows**-0.5), directions])
        shares = sizes[:, None] ** 2 / (sizes[:, None] ** 2 + RIDGES)
        shares = np.insert(shares, 0, n_rows / (n_rows + RIDGES[0]), axis=0)
        return cls(directions, shares, directions**2 @ shares)

    def left_out(self, y: Floats) -> Floats:
        """Each value's prediction from the others.

        With no signal, that is just the others' mean, which would give the value away. It is then
        the mean of all.
        """
        y = y - (mean := y.mean())
        residuals = y[:, None] - self.directions @ (self.shares * (y @ self.directions)[:, None])
        residuals /= np.maximum(1 - self.leverages, np.finfo(float).eps)
        best = residuals[:, np.abs(residuals).sum(axis=0).argmin()]
        return mean + (y - best) * (np.abs(best).sum() < np.abs(y).sum())


@dataclass(frozen=True)
class SmoothFit:
    """Of one target, or of one class against the others. A jump must prove itself against it."""

    basis: Floats  # (row, function)
    scores: Floats  # each row's derivative of the log-likelihood in its fitted value
    weights: Floats  # and its curvature
    covariance: Floats  # of the coefficients

    @classmethod
    def of_values(cls, basis: Floats, y: Floats) -> list["SmoothFit"]:
        """For each column of standardised values."""
        inverse = np.linalg.inv(basis.T @ basis + SMOOTH_RIDGE * np.eye(basis.shape[1]))
        residuals = y - basis @ (inverse @ (basis.T @ y))
        variances = residuals.var(axis=0) + LEAST_SD**2
        pairs = zip(residuals.T, variances, strict=True)
        return [cls(basis, r / v, np.full(len(y), 1 / v), v * inverse) for r, v in pairs]

    @classmethod
    def of_class(cls, basis: Floats, is_member: Floats) -> "SmoothFit":
        coefficients, ridge = np.zeros(basis.shape[1]), np.eye(basis.shape[1])
        for _ in range(NEWTON_STEPS):
            chances = special.expit(basis @ coefficients)
            scores, weights = is_member - chances, chances * (1 - chances)
            covariance = np.linalg.inv((basis.T * weights) @ basis + ridge)
            coefficients += (step := covariance @ (basis.T @ scores - coefficients))
        return cls(basis, scores - weights * (basis @ step), weights, covariance)

    def gain(self, rows: Indices, n_below: int, precision: float) -> float:
        """The nats that a jump after the first of these rows adds, beside a level for them all.

        It is Rao's score test, with this prior `precision` on both sizes.
        """
        extra = np.column_stack([np.ones(len(rows)), np.arange(len(rows)) < n_below])
        weighted = extra * self.weights[rows, None]
        shared = self.basis[rows].T @ weighted
        information = extra.T @ weighted - shared.T @ self.covariance @ shared
        information += precision * np.eye(2)
        score = self.scores[rows] @ extra
        both = score @ np.linalg.solve(information, score)
        # Where the noise is larger than elsewhere, as at the top of a skewed target, so is chance.
        dispersion = max(1, np.sum(self.scores[rows] ** 2) / (self.weights[rows].sum() + precision))
        return float(both - score[0] ** 2 / information[0, 0]) / 2 / dispersion


def smooth_basis(inputs: Floats) -> Floats:
    """Its random units stand for interactions, and its constant is too large to be shrunk."""
    rng, (n_rows, size) = np.random.default_rng(0), inputs.shape
    n_units = min(MOST_UNITS, n_rows // ROWS_A_UNIT)
    sums = inputs @ rng.normal(0, size**-0.5, (size, n_units)) + rng.normal(0, 1, n_units)
    is_inner = (inputs > inputs.min(axis=0)) & (inputs < inputs.max(axis=0))
    curves = [np.tanh(inputs[:, is_inner.any(axis=0)] - place) for place in (-1.2, 0, 1.2)]
    basis = np.hstack([inputs, *curves, np.tanh(sums)])
    return np.column_stack([basis - basis.mean(axis=0), np.full(n_rows, 10.0)])
