"""The predictive distribution of an ensemble of networks, computed on demand a chunk at a time."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows
from bnnmc.families.likelihoods import NoiseLikelihood
from bnnmc.families.mixtures import PointMixture, ScaleMixture
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.predictive import Predictive


class NetworkPredictive(Predictive):
    """Of new observations, with any known `errors` added; or without `noise`, of the function."""

    def __init__(
        self, ensemble: Ensemble, X: Floats, flat: bool, noise: bool, errors: Floats | None = None
    ) -> None:
        likelihood = ensemble.problem.likelihood
        assert isinstance(likelihood, NoiseLikelihood)
        super().__init__(len(X), likelihood.n_targets, flat)
        self._ensemble, self._likelihood, self._noise = ensemble, likelihood, noise
        self._targets = ensemble.problem.targets
        # Copies, because the caller may change its arrays before a result is asked for.
        self._X, self._errors = X.copy(), None if errors is None else errors.copy()

    @cached_property
    def _matrices(self) -> Floats:
        return self._ensemble.noise_matrices()

    def _error_variances(self, rows: slice) -> Floats:
        """(row, target), standardised; a single row of zeros if there are none."""
        if self._errors is None:
            return np.zeros((1, self._n_outputs))
        return (self._errors[rows] / self._targets.scale) ** 2

    def _moments(self) -> tuple[Floats, Floats]:
        shares, diagonal = self._ensemble.shares, np.eye(self._n_outputs)

        def mean_and_covariance(rows: slice) -> Floats:
            means, factors = self._ensemble.split_outputs(self._X[rows])
            mean = self._ensemble.average(means)
            means -= mean
            cov = np.einsum("d,dir,djr->rij", shares, means, means)
            if self._noise:
                noise = np.einsum("d,dij,dir,djr->rij", shares, self._matrices, factors, factors)
                noise = noise + self._error_variances(rows)[:, None] * diagonal
                cov += self._likelihood.variance_factor * noise
            return np.concatenate([mean.T[:, None], cov], axis=1)

        both = self._ensemble.by_chunks(self._n_rows, mean_and_covariance)
        return self._targets.restore(both[:, 0]), both[:, 1:] * np.outer(*[self._targets.scale] * 2)

    def _marginals(self, rows: slice) -> Iterator[ScaleMixture | PointMixture]:
        """Each output's standardised distribution."""
        means, factors = self._ensemble.split_outputs(self._X[rows])
        for k in range(self._n_outputs):
            centres = np.ascontiguousarray(means[:, k].T)
            if not self._noise:
                yield PointMixture(centres, self._ensemble.shares)
                continue
            variances = self._matrices[:, k, k] * factors[:, k].T ** 2
            scales = np.sqrt(variances + self._error_variances(rows)[:, [k]], order="C")
            scales = scales[0] if len(scales) == 1 else scales
            yield ScaleMixture(centres, scales, self._ensemble.shares, self._likelihood.df)

    def _quantiles(self, levels: Floats) -> Floats:
        def quantiles(rows: slice) -> Floats:
            return np.array([[m.quantile(q) for q in levels] for m in self._marginals(rows)]).T

        return self._targets.restore(
            self._ensemble.by_chunks(self._n_rows, quantiles).transpose(1, 0, 2)
        )

    def _cdf(self, y: Floats) -> Floats:
        standard = self._targets.standardize(y)

        def cdf(rows: slice) -> Floats:
            return np.array(
                [m.cdf(standard[rows, k]) for k, m in enumerate(self._marginals(rows))]
            ).T

        return self._ensemble.by_chunks(self._n_rows, cdf)

    def _logpdf(self, y: Floats) -> Floats:
        if not self._noise:
            return self._normal_logpdf(y)
        table = Rows(self._X, y, np.ones(self._n_rows), self._errors)
        shares = self._ensemble.shares[:, None]
        mixture = self._ensemble.by_chunks(
            self._n_rows,
            lambda rows: logsumexp(self._ensemble.log_densities(table.take(rows)), 0, shares),
        )
        # With little noise the draws are spikes, and say nothing of the gaps or of what lies
        # beyond them. One more draw might have fallen anywhere, so that much is allowed for.
        return np.fmax(mixture, self._normal_logpdf(y) - np.log(len(shares)))

    def _normal_logpdf(self, y: Floats) -> Floats:
        """Of a normal with the same moments. Draws of a function have no other density."""
        mean, cov = self._known_moments
        seen = ~np.isnan(y)
        residuals = np.where(seen, y - mean, 0)
        cov = np.where(seen[:, :, None] & seen[:, None], cov, np.eye(self._n_outputs))
        squares = (residuals * np.linalg.solve(cov, residuals[..., None])[..., 0]).sum(axis=1)
        return -(squares + np.linalg.slogdet(cov)[1] + seen.sum(axis=1) * np.log(2 * np.pi)) / 2

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        shares = self._ensemble.shares
        return self._sample_from(rng.choice(len(shares), n, p=shares), rng)

    def _sample_from(self, picks: NDArray[np.intp], rng: np.random.Generator) -> Floats:
        """One draw from each of these networks."""
        whole, n = self._ensemble, len(picks)
        picked = Ensemble.of_draws(whole.problem, whole.states[picks], whole.n_jobs)
        shape, df = (self._n_rows, n, self._n_outputs), self._likelihood.df
        if not self._noise:
            return picked.function_draws(self._X)
        roots = np.linalg.cholesky(self._matrices[picks])
        noise = np.einsum("dij,rdj->rdi", roots, rng.standard_normal(shape))
        measurement = np.broadcast_to(0.0, shape)
        if self._errors is not None:
            measurement = rng.standard_normal(shape) * (self._errors / self._targets.scale)[:, None]
        tails = np.sqrt(df / rng.chisquare(df, shape[:2])) if df else np.ones((self._n_rows, 1))

        def observations(rows: slice) -> Floats:
            means, factors = (a.transpose(2, 0, 1) for a in picked.split_outputs(self._X[rows]))
            return means + tails[rows, :, None] * (factors * noise[rows] + measurement[rows])

        return self._targets.restore(picked.by_chunks(self._n_rows, observations)).transpose(
            1, 0, 2
        )
