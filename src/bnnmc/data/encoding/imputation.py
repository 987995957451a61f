"""The conditional distribution of a row's missing inputs, under a joint normal model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.scaling import Scaling
from bnnmc.data.stored import Saved, require, stored_floats

# With more inputs than this the matrix would outweigh the network, so they count as independent.
MOST_INPUTS = 300
# The correlations come from this many rows, by this many rounds of expectation-maximisation.
FITTED_ROWS, ROUNDS = 2000, 4
CHUNK_VALUES = 2**20


@dataclass(frozen=True)
class Imputation:
    spread: Scaling  # each input's mean and sd
    precision: Floats | None  # the inverse of their correlations

    @classmethod
    def of(cls, inputs: Floats, weights: Floats, correlated: NDArray[np.bool_]) -> "Imputation":
        """Fit by EM. Only the `correlated` inputs are modelled jointly."""
        spread, size = Scaling.of(inputs, weights), inputs.shape[1]
        if size > MOST_INPUTS or correlated.sum() < 2:
            return cls(spread, None)
        z, precision = spread.standardize(inputs[:FITTED_ROWS]), np.eye(size)
        for _ in range(ROUNDS if np.isnan(z).any() else 1):
            filled, scatter = np.nan_to_num(z), np.zeros((size, size))
            for rows, lines, means, covariances in _conditionals(z, precision):
                filled[rows, lines] = means
                np.add.at(scatter, (lines[:, :, None], lines[:, None]), covariances)
            scatter += np.einsum("ri,rj->ij", filled, filled)
            scatter = np.where(np.outer(correlated, correlated), scatter, len(z) * np.eye(size))
            # Shrink towards independence by one pseudo-row per input, lest a wide table overfit.
            precision = _inverse((scatter + size * np.eye(size)) / (len(z) + size))
        return cls(spread, precision)

    def conditional(self, inputs: Floats) -> tuple[Floats, Floats]:
        """The inputs with a mean in place of each NaN, and the sds of those."""
        unknown = np.isnan(inputs)
        shifts, sds = np.zeros(inputs.shape), np.ones(inputs.shape)
        if self.precision is not None:
            z = self.spread.standardize(inputs)
            for rows, lines, means, covariances in _conditionals(z, self.precision):
                shifts[rows, lines] = means
                sds[rows, lines] = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))
        return np.where(unknown, self.spread.restore(shifts), inputs), sds * self.spread.scale

    def gradients_via_imputed(self, inputs: Floats, gradients: Floats) -> Floats:
        """The chain rule from (draw, row, input) gradients in imputed means to observed inputs."""
        found = np.zeros(gradients.shape)
        if self.precision is not None:
            z = self.spread.standardize(inputs)
            for rows, lines, _, covariances in _conditionals(z, self.precision):
                slopes = -np.einsum("rmn,rni->rmi", covariances, self.precision[lines])
                of_imputed = gradients[:, rows, lines] * self.spread.scale[lines]
                found[:, rows[:, 0]] = np.einsum("drm,rmi->dri", of_imputed, slopes)
        return found / self.spread.scale

    def to_saved(self) -> Saved:
        return {"spread": self.spread.to_saved(), "precision": self.precision}

    @classmethod
    def from_saved(cls, saved: Saved, size: int) -> "Imputation":
        if (precision := saved["precision"]) is not None:
            stored_floats(precision, (size, size), "imputation")
            require(np.linalg.eigvalsh(precision).min() > 0, "imputation")
        return cls(Scaling.from_saved(saved["spread"], size), precision)


def _inverse(matrix: Floats) -> Floats:
    """By Gauss-Jordan elimination, which stays off BLAS's threads. It must be positive definite."""
    both = np.hstack([matrix, np.eye(len(matrix))])
    for k in range(len(matrix)):
        pivot = both[k] / both[k, k]
        both -= np.outer(both[:, k], pivot)
        both[k] = pivot
    return both[:, len(matrix) :].copy()


def _conditionals(
    z: Floats, precision: Floats
) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp], Floats, Floats]]:
    """Yield rows with equally many gaps, the gaps' positions, and their means and covariances."""
    unknown = np.isnan(z)
    counts = unknown.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, 1 + len(alike) * count * z.shape[1] // CHUNK_VALUES):
            lines = np.nonzero(unknown[rows])[1].reshape(len(rows), count)
            covariances = np.linalg.inv(precision[lines[:, :, None], lines[:, None]]).astype(float)
            pulls = np.einsum("rmi,ri->rm", precision[lines], np.nan_to_num(z[rows]))
            yield rows[:, None], lines, -np.einsum("rmn,rn->rm", covariances, pulls), covariances
