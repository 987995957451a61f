"""A network's posterior: named draws in the user's units, and diagnostics of its predictions."""

import warnings
from functools import cached_property
from itertools import combinations
from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from scipy.spatial.distance import cdist

from bnnmc.data.checks import Floats
from bnnmc.data.notices import warn_user
from bnnmc.families.draws import Draws
from bnnmc.families.regression import Regression
from bnnmc.inference.mcmc.run import Run
from bnnmc.migrations.pickles import restore_result
from bnnmc.model.model import Model
from bnnmc.results.diagnostics import Diagnostics
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.posterior import Posterior
from bnnmc.results.problems import (
    chain_halves,
    drift_problems,
    fit_problems,
    prediction_error,
    sampler_problems,
    start_problems,
    width_error,
    width_problems,
)
from bnnmc.results.replicates import replicates
from bnnmc.results.weights import name_weights, user_weights

# Predictions are monitored at this many training rows and as many points between rows, over at
# most this many draws of each chain.
PROBE_ROWS, PROBE_DRAWS = 32, 1000
CANDIDATE_ROWS, NEIGHBOUR_RANK = 2000, 4
# Noise that depends on the inputs is averaged over this many rows at a time, and monitored at the
# first of them.
NOISE_ROWS = 256
# Floors on the predictive sd and entropy, by which the Monte Carlo error is divided.
LEAST_SD, LEAST_ENTROPY = 1e-4, 0.05


def _between_neighbours(model: Model) -> Floats:
    """Midpoints between rows and near neighbours. Those of distant pairs are often implausible."""
    inputs, cells = model.rows.X[:CANDIDATE_ROWS], model.distinct.X
    order = np.argsort(cdist(inputs[:PROBE_ROWS], inputs), axis=1, kind="stable")
    own, near = cells[:PROBE_ROWS], cells[order[:, min(NEIGHBOUR_RANK, len(inputs) - 1)]]
    return np.where(model.encoding.n_levels > 0, own, own / 2 + near / 2)


class _LatentDraws(dict[str, Floats]):
    def __getitem__(self, name: str) -> Floats:
        if name in ("output_weights", "output_biases"):
            warnings.warn(
                f"draws[{name!r}] give a latent value, which this model's transformation or "
                "mixture turns into the target (see outcome_). function_draws gives the target's "
                "mean; with outcome='real' and noise='gaussian' these weights do.",
                stacklevel=2,
            )
        return super().__getitem__(name)


