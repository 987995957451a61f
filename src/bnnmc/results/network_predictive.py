"""The predictive distribution of an ensemble of networks, computed on demand a chunk at a time."""

from dataclasses import replace
from functools import cached_property, partial
from typing import cast

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Fields
from bnnmc.data.frames import TableLike
from bnnmc.families.draws import Draws
from bnnmc.families.function_values import FunctionValues
from bnnmc.families.latent_rows import known_errors
from bnnmc.families.outcome import Outcome
from bnnmc.families.prediction import Prediction, sample
from bnnmc.families.regression import Regression
from bnnmc.families.truncation import TruncatedPrediction
from bnnmc.migrations.pickles import restore_result
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.predictive import Predictive

# Copies of a row's outputs that a family holds while it simulates an observation.
WORKING_COPIES = 16
# Up to this many rows, the networks' outputs are cached, so a mean and an interval share one pass.
FEW_ROWS = 16

AnyPrediction = Prediction | TruncatedPrediction | FunctionValues


class NetworkPredictive(Predictive):
    """The distribution of new observations at `rows` or, without `noise`, of the function."""

    __setstate__ = restore_result

    def __init__(self, ensemble: Ensemble, rows: Dataset, noise: bool) -> None:
        super().__init__(len(rows), ensemble.model.family.n_targets, ensemble.model.flat)
        rows = ensemble.model.with_fields(rows)
        ensemble.model.family.check_takes(rows.fields)
        # A copy, because the caller may change its arrays before a result is asked for.
        self._ensemble, self._rows, self._noise = ensemble, rows.take(np.arange(len(rows))), noise

    @classmethod
    def at(
        cls, ensemble: Ensemble, cells: Floats, noise: bool, **fields: TableLike | None
    ) -> "NetworkPredictive":
        unknown = np.zeros((len(cells), ensemble.model.family.n_targets))
        return cls(ensemble, Dataset.of_cells(cells, unknown, fields), noise)

    @property
    def _family(self) -> Regression:
        return cast(Regression, self._ensemble.model.family)

    @property
    def _outcomes(self) -> list[Outcome]:
        return self._family.outcomes if self._noise else super()._outcomes

    @property
    def _names(self) -> list[str] | None:
        return self._ensemble.model.target_names

    def _draws(self, ensemble: Ensemble, outputs: Floats, rows: slice) -> Draws:
        errors = known_errors(self._rows)
        errors = None if errors is None else errors[rows]
        return Draws(self._family, outputs, ensemble.parameters, ensemble.weights, errors)

    def _new_prediction(self, rows: slice) -> AnyPrediction:
        outputs = self._ensemble.outputs(self._rows.X[rows], self._noise)
        draws, entry = self._draws(self._ensemble, outputs, rows), self._rows.fields.get("entry")
        if not self._noise:
            return FunctionValues(draws)
        return Prediction(draws) if entry is None else TruncatedPrediction(draws, entry[rows, 0])

    @cached_property
    def _whole_prediction(self) -> AnyPrediction:
        return self._new_prediction(slice(None))

    def _at(self, rows: slice) -> AnyPrediction:
        is_kept = len(self._rows.X[rows]) == self._n_rows <= FEW_ROWS
        return self._whole_prediction if is_kept else self._new_prediction(rows)

    def _noisy_at(self, rows: slice) -> Prediction:
        return cast(Prediction, self._at(rows))

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_whole_prediction"}

    @cached_property
    def _mean_and_variance(self) -> tuple[Floats, Floats]:
        def moments(rows: slice) -> Floats:
            return np.stack(self._at(rows).moments(), axis=1)

        both = self._ensemble.by_chunks(self._n_rows, moments)
        return both[:, 0].copy(), both[:, 1].copy()

    def _moments(self) -> tuple[Floats, Floats]:
        mean, variance = self._mean_and_variance
        if self._n_outputs == 1:
            return mean, variance[..., None]
        return mean, self._ensemble.by_chunks(
            self._n_rows, lambda rows: self._at(rows).covariance(), by_pairs=True
        )

    def _quantiles(self, levels: Floats) -> Floats:
        return self._ensemble.by_chunks(
            self._n_rows, lambda rows: self._at(rows).quantiles(levels)
        ).transpose(1, 0, 2)

    def _cdf(self, y: Floats) -> Floats:
        return self._ensemble.by_chunks(self._n_rows, lambda rows: self._at(rows).cdf(y[rows]))

    def _probability(self, lower: Floats, upper: Floats) -> Floats:
        def within(rows: slice) -> Floats:
            return self._at(rows).probability(lower[rows], upper[rows])

        return self._ensemble.by_chunks(self._n_rows, within, by_pairs=True)

    def _logpdf(self, y: Floats) -> Floats:
        return self._observed_logpdf(y, {}) if self._noise else self._normal_logpdf(y)

    def _observed_logpdf(self, y: Floats, fields: Fields) -> Floats:
        if not self._noise:
            return super()._observed_logpdf(y, fields)
        table = replace(self._rows, y=y, fields={**self._rows.fields, **fields})

        def logpdf(rows: slice) -> Floats:
            some = table.take(rows)
            return self._noisy_at(rows).logpdf(some, partial(self._ensemble.log_densities, some))

        return self._ensemble.by_chunks(self._n_rows, logpdf)

    def _normal_logpdf(self, y: Floats) -> Floats:
        """The log density of a moment-matched normal, since function draws have no density."""
        mean, cov = self._known_moments
        seen = ~np.isnan(y)
        residuals = np.where(seen, y - mean, 0)
        cov = np.where(seen[:, :, None] & seen[:, None], cov, np.eye(self._n_outputs))
        squares = (residuals * np.linalg.solve(cov, residuals[..., None])[..., 0]).sum(axis=1)
        return -(squares + np.linalg.slogdet(cov)[1] + seen.sum(axis=1) * np.log(2 * np.pi)) / 2

    @property
    def _sample_size(self) -> int:
        """The values held per sample, which include its network's state and outputs."""
        model = self._ensemble.model
        each_row = super()._sample_size * model.family.n_outputs // self._n_outputs
        return each_row + model.state_size + WORKING_COPIES * model.family.n_outputs

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        weights = self._ensemble.weights
        return self._sample_from(rng.choice(len(weights), n, p=weights), rng)

    def _sample_from(self, picks: NDArray[np.intp], rng: np.random.Generator) -> Floats:
        """One draw from each of these networks."""
        whole = self._ensemble
        picked = Ensemble.of_draws(whole.model, whole.states[picks], whole.n_jobs)
        if not self._noise:
            return picked.function_draws(self._rows.X)
        cells, entry = self._rows.X, self._rows.fields.get("entry")
        outputs = picked.by_chunks(
            self._n_rows, lambda rows: picked.outputs(cells[rows], True, True).transpose(2, 0, 1)
        ).transpose(1, 2, 0)
        draws = self._draws(picked, outputs, slice(None))
        # The tails are drawn row by row, which would break up a path or a new group's effect.
        is_linked = any(not term.is_noise for term in whole.model.effects.terms)
        plain = sample(
            draws, rng, None if is_linked else lambda rows: Prediction(self._noisy_at(rows).draws)
        )
        return (
            plain
            if entry is None
            else TruncatedPrediction(draws, entry[:, 0]).resampled(plain, rng)
        )
