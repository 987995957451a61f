"""What one iteration of each sampler does on a given model. It depends on sizes, never on time."""

from functools import singledispatch

import numpy as np

from bnnmc.families.categorical import Categorical
from bnnmc.inference.samplers.hmc import HMC, STEP, Trajectories
from bnnmc.inference.samplers.metropolis import Metropolis, Walk
from bnnmc.inference.samplers.sampler import Moves, Sampler
from bnnmc.model.model import Model
from bnnmc.model.weight_prior import are_near
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.plan import STATED, Findings, Reasons

# In a network's multiplications: what a step costs whatever its rows, and what an effect's update
# costs for each row.
LEAST_STEP_COST, ROW_COST = 2e5, 400
FILTERS_A_SLICE = 3


def choose_output_weights(
    sampler: Sampler, model: Model, defaults: Defaults, reasons: Reasons
) -> Model:
    best, *others = ways = sampler._output_weights
    n_held = len(model.distinct) * model.layout.hidden[-1]
    if best == "conditional" and n_held > defaults.hmc.most_held_activations:
        reasons["output weights"] = "drawing them from their conditional would take too much memory"
        return model.with_output_weights(*others)
    model = model.with_output_weights(*ways)
    if model.output_weights != best:
        reasons["output weights"] = f"a closed form {model.obstacle_to(best)}"
    else:
        reasons["output weights"] = "they are Gaussian given the rest" if others else STATED
    return model


@singledispatch
def choose_moves(
    sampler: Sampler, model: Model, findings: Findings, defaults: Defaults, reasons: Reasons
) -> Moves:
    raise TypeError(f"no moves are planned for {sampler!r}")


@choose_moves.register(HMC)
def trajectories(
    sampler: HMC,
    model: Model,
    findings: Findings,
    defaults: Defaults,
    reasons: Reasons,
    most_steps: float = np.inf,
) -> Moves:
    own, hidden, cheapness = (
        defaults.hmc,
        model.layout.hidden,
        defaults.hmc.usual_cost / model.pass_cost,
    )
    steps = budget = float(np.clip(own.usual_steps * cheapness**own.power, *own.steps_range))
    if reparameterized := _is_worth_reparameterizing(model, findings, defaults):
        fewest = own.fewest_reparameterized_steps * (model.pass_cost < own.dearest_cost)
        steps = max(own.reparameterized_share * steps, fewest)
    most = sampler.n_steps or round(min(steps, most_steps))
    reasons["sampler"] = STATED if sampler.n_steps else _for_cost(model)
    may_jump = model.output_weights == "conditional" and not sampler.n_steps
    may_jump &= len(hidden) == 1 and hidden[0] <= own.most_jumping_units
    may_jump &= not model.effects.terms
    n_extras, has_jeffreys = most // own.steps_for_each_extra, not model.prior_settings._is_gaussian
    descends = len(model.distinct) >= max(
        own.descent_rows, defaults.start.safe_rows_a_weight * model.layout.n_weights
    )
    # Descent holds the effects still. Those of repeats leave it nothing to fit, and beside any it
    # overfits classes.
    has_classes = isinstance(model.family, Categorical)
    descends &= not any(term.is_noise or has_classes for term in model.effects.terms)
    n_rounds, slice_share = _effect_updates(model, most, defaults)
    if model.has_idle_network and model.effects.terms and not sampler.n_steps:
        most = min(most, defaults.groups.idle_steps)
    # Neither of these can reflect off a bound, and a step that the user has fixed suits neither.
    is_bounded = any(group.has_near_bounds for group in model.prior.groups)
    is_free = not (has_jeffreys or is_bounded or sampler._moves_as_given)
    kronecker = is_free and _suits_kronecker_metric(model, defaults)
    is_stiff = kronecker or findings.may_be_precise
    anchor_sd = own.stiff_anchor_sd if is_stiff else own.anchor_sd / len(hidden)
    anchor_sd *= is_free and bool(model.prior.free_scales.any())
    return Trajectories(
        adapt=sampler.adapt,
        held_share=defaults.run.held_share,
        n_stretches=_count_stretches(
            model, min(n_extras, own.most_stretches) if anchor_sd else n_extras
        ),
        fewest_steps=sampler.n_steps or min(own.fewest_steps, most),
        most_steps=most,
        length=own.length,
        step=sampler.step or STEP,
        jitter=sampler._jitter,
        target_accept=sampler.target_accept,
        persistence=own.persistence,
        tolerance=own.tolerance,
        reparameterized=reparameterized,
        kronecker=kronecker,
        anchor_sd=anchor_sd,
        jump_steps=own.jump_budgets * round(budget) * may_jump,
        n_flips=(1 + min(n_extras, model.layout.n_weights)) * has_jeffreys,
        descent_share=own.descent_share * descends,
        learning_rate=own.learning_rate,
        effect_rounds=n_rounds,
        slice_share=slice_share,
    )


