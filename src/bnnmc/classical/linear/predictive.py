"""The predictive distribution of linear regression: a finite mixture of Student's distributions."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from bnnmc.classical.linear.posterior import LinearPosterior, log_det, log_student, triangular_root
from bnnmc.data.checks import Floats
from bnnmc.data.scaling import Scaling
from bnnmc.families.quantiles import ScaleMixture
from bnnmc.families.rectangles import rectangle_probability
from bnnmc.families.standard import Student
from bnnmc.results.predictive import Predictive

NEGLIGIBLE_WEIGHT = 1e-13  # points of the grid below it cannot move a quantile


class LinearPredictive(Predictive):
    _target_names: list[str] | None = None  # older pickles lack it

    def __init__(
        self,
        posterior: LinearPosterior,
        X: Floats,
        scaling: Scaling,
        noise: bool,
        flat: bool,
        target_names: list[str] | None,
    ) -> None:
        """`X` is standardised, and `scaling` is that of the targets."""
        super().__init__(len(X), len(scaling.scale), flat)
        self._posterior, self._X, self._scaling, self._noise = posterior, X, scaling, noise
        self._target_names = target_names

    @property
    def _names(self) -> list[str] | None:
        return self._target_names

    def _likely(self) -> tuple[NDArray[np.bool_], Floats]:
        """A mask of the grid points that matter, and their normalised weights."""
        weights = np.exp(self._posterior.log_weights)
        likely = weights > NEGLIGIBLE_WEIGHT
        return likely, weights[likely] / weights[likely].sum()

    def _components(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """For each batch: means (point, row, output), and the scatter's factor (point, row)."""
        for rows in self._posterior.batches(self._n_rows):
            means = self._posterior.features(self._X[rows]) @ self._posterior.means
            yield rows, means, self._posterior.leverage(self._X[rows]) + self._noise

    def _marginals(self) -> Iterator[tuple[slice, int, ScaleMixture]]:
        """For each batch and output, the mixture over the grid's likely points."""
        (likely, weights), dof = self._likely(), self._posterior.dof
        scatters = (self._posterior.scatter_roots[likely] ** 2).sum(axis=1)
        for rows, means, spreads in self._components():
            for output, scatter in enumerate(scatters.T):
                scales = np.sqrt(spreads[likely].T * scatter / dof)
                yield (
                    rows,
                    output,
                    ScaleMixture(means[likely, :, output].T, scales, weights, Student(dof)),
                )

    def _moments(self) -> tuple[Floats, Floats]:
        mean = np.empty((self._n_rows, self._n_outputs))
        cov = np.empty((self._n_rows, self._n_outputs, self._n_outputs))
        weights = np.exp(self._posterior.log_weights)
        noise_covs = self._posterior.weighted_noise_covs()
        for rows, means, spreads in self._components():
            mean[rows] = np.tensordot(weights, means, 1)
            shifts = (means - mean[rows]).transpose(1, 2, 0)
            cov[rows] = np.tensordot(spreads, noise_covs, (0, 0)) + shifts * weights @ shifts.mT
        cov *= np.outer(self._scaling.scale, self._scaling.scale)
        return self._scaling.restore(mean), cov

    def _cdf(self, y: Floats) -> Floats:
        y = self._scaling.standardize(y)
        cdf = np.empty(y.shape)
        for rows, output, mixture in self._marginals():
            cdf[rows, output] = mixture.cdf(y[rows, output])
        return cdf

    def _probability(self, lower: Floats, upper: Floats) -> Floats:
        (likely, weights), dof = self._likely(), self._posterior.dof
        roots = self._posterior.scatter_roots[likely]
        scales, found = (roots.mT @ roots / dof)[..., None], np.empty(self._n_rows)
        for rows, means, spreads in self._components():
            ends = (self._scaling.standardize_bounds(each[rows]) for each in (lower, upper))
            start, end = ((e - means[likely]).mT / np.sqrt(spreads[likely, None]) for e in ends)
            found[rows] = rectangle_probability(start, end, scales, weights, dof)
        return found

    def _quantiles(self, levels: Floats) -> Floats:
        quantiles = np.empty((len(levels), self._n_rows, self._n_outputs))
        for rows, output, mixture in self._marginals():
            for values, level in zip(quantiles, levels, strict=True):
                values[rows, output] = mixture.quantile(level)
        return self._scaling.restore(quantiles)

    def _logpdf(self, y: Floats) -> Floats:
        y = self._scaling.standardize(y)
        logpdf = np.zeros(self._n_rows)
        for rows, means, spreads in self._components():
            patterns, pattern_of = np.unique(~np.isnan(y[rows]), axis=0, return_inverse=True)
            for number, seen in enumerate(patterns):
                if seen.any():
                    alike = pattern_of.ravel() == number
                    errors = (y[rows] - means)[:, alike][:, :, seen]
                    logpdf[rows][alike] = self._log_density(errors, spreads[:, alike], seen)
        return logpdf

    def _log_density(self, errors: Floats, spreads: Floats, seen: NDArray[np.bool_]) -> Floats:
        """Mix over the whole grid, since an unlikely point may be all that explains an outlier."""
        roots = triangular_root(self._posterior.scatter_roots[:, :, seen])
        size = errors.shape[2]
        distance = ((errors @ np.linalg.inv(roots)) ** 2).sum(axis=2) / spreads
        log_volume = log_det(roots)[:, None] + size * np.log(spreads)
        each = log_student(distance, log_volume, self._posterior.dof, size)
        mixed = logsumexp(self._posterior.log_weights[:, None] + each, axis=0)
        return mixed - np.log(self._scaling.scale[seen]).sum()

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        intercepts, coefficients, noise_roots = self._posterior.draw(n, rng)
        draws = self._X @ coefficients + intercepts[:, None]
        if self._noise:
            draws += rng.standard_normal(draws.shape) @ noise_roots
        return self._scaling.restore(draws)
