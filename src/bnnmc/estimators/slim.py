"""A fit that can only predict: no training rows, and no more draws than predictions need."""

import math
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from bnnmc._core.samplers.chain import STATS
from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_count
from bnnmc.data.stored import Saved, stored_floats
from bnnmc.estimators.fit import Fit
from bnnmc.families.regression import Regression
from bnnmc.inference.mcmc.run import MAX_CHAINS, Run, Snapshot
from bnnmc.model.model import Model, refuse_slim
from bnnmc.planning.plan import Plan
from bnnmc.results.diagnostics import rhat_and_ess
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.relevance import Relevance
from bnnmc.storage.old_classes import old_class

__getattr__ = old_class

# Draws are judged at this many training rows, and as many rows with their columns shuffled; and
# by at most this many of the values that they give there.
PROBE_ROWS, MOST_PROBES = 32, 128
# Chains that disagree have a large Monte Carlo error, but an interval still needs this many draws.
FEWEST_DRAWS = 100
# Each number of draws that is tried is this many times the last.
GROWTH = 1.15


@dataclass(frozen=True, eq=False)
class SlimFit(Fit):
    """Its run holds draws and nothing else. `saved` is all that it was made from."""

    saved: Saved

    @property
    def posterior(self) -> NoReturn:
        refuse_slim()

    @property
    def extremes(self) -> Floats:
        return np.asarray(self.saved["extremes"])

    @property
    def relevance(self) -> Relevance:
        size = np.asarray(self.saved["relevance"])
        return Relevance(size, self.saved.get("relevance_draws", np.zeros((0, len(size)))))

    def ensemble(self, n_jobs: int | None, rejected: bool = False) -> Ensemble:
        return refuse_slim() if rejected else super().ensemble(n_jobs)

    def extended(self, n_draws: int) -> Fit:
        refuse_slim()

    def to_saved(self) -> Saved:
        return self.saved

    @classmethod
    def of(cls, fit: Fit) -> "SlimFit":
        if isinstance(fit, SlimFit):
            return fit
        model, states = fit.model, fit.states()
        slim = replace(model, training=None, columns=model.columns.anonymous(model.given.X))
        kept = states[:, _enough_draws(model, states)]
        saved = {
            "slim": True,
            "plan": replace(fit.plan, model=slim).to_saved(),
            # The values sampled for the rows' missing cells are as private as the rows.
            "draws": np.delete(kept, model.layout.missing_cells, axis=2),
            "extremes": fit.extremes,
            "relevance": fit.relevance.size,
            "relevance_draws": fit.relevance.draws,
        }
        return cls.from_saved(saved)

    @classmethod
    def from_saved(cls, saved: Saved) -> "SlimFit":
        model, draws = (plan := Plan.from_saved(saved["plan"])).model, saved["draws"]
        n_chains = check_count("the number of chains", len(draws), maximum=MAX_CHAINS)
        n_draws, missing = check_count("n_draws", draws.shape[1]), model.layout.missing_cells
        stored_floats(draws, (n_chains, n_draws, model.state_size - len(missing)), "draws")
        stored_floats(saved["relevance"], (len(model.columns),), "relevance")
        if (spread := saved.get("relevance_draws")) is not None:  # format 2 has none
            stored_floats(spread, (len(spread), len(model.columns)), "relevance")
        stored_floats(np.nan_to_num(saved["extremes"]), (2, len(model.columns)), "ranges")
        ended = Snapshot(np.zeros(0), np.zeros(0, np.uint64), np.zeros(0), n_draws)
        empty = (np.zeros((n_chains, 0, size)) for size in (model.state_size, len(STATS)))
        run = Run(0, 1, [ended] * n_chains, *empty).resized(n_draws)
        run.draws[..., : missing.start] = draws[..., : missing.start]
        run.draws[..., missing.stop :] = draws[..., missing.start :]
        return cls(plan, run, saved)


def _enough_draws(model: Model, states: Floats) -> np.ndarray:
    """The fewest evenly spaced draws of each chain whose means and variances of predictions differ
    from those of all draws by no more than the Monte Carlo error of these, in root mean square.
    """
    n_chains, n_draws = states.shape[:2]
    count = math.ceil(FEWEST_DRAWS / n_chains)
    if n_draws <= count:
        return np.arange(n_draws)
    series = [_in_standard_errors(each) for each in _monitored(model, states)]
    while count < n_draws:
        picks = ((np.arange(count) + 0.5) * n_draws / count).astype(np.intp)
        if all(np.mean(each[:, picks].mean(axis=(0, 1)) ** 2) <= 1 for each in series):
            return picks
        count = math.ceil(GROWTH * count)
    return np.arange(n_draws)


def _monitored(model: Model, states: Floats) -> list[Floats]:
    """(chain, draw, value) series whose averages are predictive means, and variances."""
    rows, family = model.distinct.X[:PROBE_ROWS], model.family
    cells = np.vstack([rows, np.random.default_rng(0).permuted(rows, axis=0)])
    ensemble = Ensemble.of_draws(model, states, n_jobs=1)
    step = math.ceil(len(cells) * family.n_targets / MOST_PROBES)
    outputs = ensemble.outputs(cells[::step])
    means, noise = family.latent_moments(outputs, ensemble.parameters)
    noise = noise * isinstance(family, Regression)  # a class's probability has none
    found = means, (means - means.mean(axis=0)) ** 2 + noise
    return [each.reshape(*states.shape[:2], -1) for each in found]


def _in_standard_errors(series: Floats) -> Floats:
    """Centred on its mean, in units of that mean's Monte Carlo error."""
    ess = np.nan_to_num(rhat_and_ess(series)[1], nan=series[..., 0].size)
    errors = series.std(axis=(0, 1)) / np.sqrt(ess)
    return (series - series.mean(axis=(0, 1))) / np.where(errors > 0, errors, np.inf)
