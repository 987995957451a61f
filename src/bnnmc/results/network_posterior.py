"""A network's draws by name and in the user's units, judged by the predictions they make."""

from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist

from bnnmc.data.checks import Floats
from bnnmc.families.likelihoods import NoiseLikelihood
from bnnmc.inference.mcmc.run import Run
from bnnmc.inference.model import Problem
from bnnmc.results.diagnostics import Diagnostics
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.posterior import Posterior
from bnnmc.results.problems import fit_problems, sampler_problems

# Predictions are monitored at this many training rows and as many points between rows, over at
# most this many draws of each chain.
PROBE_ROWS, PROBE_DRAWS = 32, 1000
CANDIDATE_ROWS, NEIGHBOUR_RANK = 2000, 4


def user_weights(problem: Problem, states: Floats) -> Floats:
    """With these, equation 2 takes the user's inputs and gives the user's targets."""
    inputs, targets, n = problem.inputs, problem.targets, problem.likelihood.n_targets
    weights = states[..., : problem.architecture.n_weights].copy()
    first, *_, output = problem.architecture.layers(weights)
    first[..., :-1, :] /= inputs.scale[:, None]
    first[..., -1, :] -= np.einsum("i,...ij->...j", inputs.center, first[..., :-1, :])
    output[..., :n] *= targets.scale
    output[..., -1, :n] += targets.center
    return weights


def name_weights(problem: Problem, weights: Floats) -> dict[str, Floats]:
    """Each layer's weights and biases, from (..., weight)."""
    *hidden, output = problem.architecture.layers(weights)
    n = problem.likelihood.n_targets
    layers = {f"hidden{depth + 1 if depth else ''}": a for depth, a in enumerate(hidden)}
    layers |= {"output": output[..., :n], "log_sd": output[..., n:]}
    return {
        f"{name}_{kind}": layer[..., rows, :]
        for name, layer in layers.items()
        for kind, rows in (("weights", slice(-1)), ("biases", -1))
        if layer.size
    }


def _between_neighbours(points: Floats, table: Floats) -> Floats:
    """Where new rows might fall. Halfway to just any row is often where no data can lie."""
    order = np.argsort(cdist(points, table), axis=1, kind="stable")
    return (points + table[order[:, min(NEIGHBOUR_RANK, len(table) - 1)]]) / 2


class NetworkPosterior(Posterior):
    def __init__(self, problem: Problem, run: Run, target_names: list[str] | None) -> None:
        super().__init__(run)
        self._problem = problem
        self._names = target_names or [str(k) for k in range(problem.likelihood.n_targets)]

    @cached_property
    def draws(self) -> dict[str, Floats]:
        weights = name_weights(self._problem, user_weights(self._problem, self._states))
        return weights | self._scales() | self._noise

    @cached_property
    def stats(self) -> dict[str, Floats]:
        stats = self._run.named_stats()
        stats["log_likelihood"] += self._problem.log_jacobian
        return stats

    def _ensemble(self, every: int = 1) -> Ensemble:
        return Ensemble.of_draws(self._problem, self._states[:, ::every], n_jobs=1)

    def _by_chain(self, values: Floats) -> Floats:
        return values.reshape(len(self._states), -1, *values.shape[1:])

    def _scales(self) -> dict[str, Floats]:
        """The prior's inferred hyperparameters, which stay in standardised units."""
        found: dict[str, list[int]] = {}
        for index, scale in enumerate(self._problem.prior.scales, self._problem.prior.n_weights):
            if scale.width:
                found.setdefault(scale.name.split()[0], []).append(index)
        if self._problem.likelihood.free[-1:].any():
            found["noise_cutoff"] = [self._problem.state_size - 1]
        return {
            name: np.exp(self._states[..., indices if name.endswith("s") else indices[0]])
            for name, indices in found.items()
        }

    @cached_property
    def _noise(self) -> dict[str, Floats]:
        """Noise that depends on the inputs is averaged over some training rows."""
        likelihood, problem = self._problem.likelihood, self._problem
        if not isinstance(likelihood, NoiseLikelihood):
            return {}
        ensemble, scale = self._ensemble(), problem.targets.scale
        cov = ensemble.noise_matrices() * likelihood.variance_factor * np.outer(scale, scale)
        if likelihood.heteroscedastic:
            factors = ensemble.split_outputs(problem.inputs.restore(problem.rows.X[:256]))[1]
            cov *= np.einsum("dir,djr->dij", factors, factors) / factors.shape[2]
        cov = self._by_chain(cov)
        return {"noise_cov": cov, "noise_sd": np.sqrt(np.diagonal(cov, axis1=2, axis2=3))}

    @cached_property
    def diagnostics(self) -> Diagnostics:
        problem, rows = self._problem, self._problem.rows
        probes = rows.take(slice(PROBE_ROWS))
        points = np.vstack([probes.X, _between_neighbours(probes.X, rows.X[:CANDIDATE_ROWS])])
        ensemble = self._ensemble(every=-(-self._states.shape[1] // PROBE_DRAWS))
        predictions = self._by_chain(ensemble.functions(problem.inputs.restore(points)))
        monitored = {"predictions": predictions, "log_likelihood": self.stats["log_likelihood"]}
        if self._noise:
            monitored["noise"] = self._noise["noise_sd"]
            spread = np.nanstd(rows.y, axis=0)[:, None]
            spread[spread == 0] = 1
            noise = self._noise["noise_sd"].mean(axis=(0, 1)) / problem.targets.scale
            variance = np.repeat((noise[:, None] / spread) ** 2, len(points), axis=1)
            if probes.errors is not None:
                variance += np.tile(probes.errors.T / spread, 2) ** 2
            errors = np.nan_to_num(predictions[..., : len(probes)] - probes.y.T) / spread
            misfit = np.sqrt((errors**2).mean(axis=(1, 2, 3)))
            predictions = predictions / spread
        else:
            variance = (predictions * (1 - predictions)).mean(axis=(0, 1))
            misfit = np.ones(len(predictions))
        n_values = (rows.weights[:, None] * ~np.isnan(rows.y)).sum()
        problems = sampler_problems(self.stats, self._run.thin) + fit_problems(
            predictions.reshape(*predictions.shape[:2], -1),
            variance.ravel(),
            self.stats["log_likelihood"] / n_values,
            misfit,
        )
        return Diagnostics(monitored, self.stats, problems)

    def _subject(self) -> str:
        shape = self._problem.architecture
        return f"Posterior of a {'-'.join(map(str, shape.widths))} {shape.activation} network"

    def _summarized(self) -> dict[str, Floats]:
        found = {"log-likelihood": self.stats["log_likelihood"]}
        if not self._noise:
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
        return [note] if np.isfinite(rhat) else []

    def _groups(self) -> dict[str, dict[str, Floats]]:
        ensemble, given = self._ensemble(), self._problem.given
        pointwise = ensemble.by_chunks(
            len(given), lambda rows: ensemble.log_densities(given.take(rows)).T
        )
        observed = given.y[:, 0] if given.y.shape[1] == 1 else given.y
        return {
            "log_likelihood": {"y": self._by_chain(pointwise.T * given.weights)},
            "observed_data": {"y_observed" if observed.ndim > 1 else "y": observed},
        }
