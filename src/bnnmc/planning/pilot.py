"""Pilot runs: one short chain on some of the rows, from which a family is fitted."""

import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.samplers.chain import STATS, advance
from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.families.family import Family
from bnnmc.families.latent_rows import latent_ends
from bnnmc.families.regression import Regression
from bnnmc.inference.samplers.hmc import HMC
from bnnmc.model.model import Model
from bnnmc.model.training import Training
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.moves import choose_output_weights, trajectories
from bnnmc.planning.pilot_effects import beside_effects
from bnnmc.planning.pilot_fit import PilotFit
from bnnmc.planning.plan import Findings
from bnnmc.planning.priors import target_factors, weight_prior
from bnnmc.planning.starts import chain_start

FITTED_SHARE = 0.75


@dataclass
class Pilot:
    """Its runs have a fixed seed, so that what is chosen depends on the data alone."""

    model: Model
    defaults: Defaults
    least_spreads: Floats | float = np.inf  # of each target's noise, in any run
    samples_as_precise: bool = False

    @property
    def findings(self) -> Findings:
        is_exact = bool(np.max(self.least_spreads) < self.defaults.pilot.misfit)
        return Findings(self.may_be_precise, len(self.model.distinct), is_exact=is_exact)

    @property
    def may_be_precise(self) -> bool:
        """Unless a run has shown otherwise."""
        return not self.defaults.pilot.precise_noise <= np.min(self.least_spreads) < np.inf

    @property
    def fits_closely(self) -> bool:
        return bool(np.min(self.least_spreads) < self.defaults.pilot.misfit)

    def run(self, family: Regression) -> PilotFit:
        rows = self.model.distinct.take(slice(self.defaults.pilot.most_rows))
        model = with_family(self.model, family, self.defaults, rows)
        fit = self._run(model, family)
        # Small noise calls for other moves where the weights could follow every row.
        is_flexible = model.layout.n_weights > len(rows)
        if self.may_be_precise and is_flexible and not self.samples_as_precise:
            self.samples_as_precise = True
            return self._run(model, family)
        return fit

    def _run(self, model: Model, family: Regression) -> PilotFit:
        states = short_chain(model, Findings(self.samples_as_precise), self.defaults)
        parameters = family.parameters.unpack(states[:, model.noise_start :])

        def at(rows: Dataset, outputs: Floats) -> PilotFit:
            means, variances = family.latent_moments(outputs, parameters[-len(outputs) :])
            ends = np.stack(latent_ends(model.standardized(rows)), axis=2)
            return PilotFit(rows, ends, means, np.sqrt(variances[..., :1]))

        fit = at(model.distinct, model.fitted_outputs(states))
        fit = beside_effects(fit, model, states) if model.effects.terms else fit
        self.least_spreads = np.minimum(self.least_spreads, fit.relative_spreads)
        rest = self.model.distinct.take(slice(len(fit.rows), None))
        if len(rest) == 0:
            return fit
        return replace(fit, rest=at(rest, model.at(rest.X, states[-1:], noise=True).outputs()))


def predicts_as_well(model: Model, other: Model, defaults: Defaults) -> bool:
    """On held-out rows, since a network can pass through a few rows of any function."""
    rows = model.distinct.take(slice(defaults.pilot.most_rows))
    n_fitted = math.ceil(FITTED_SHARE * len(rows))
    fitted, held = rows.take(slice(n_fitted)), rows.take(slice(n_fitted, None))

    def error(own: Model) -> float:
        own = with_family(own, own.family, defaults, fitted)
        states = short_chain(own, Findings(may_be_precise=True), defaults)
        means = own.at(held.X, states).outputs()[:, : own.family.n_targets].mean(axis=0)
        squares = np.nan_to_num(means.T - own.standardized(held).y) ** 2
        return math.sqrt(squares.sum() / max(squares.size, 1))

    # Two short runs differ by this much by chance.
    return error(model) < error(other) + defaults.pilot.misfit / 4


def with_family(
    model: Model, family: Family, defaults: Defaults, rows: Dataset | None = None
) -> Model:
    """With its prior laid over that family's outputs; and fitted to `rows`, if they are given."""
    layout = replace(model.layout, n_outputs=family.n_outputs)
    gaussian_outputs = not model.prior.groups[-1].jeffreys
    factors = target_factors(model, family, defaults)
    prior = weight_prior(model.prior_settings, layout, family, gaussian_outputs, defaults, factors)
    training = model.training if rows is None else Training(rows, model.weighting, rows)
    return replace(model, family=family, prior=prior, training=training, output_weights="joint")


def short_chain(model: Model, findings: Findings, defaults: Defaults) -> Floats:
    """(draw, state)."""
    model, own = choose_output_weights(HMC(), model, defaults, {}), defaults.pilot
    # With quicker scales it would follow a few rows closely, and so misjudge their noise.
    slower = defaults.changed({"hmc.anchor_sd": 0})
    moves = trajectories(HMC(), model, findings, slower, {}, own.most_steps)
    n_warmup = round(np.clip(own.work / model.pass_cost, *own.warmup_range))
    windows, seed = moves.windows(model, n_warmup), np.random.SeedSequence(0)
    state = chain_start(model, model.target(), defaults.start, np.random.default_rng(seed))
    stream, stop, latest = RandomStream(seed), StopFlag(), deque[Floats](maxlen=own.n_draws)
    for window in windows:
        window.prepare()
        gains = np.zeros(own.n_draws) if window is windows[-1] else window.gains
        # One iteration a call, so that Ctrl-C is heard.
        for gain in gains[:, None]:
            latest.append(np.empty((1, len(state))))
            stats = np.empty((1, len(STATS)))
            advance(window.transition, state, stream, gain, 1, latest[-1], stats, stop)
    return np.vstack(latest)