def _effect_updates(model: Model, n_steps: int, defaults: Defaults) -> tuple[int, float]:
    """The rounds of the random effects, and the share of their parameters that each moves."""
    if not (terms := model.effects.terms):
        return 1, 1.0
    own, n_targets = defaults.groups, model.family.n_targets
    budget = own.work_share * n_steps * (model.pass_cost + LEAST_STEP_COST) / n_targets
    of_slices = sum(FILTERS_A_SLICE * len(term.priors) * term.filter_cost for term in terms)
    of_round = ROW_COST * len(terms) * len(model.distinct) + sum(2 * t.filter_cost for t in terms)
    n_rounds = int(np.clip(budget / (of_round + of_slices), 1, own.most_rounds))
    return n_rounds, round(float(np.clip((budget / n_rounds - of_round) / of_slices, 0.15, 1)), 2)


def _suits_kronecker_metric(model: Model, defaults: Defaults) -> bool:
    own, hidden, n_rows = defaults.hmc, model.layout.hidden, len(model.distinct)
    if isinstance(model.family, Categorical) and n_rows < own.kronecker_class_rows:
        return False
    if len(hidden) == 1:  # a linear path has the reparameterisation for the same purpose
        n_outputs = model.layout.n_outputs
        return not model.layout.has_linear_path and hidden[0] >= own.units_an_output * n_outputs
    return max(hidden) <= min(own.most_kronecker_units, n_rows / 2)


def _is_worth_reparameterizing(model: Model, findings: Findings, defaults: Defaults) -> bool:
    layout, n_rows = model.layout, len(model.distinct)
    # It moves the linear path and the output biases, and so cannot reflect them at a bound.
    of_biases = (c for c in model.prior_settings.constraints if c.group == "output_bias")
    is_bounded = layout.is_monotone or any(are_near(c.lower, c.upper) for c in of_biases)
    if is_bounded or not layout.has_linear_path:
        return False
    # Where the weights can follow every precise row, more steps without it predict better.
    if findings.may_be_precise and layout.n_weights > n_rows:
        return False
    return layout.widths[0] <= min(defaults.hmc.most_reparameterized_inputs, n_rows - 1)


@choose_moves.register(Metropolis)
def _walk(
    sampler: Metropolis, model: Model, findings: Findings, defaults: Defaults, reasons: Reasons
) -> Moves:
    if callable(sampler.proposal):
        raise ValueError("a proposal function is for bnnmc.sample; use 'unit' or 'joint'")
    own, by_unit = defaults.metropolis, sampler.proposal == "unit"
    if sampler.proposal is None:
        by_unit = sampler.step is None and len(model.layout.hidden) == 1
    is_dear = by_unit or model.hides_output_weights
    work, limits = (own.unit_work, own.unit_steps) if is_dear else (own.joint_work, own.joint_steps)
    n_steps = sampler.n_steps or round(np.clip(work / model.pass_cost, *limits))
    reasons["sampler"] = STATED if sampler.n_steps else _for_cost(model)
    return Walk(
        adapt=sampler.adapt,
        held_share=defaults.run.held_share,
        n_stretches=_count_stretches(model, n_steps // (4 if by_unit else 8)),
        n_steps=n_steps,
        by_unit=by_unit,
        step=sampler.step or 0,
        jitter=own.unit_jitter * (by_unit and sampler.step is None),
        keep_rejected=sampler.keep_rejected,
    )


def _count_stretches(model: Model, wanted: int) -> int:
    return 0 if model.is_least_squares else min(int(model.prior.free_scales.sum()), 1 + wanted)


def _for_cost(model: Model) -> str:
    return f"suits a pass over the rows of {model.pass_cost:,} multiplications"
