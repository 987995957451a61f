"""The predictive distribution of an ensemble of networks, computed on demand a chunk at a time."""

from functools import cached_property, partial
from typing import cast

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows
from bnnmc.families.outcome import Outcome
from bnnmc.families.regression import Draws, Regression
from bnnmc.migrations.format1 import restore_result
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.predictive import Predictive

# Of one row's outputs, while a family turns them into an observation.
WORKING_COPIES = 16
# What the draws say of this many rows is kept, so that a mean and an interval share one pass.
FEW_ROWS = 16


class NetworkPredictive(Predictive):
    """Of new observations, with any known `errors` added; or without `noise`, of the function."""

    __setstate__ = restore_result

    def __init__(
        self, ensemble: Ensemble, cells: Floats, noise: bool, errors: Floats | None = None
    ) -> None:
        super().__init__(len(cells), ensemble.model.family.n_targets, ensemble.model.flat)
        self._ensemble, self._noise = ensemble, noise
        # Copies, because the caller may change its arrays before a result is asked for.
        self._X, self._errors = cells.copy(), None if errors is None else errors.copy()

    @property
    def _family(self) -> Regression:
        return cast(Regression, self._ensemble.model.family)

    @property
    def _outcomes(self) -> list[Outcome]:
        return self._family.outcomes if self._noise else super()._outcomes

    @property
    def _names(self) -> list[str] | None:
        return self._ensemble.model.target_names

    def _errors_at(self, rows: slice) -> Floats | None:
        return None if self._errors is None else self._errors[rows] / self._family.targets.scale

    def _draws(self, rows: slice) -> Draws:
        is_kept = len(self._X[rows]) == self._n_rows <= FEW_ROWS
        return self._all_draws if is_kept else self._new_draws(rows)

    @cached_property
    def _all_draws(self) -> Draws:
        return self._new_draws(slice(None))

    def _new_draws(self, rows: slice) -> Draws:
        ensemble = self._ensemble
        outputs = ensemble.outputs(self._X[rows])
        return Draws(outputs, ensemble.parameters, ensemble.shares, self._errors_at(rows))

    @cached_property
    def _mean_and_variance(self) -> tuple[Floats, Floats]:
        def moments(rows: slice) -> Floats:
            return np.stack(self._family.moments(self._draws(rows), self._noise), axis=1)

        both = self._ensemble.by_chunks(self._n_rows, moments)
        return both[:, 0].copy(), both[:, 1].copy()

    def _moments(self) -> tuple[Floats, Floats]:
        def covariance(rows: slice) -> Floats:
            return self._family.covariance(self._draws(rows), self._noise)

        mean, variance = self._mean_and_variance
        if self._n_outputs == 1:
            return mean, variance[..., None]
        return mean, self._ensemble.by_chunks(self._n_rows, covariance, by_pairs=True)

    def _quantiles(self, levels: Floats) -> Floats:
        return self._ensemble.by_chunks(
            self._n_rows,
            lambda rows: self._family.quantiles(self._draws(rows), levels, self._noise),
        ).transpose(1, 0, 2)

    def _cdf(self, y: Floats) -> Floats:
        return self._ensemble.by_chunks(
            self._n_rows, lambda rows: self._family.cdf(self._draws(rows), y[rows], self._noise)
        )

    def _probability(self, lower: Floats, upper: Floats) -> Floats:
        def within(rows: slice) -> Floats:
            draws = self._draws(rows)
            return self._family.probability(draws, lower[rows], upper[rows], self._noise)

        return self._ensemble.by_chunks(self._n_rows, within, by_pairs=True)

    def _logpdf(self, y: Floats) -> Floats:
        if not self._noise:
            return self._normal_logpdf(y)
        return self._censored_logpdf(y, None)

    def _censored_logpdf(self, y: Floats, censored: Floats | None) -> Floats:
        if not self._noise:
            return super()._censored_logpdf(y, censored)
        table = Rows(self._X, y, np.ones(self._n_rows), self._errors, censored)

        def logpdf(rows: slice) -> Floats:
            some = table.take(rows)
            by_draw = partial(self._ensemble.log_densities, some)
            return self._family.logpdf(self._draws(rows), some, by_draw)

        return self._ensemble.by_chunks(self._n_rows, logpdf)

    def _normal_logpdf(self, y: Floats) -> Floats:
        """Of a normal with the same moments. Draws of a function have no other density."""
        mean, cov = self._known_moments
        seen = ~np.isnan(y)
        residuals = np.where(seen, y - mean, 0)
        cov = np.where(seen[:, :, None] & seen[:, None], cov, np.eye(self._n_outputs))
        squares = (residuals * np.linalg.solve(cov, residuals[..., None])[..., 0]).sum(axis=1)
        return -(squares + np.linalg.slogdet(cov)[1] + seen.sum(axis=1) * np.log(2 * np.pi)) / 2

    @property
    def _sample_size(self) -> int:
        """Each sample has a copy of its network's state, and all of that network's outputs."""
        model = self._ensemble.model
        each_row = super()._sample_size * model.family.n_outputs // self._n_outputs
        return each_row + model.state_size + WORKING_COPIES * model.family.n_outputs

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        shares = self._ensemble.shares
        return self._sample_from(rng.choice(len(shares), n, p=shares), rng)

    def _sample_from(self, picks: NDArray[np.intp], rng: np.random.Generator) -> Floats:
        """One draw from each of these networks."""
        whole = self._ensemble
        picked = Ensemble.of_draws(whole.model, whole.states[picks], whole.n_jobs)
        if not self._noise:
            return picked.function_draws(self._X)
        outputs = picked.by_chunks(
            self._n_rows, lambda rows: picked.outputs(self._X[rows]).transpose(2, 0, 1)
        ).transpose(1, 2, 0)
        draws = Draws(outputs, picked.parameters, picked.shares, self._errors_at(slice(None)))
        return self._family.sample(draws, rng, self._draws)
