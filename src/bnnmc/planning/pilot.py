"""Pilot runs: one short chain on some of the rows, from which a family and a start are chosen."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.network.perceptron import Network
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
from bnnmc.planning.pilot_fit import PilotFit
from bnnmc.planning.plan import Findings
from bnnmc.planning.starts import chain_start

ROUGH = "a smooth one could take a wiggly signal for noise"


@dataclass
class Pilot:
    """Its runs have a fixed seed, so that what is chosen depends on the data alone."""

    model: Model
    defaults: Defaults
    is_smooth: bool | None = None  # which start did better, once both have been tried
    may_be_precise: bool = True
    samples_as_precise: bool = False

    @property
    def findings(self) -> Findings:
        n_rows = len(self.model.distinct)
        n_safe = self.defaults.start.safe_rows_a_weight * self.model.layout.n_weights
        return Findings(self.may_be_precise, bool(self.is_smooth) and n_rows < n_safe, n_rows)

    @property
    def reason_for_start(self) -> str:
        as_well = "a rough one predicted held-out rows no better in a pilot run"
        return as_well if self.findings.starts_smooth else ROUGH

    def run(self, family: Regression) -> PilotFit:
        n_rows, defaults = len(self.model.distinct), self.defaults.pilot
        if n_rows < defaults.fewest_to_hold_out:
            fit = self._run(family, n_rows, smooth=False)
            if self.samples_as_precise or not self.may_be_precise:
                return fit
            # Judged on its own rows, a run that follows them closely favours its transformation.
            self.samples_as_precise = True
            return self._run(family, n_rows, smooth=False)
        n_fitted = min(defaults.most_rows, round((1 - defaults.held_share) * n_rows))
        if self.is_smooth is not None:
            return self._run(family, n_fitted, self.is_smooth)
        rough, smooth = (self._run(family, n_fitted, smooth) for smooth in (False, True))
        self.is_smooth = rough.held_out_error > defaults.rough_error * smooth.held_out_error
        return smooth if self.is_smooth else rough

    def _run(self, family: Regression, n_fitted: int, smooth: bool) -> PilotFit:
        rows, defaults = self.model.distinct, self.defaults
        model = with_family(self.model, family, defaults, rows.take(slice(n_fitted)))
        states = short_chain(model, Findings(self.samples_as_precise, smooth), defaults)
        parameters = family.parameters.unpack(states[:, model.noise_start :])

        def at(rows: Dataset, network: Network) -> PilotFit:
            means, variances = family.latent_moments(network.outputs(states), parameters)
            ends = np.stack(latent_ends(model.standardized(rows)), axis=2)
            return PilotFit(rows, ends, means, np.sqrt(variances[..., :1]))

        fit = at(model.distinct, model.training_network())
        self.may_be_precise = bool(fit.spreads.min() < defaults.pilot.precise_noise)
        held = rows.take(slice(n_fitted, n_fitted + defaults.pilot.most_rows))
        return replace(fit, held_out=at(held, model.network(held.X))) if len(held) else fit


def with_family(
    model: Model, family: Family, defaults: Defaults, rows: Dataset | None = None
) -> Model:
    """With its prior laid over that family's outputs; and fitted to `rows`, if they are given."""
    layout = replace(model.layout, n_outputs=family.n_outputs)
    gaussian_outputs = not model.prior.groups[-1].jeffreys
    prior = model.prior_settings._lay_out(layout, gaussian_outputs, defaults.hyperprior)
    training = model.training if rows is None else Training(rows, model.weighting, rows)
    return replace(model, family=family, prior=prior, training=training, output_weights="joint")


def short_chain(model: Model, findings: Findings, defaults: Defaults) -> Floats:
    """(draw, state)."""
    model, own = choose_output_weights(HMC(), model, defaults, {}), defaults.pilot
    # With quicker scales it would follow a few rows closely, and so misjudge their noise.
    slower = defaults.changed({"hmc.anchor_sd": 0})
    moves = trajectories(HMC(), model, findings, slower, {}, own.most_steps)
    windows, seed = moves.windows(model, own.n_warmup), np.random.SeedSequence(0)
    state = chain_start(
        model, model.target(), findings, defaults.start, np.random.default_rng(seed)
    )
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