class NetworkPosterior(Posterior):
    __setstate__ = restore_result

    def __init__(self, model: Model, run: Run) -> None:
        super().__init__(run)
        self._model = model
        self._names = model.target_names or [str(k) for k in range(model.family.n_targets)]

    @cached_property
    def draws(self) -> dict[str, Floats]:
        weights = name_weights(self._model, user_weights(self._model, self._states))
        found, family = weights | self._scales() | self._noise, self._model.family
        n = family.n_targets
        if family.n_outputs > 2 * n:  # a mixture's extra outputs are not just log sds
            for kind in ("weights", "biases"):
                found[f"mixture_{kind}"] = found.pop(f"log_sd_{kind}")
            if "output_scales" in found:
                scales = np.split(found["output_scales"], [n], axis=2)
                found["output_scales"], found["mixture_scales"] = scales
        return found if family.outputs_are_means else _LatentDraws(found)

    @cached_property
    def stats(self) -> dict[str, Floats]:
        stats = self._run.named_stats()
        stats["log_likelihood"] += self._model.log_jacobian
        return stats

    def _ensemble(self, every: int = 1) -> Ensemble:
        return Ensemble.of_draws(self._model, self._states[:, ::every], n_jobs=1)

    def _by_chain(self, values: Floats) -> Floats:
        return values.reshape(len(self._states), -1, *values.shape[1:])

    def _scales(self) -> dict[str, Floats]:
        """The prior's inferred hyperparameters, which stay in standardised units."""
        found: dict[str, list[int]] = {}
        for index, scale in enumerate(self._model.prior.scales, self._model.prior.n_weights):
            if scale.width:
                found.setdefault(scale.name.split()[0], []).append(index)
        # A copy, since NumPy 2.0 rounds the exp of a strided view by where it lies in memory.
        return {
            name: np.exp(self._states.take(indices if name.endswith("s") else indices[0], axis=-1))
            for name, indices in found.items()
        }

    @cached_property
    def _noise(self) -> dict[str, Floats]:
        """Draws of the noise parameters. Input-dependent noise is averaged over the rows."""
        family, weights = self._model.family, self._model.distinct.weights
        if not isinstance(family, Regression):
            return family.parameters.named_draws(self._states[..., self._model.noise_start :])
        if family.outputs_are_means and family.n_outputs <= family.n_targets:
            return self._noise_at(slice(1))
        cov = np.zeros(())
        for start in range(0, len(weights), NOISE_ROWS):
            named = self._noise_at(rows := slice(start, start + NOISE_ROWS))
            cov = cov + named["noise_cov"] * weights[rows].sum() / weights.sum()
        return named | {"noise_cov": cov, "noise_sd": np.sqrt(np.diagonal(cov, axis1=2, axis2=3))}

    def _noise_at(self, rows: slice) -> dict[str, Floats]:
        model, ensemble = self._model, self._ensemble()
        outputs, weights = ensemble.outputs(model.distinct.X[rows]), model.distinct.weights[rows]
        draws = Draws(
            cast(Regression, model.family), outputs, ensemble.parameters, ensemble.weights
        )
        cov = draws.mean_noise_covariance(weights / weights.sum())
        named = model.family.parameters.named_draws(ensemble.states[:, model.noise_start :])
        named |= {"noise_cov": cov, "noise_sd": np.sqrt(np.diagonal(cov, axis1=1, axis2=2))}
        return {name: self._by_chain(draws) for name, draws in named.items()}

    @property
    def diagnostics(self) -> Diagnostics:
        return self._diagnosis[0]

    @cached_property
    def _diagnosis(self) -> tuple[Diagnostics, float]:
        """The diagnostics, and the relative Monte Carlo error of a prediction or of its sd."""
        model, rows = self._model, self._model.rows
        probes = rows.take(slice(PROBE_ROWS))
        points = np.vstack([model.distinct.X[:PROBE_ROWS], _between_neighbours(model)])
        ensemble = self._ensemble(every=-(-self._states.shape[1] // PROBE_DRAWS))
        outputs = ensemble.outputs(points)
        predictions = self._by_chain(model.family.functions(outputs, ensemble.parameters))
        monitored = {"predictions": predictions, "log_likelihood": self.stats["log_likelihood"]}
        if isinstance(model.family, Regression):
            # Only input-dependent noise is worth a pass over many rows at each check.
            n_rows = NOISE_ROWS if model.family.n_outputs > model.family.n_targets else 1
            monitored["noise"] = self._noise_at(slice(n_rows))["noise_sd"]
            spread = np.nanstd(rows.y, axis=0)[:, None]
            spread[spread == 0] = 1
            predictions = self._by_chain(
                model.family.latent_moments(outputs, ensemble.parameters)[0]
            )
            halves = (chain_halves(self._by_chain(each)) for each in (outputs, ensemble.parameters))
            noises = [n.mean(axis=0) for _, n in map(model.family.latent_moments, *halves)]
            variance = np.broadcast_to(noises, (len(noises), *predictions.shape[2:])) / spread**2
            if "errors" in probes.fields:
                variance += np.tile(probes.fields["errors"].T / spread, 2) ** 2
            errors = np.nan_to_num(predictions[..., : len(probes)] - probes.y.T) / spread
            misfit = np.sqrt((errors**2).mean(axis=(1, 2, 3)))
            predictions, error_scale = predictions / spread, 1.0
        else:
            variance = (predictions * (1 - predictions)).mean(axis=(0, 1))
            variance = np.stack([variance, variance])  # classes have no noise parameter
            misfit = np.ones(len(predictions))
            # Well-separated classes have a small log loss, so a smaller error then matters.
            chances = predictions.mean(axis=(0, 1))
            entropy = special.entr(chances).sum() / len(points)
            error_scale = (max(entropy, LEAST_ENTROPY) / (chances.size / len(points) - 1)) ** 0.5
        predictions = predictions.reshape(*predictions.shape[:2], -1)
        variance = variance.reshape(len(variance), -1)
        noise, fits = variance.mean(axis=0), self.stats["log_likelihood"] / model.n_values
        problems = sampler_problems(self.stats, self._run.thin)
        problems += fit_problems(predictions, noise, fits, misfit)
        shift = prediction_error(predictions, noise)
        width_change = width_error(predictions, variance)
        consequence = f"Another run would move predictions by only {shift:.0%} of their error bars"
        consequence += f", and change those by {width_change:.0%}." if "noise" in monitored else "."
        problems = problems or width_problems(width_change)
        problems = problems or start_problems(self.stats, self._run.n_warmup, predictions)
        problems += drift_problems(self._run.history / model.n_values, misfit)
        error = max(prediction_error(predictions, noise, LEAST_SD**2), width_change) / error_scale
        return Diagnostics(monitored, self.stats, problems, consequence), error

    def _subject(self) -> str:
        return f"Posterior of {self._model.layout}"

    def _summarized(self) -> dict[str, Floats]:
        found = {"log-likelihood": self.stats["log_likelihood"]}
        if "noise_sd" not in self._noise:
            return found
        cov, sd, names = self._noise["noise_cov"], self._noise["noise_sd"], self._names
        for k, name in enumerate(names):
            found["noise sd" if len(names) == 1 else f"noise sd [{name}]"] = sd[..., k]
        for i, j in combinations(range(len(names)), 2):
            label = f"noise correlation [{names[i]}, {names[j]}]"
            found[label] = cov[..., i, j] / (sd[..., i] * sd[..., j])
        return found

    def _notes(self) -> list[str]:
        rhat, ess = self.diagnostics.rhat["predictions"], self.diagnostics.ess["predictions"]
        note = f"A typical prediction has R-hat {rhat:.2f} and ESS {ess:.0f}."
        notes = [note] if np.isfinite(rhat) else []
        if shared := self._model.weighting.repeat_correlation:
            notes.append(f"Repeats of one design share {shared:.0%} of their noise, so count less.")
        return notes

    def _coordinates(self) -> dict[str, ArrayLike]:
        rows = np.flatnonzero(self._model.given.is_informative)
        return {"y_dim_0": rows, "y_observed_dim_0": rows}

    def _groups(self) -> dict[str, dict[str, Floats]]:
        # A row with no target or no weight has a constant log-likelihood, at which loo fails.
        ensemble, given = self._ensemble(), self._model.given.take(self._model.given.is_informative)
        if self._model.has_related_rows:
            warn_user(
                "Related rows share their errors, so leave-one-out from this log-likelihood would "
                "mislead: hold out whole groups or designs, or later rows.",
                UserWarning,
            )
        fitted = self._model.weighting.without_slips(given)
        pointwise = ensemble.by_chunks(
            len(given), lambda rows: ensemble.log_densities(fitted.take(rows)).T
        )
        observed, again = given.y, self._by_chain(replicates(ensemble, given))
        # ArviZ draws integers as bars.
        if all((abs(each) < 2**53).all() and not (each % 1).any() for each in (observed, again)):
            observed, again = observed.astype(np.int64), again.astype(np.int64)
        # Several outputs have an axis that the log-likelihood lacks, and so another name.
        name, outputs = ("y", 0) if observed.shape[1] == 1 else ("y_observed", slice(None))
        return {
            "log_likelihood": {
                "y": self._by_chain(pointwise.T * given.weights * self._model.weighting.scale)
            },
            "observed_data": {name: observed[..., outputs]},
            "posterior_predictive": {name: again[..., outputs]},
        }
