"""The length of warm-up, and the number of draws or the rule that ends them."""

from bnnmc.inference.mcmc.length import RunLength, Stopping
from bnnmc.inference.samplers.metropolis import Metropolis
from bnnmc.model.model import Model
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.plan import STATED, Findings, Reasons
from bnnmc.planning.request import Settings


def choose_length(
    settings: Settings,
    model: Model,
    findings: Findings,
    full_steps: int,
    defaults: Defaults,
    reasons: Reasons,
) -> RunLength:
    """`full_steps` are those of the longest trajectory, in which the run's work is counted."""
    own, stopping = defaults.run, None
    if isinstance(settings.sampler, Metropolis):
        n_warmup, n_draws = defaults.metropolis.n_warmup, defaults.metropolis.n_draws
        reasons["n_warmup"] = reasons["n_draws"] = "the default for Metropolis"
    else:
        (n_warmup, reasons["n_warmup"]), n_draws = (
            _warmup(model, findings, defaults),
            own.most_draws,
        )
        stopping = Stopping(
            own.check_every, own.enough_error, own.budget, full_steps, own.other_updates
        )
        reasons["n_draws"] = "it stops once more draws would hardly change a prediction"
    if settings.n_warmup is not None:
        n_warmup, reasons["n_warmup"] = settings.n_warmup, STATED
    if settings.n_draws is not None:
        n_draws, stopping, reasons["n_draws"] = settings.n_draws, None, STATED
    return RunLength(settings.n_chains, n_warmup, n_draws, settings.thin, stopping)


def _warmup(model: Model, findings: Findings, defaults: Defaults) -> tuple[int, str]:
    own, n_columns = defaults.run, len(model.columns)
    if findings.may_be_precise:
        return own.long_warmup, "the noise may be small, so the fit goes on improving for longer"
    if n_columns >= max(own.many_columns, len(model.distinct) / own.few_rows_a_column):
        return own.long_warmup, f"few rows must show which of {n_columns:,} columns matter"
    return own.warmup, "there are rows enough for each column, and no sign of small noise"
