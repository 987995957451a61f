"""The lengths of warm-up and of the draws, or the rules that end them."""

import math

import numpy as np

from bnnmc.data.settings import check_positive
from bnnmc.inference.mcmc.length import RunLength, Stopping
from bnnmc.inference.mcmc.settling import Settling
from bnnmc.inference.samplers.metropolis import Metropolis
from bnnmc.model.effects.process import Process
from bnnmc.model.model import Model
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.plan import STATED, Reasons
from bnnmc.planning.request import Settings

# However small the effort, so that drift can be judged and R-hat exists.
FEWEST_ITERATIONS = 10
MOST_EFFORT = 1000


def choose_length(
    settings: Settings, model: Model, full_steps: int, defaults: Defaults, reasons: Reasons
) -> RunLength:
    """`full_steps` are those of the longest trajectory, in which the run's work is counted."""
    own, stopping, settling = defaults.run, None, None
    if (effort := check_positive("effort", settings.effort)) > MOST_EFFORT:
        raise ValueError(f"effort must be at most {MOST_EFFORT:,}, not {settings.effort!r}")

    def scaled(count: float) -> int:
        return max(round(effort * count), min(round(count), FEWEST_ITERATIONS))

    if isinstance(settings.sampler, Metropolis):
        n_warmup, n_draws = map(scaled, (defaults.metropolis.n_warmup, defaults.metropolis.n_draws))
        reasons["n_warmup"] = reasons["n_draws"] = "the default for Metropolis"
    else:
        cheapness = min(1, own.usual_cost / model.pass_cost) ** own.power
        settling = Settling(
            opening=scaled(own.warmup),
            closing=scaled(math.ceil(cheapness * own.closing)),
            least_rise=own.least_rise * model.n_values / effort**0.5,
            least_growth=own.least_growth / effort**0.5,
            largest_lag=own.largest_lag * model.n_values,
        )
        further = float(np.clip(own.further_a_row * len(model.distinct), *own.further_range))
        n_warmup = settling.opening + max(2, scaled(cheapness * further)) + settling.closing
        n_draws, error = scaled(own.most_draws), own.enough_error / effort**0.5
        fewest = own.series_draws * model.has_idle_network * bool(model.terms_of(Process))
        fewest = own.treatment_draws if settings.roles.treatments else fewest
        every, budget = scaled(max(own.check_every, fewest * cheapness**0.5)), effort * own.budget
        stopping = Stopping(every, error, budget, full_steps, own.other_updates, own.cheap_share)
        reasons["n_warmup"] = "it ends once the fit and the inputs' scales have stopped drifting"
        reasons["n_draws"] = "it stops once more draws would hardly change a prediction"
    if settings.n_warmup is not None:
        n_warmup, settling, reasons["n_warmup"] = settings.n_warmup, None, STATED
    if settings.n_draws is not None:
        n_draws, stopping, reasons["n_draws"] = settings.n_draws, None, STATED
    return RunLength(settings.n_chains, n_warmup, n_draws, settings.thin, stopping, 0, settling)
