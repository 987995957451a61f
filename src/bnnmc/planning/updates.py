"""Planning an update: which earlier choices stand, and how far warm chains shorten the run."""

from dataclasses import replace

import numpy as np

from bnnmc.families.distributions.mixture import NormalMixture
from bnnmc.families.noise import GaussianNoise, MixtureNoise, Noise
from bnnmc.families.regression import Regression
from bnnmc.model.model import Model
from bnnmc.model.propensity import Treatment
from bnnmc.planning.defaults import Update
from bnnmc.planning.identities import bound_by_identity
from bnnmc.planning.pilot import with_family
from bnnmc.planning.plan import NOT_RECORDED, Plan
from bnnmc.planning.planner import Planner
from bnnmc.planning.warm_start import obstacle_to_warm_start

KEPT_CHOICES = "outcome", "transformation", "noise"


def plan_update(planner: Planner, earlier: Plan, has_draws: bool) -> tuple[Plan, str | None]:
    """The plan for all the rows; and why the earlier chains cannot start it, if they cannot."""
    kept = _with_earlier_family(planner, earlier)
    if kept is not None and not _obstacle(planner, earlier, has_draws, kept):
        names = [*KEPT_CHOICES, *["inputs", "hidden"] * earlier.findings.is_smooth]
        planner.reasons |= {name: earlier.reasons.get(name, NOT_RECORDED) for name in names}
        return planner.completed(kept, earlier.findings), None
    plan = planner.plan()
    return plan, _obstacle(planner, earlier, has_draws, plan.model)


def warm_plan(plan: Plan, surprise: float, defaults: Update) -> Plan:
    """`surprise` is how many nats the new rows take off the earlier draws' mean log density."""
    length, is_surprised = plan.length, not surprise < defaults.surprise
    if not is_surprised:
        n_warmup = length.settling.opening if length.settling else length.n_warmup
        skipped = n_warmup - _shortened(n_warmup, defaults.warmup_share, defaults.fewest_warmup)
        length = replace(length, n_warmup=n_warmup, skipped_warmup=skipped, settling=None)
    reasons = {
        "start": "an update goes on from the earlier chains",
        "n_warmup": f"the earlier draws fit the new rows {'poorly' if is_surprised else 'well'}",
    }
    if plan.model.terms_of(Treatment):  # whose interval needs all the draws
        return plan.with_length(length, reasons)
    n_draws = _shortened(length.n_draws, defaults.draws_share, defaults.fewest_draws)
    if stopping := length.stopping:
        budget = defaults.draws_share * stopping.budget
        stopping = replace(
            stopping, check_every=defaults.fewest_draws, budget=budget, cheap_share=0
        )
    reasons["n_draws"] = f"an update makes {defaults.draws_share:.0%} of a fit's draws"
    return plan.with_length(replace(length, n_draws=n_draws, stopping=stopping), reasons)


def _shortened(length: int, share: float, fewest: int) -> int:
    return max(round(share * length), min(length, fewest))


def _with_earlier_family(planner: Planner, earlier: Plan) -> Model | None:
    """Reuses the earlier transformations and noise, unless the settings or new rows contradict
    them, or there are enough new rows to choose again.
    """
    family, settings, own = earlier.model.family, planner.settings, planner.defaults.update
    before, rows = earlier.model.distinct, planner.draft.distinct
    # Only a family that was chosen automatically has tails.
    if not (isinstance(family, Regression) and family.tails) or settings.why_plain:
        return None
    noise: Noise = GaussianNoise()
    if isinstance(family.distribution, NormalMixture):
        noise = MixtureNoise(family.distribution.n_components)
    if settings.noise not in (None, noise) or before.fields.keys() != rows.fields.keys():
        return None
    if len(rows) > own.growth_for_new_pilot * earlier.findings.n_rows:
        return None
    if (bound_by_identity(rows) != bound_by_identity(before)).any():
        return None
    for k, (outcome, stated) in enumerate(zip(family.outcomes, settings.outcomes, strict=True)):
        y, low, high = rows.y[:, k], np.nanmin(before.y[:, k]), np.nanmax(before.y[:, k])
        reach = own.furthest_new_target * (high - low)
        is_allowed = outcome._allows(rows.observed[:, k]) & (low - reach <= y) & (y <= high + reach)
        if stated not in (None, outcome) or not (is_allowed | np.isnan(y)).all():
            return None
    model, defaults = planner.draft, planner.defaults
    if earlier.findings.is_smooth:
        model, defaults = planner.smooth_draft, planner.smooth_defaults(earlier.findings)
    return with_family(model, family, defaults)


def _obstacle(planner: Planner, earlier: Plan, has_draws: bool, model: Model) -> str | None:
    if not has_draws:
        return "the last fit was stopped before its first draw"
    before, after = (m.given.weights[m.given.is_informative].sum() for m in (earlier.model, model))
    if after > planner.defaults.update.largest_growth * before:
        return "the new rows outnumber the earlier ones"
    settings = planner.settings
    if (earlier.sampler, earlier.length.n_chains) != (settings.sampler, settings.n_chains):
        return "the settings have changed"
    return obstacle_to_warm_start(earlier.model, model)
