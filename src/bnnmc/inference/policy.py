"""How long, with what moves and with what warm-up a network is sampled."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.samplers.descent import Descent
from bnnmc._core.samplers.hmc import Hamiltonian
from bnnmc._core.samplers.metropolis import RandomWalk
from bnnmc._core.samplers.transition import Transition
from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc._core.targets.unitwise import IntegratedTarget
from bnnmc.inference.mcmc.program import Program, Stage, tuning_gains
from bnnmc.inference.model import Problem
from bnnmc.inference.samplers import HMC, Metropolis, Sampler

# The middle of the paper's 25 to 50%.
METROPOLIS_ACCEPTANCE = 0.35
HMC_STEP, HMC_JITTER, FEWEST_LEAPFROGS = 0.3, 0.7, 4
# Warm-up only has to arrive, so its trajectories need not turn as far.
WARMUP_TURN = 0.5
MOST_JUMPING_UNITS = 100
# From this much work in a pass, runs are shorter: the noise then dwarfs the Monte Carlo error.
LARGE_COST = 2e6
# From this many rows, warm-up begins by stochastic gradient descent.
DESCENT_ROWS = 2000
DESCENT_SHARE, LEARNING_RATE = 0.4, 0.01


@dataclass(frozen=True)
class Plan:
    """A sampler with every size settled. It is saved, so that a resumed run goes on alike."""

    sampler: Sampler
    n_warmup: int
    n_steps: int  # the most leapfrog steps in a trajectory, or the proposals for each block


def pass_cost(problem: Problem) -> int:
    """The work of one pass, in multiplications; an activation costs about six."""
    shape = problem.architecture
    return len(problem.rows) * (shape.n_weights + 6 * sum(shape.hidden))


def plan_run(
    problem: Problem, sampler: Sampler, n_warmup: int | None, n_draws: int | None
) -> tuple[Plan, int]:
    """The plan and the number of draws. Defaults depend on sizes alone, never on the clock."""
    cost = pass_cost(problem)
    if isinstance(sampler, HMC):
        lengths = (150, 300) if cost < LARGE_COST else (70, 130)
        n_steps = round(np.clip(210 * (8e5 / cost) ** 0.3, 50, 1000))
    else:
        if callable(sampler.proposal):
            raise ValueError("a proposal function is for bnnmc.sample; use 'unit' or 'joint'")
        lengths = 1000, 1000
        if _by_unit(problem, sampler) or problem.hides_output_weights:
            n_steps = round(np.clip(4e5 / cost, 4, 16))
        else:
            n_steps = round(np.clip(1e8 / cost, 32, 256))
    n_warmup = lengths[0] if n_warmup is None else n_warmup
    return Plan(sampler, n_warmup, sampler.n_steps or n_steps), n_draws or lengths[1]


def network_program(problem: Problem, plan: Plan, chain: int = 0, n_workers: int = 1) -> Program:
    """The same for every chain."""
    target = problem.target(n_workers)
    transition = network_transition(problem, plan, target)

    def prepare(hold_scales: bool, share_of_turn: float) -> None:
        target.hold_scales = hold_scales
        if isinstance(transition, Hamiltonian):
            transition.turn = share_of_turn * _turn(problem)

    hold, release = (partial(prepare, held, WARMUP_TURN) for held in (True, False))
    warmup, n_tuning = [], plan.n_warmup
    if isinstance(plan.sampler, HMC) and len(problem.rows) >= DESCENT_ROWS:
        n_descents = int(plan.n_warmup * DESCENT_SHARE)
        n_tuning -= n_descents
        rates = LEARNING_RATE * np.cos(np.linspace(0, 1.5, n_descents)) ** 2
        steps = math.ceil(plan.n_steps * len(problem.rows) / 256)
        warmup.append(Stage(Descent(target, steps), rates, hold))
    gains = tuning_gains(n_tuning, 1.0 if plan.sampler.adapt else 0)
    # Scales inferred before the weights fit would shrink inputs that have yet to show their use.
    n_held = n_tuning // 10
    warmup += [Stage(transition, gains[:n_held], hold), Stage(transition, gains[n_held:], release)]
    return Program(warmup, transition, partial(prepare, False, 1), target.sweep)


def network_transition(problem: Problem, plan: Plan, target: NetworkTarget) -> Transition:
    """The plan's move on `target`, whose extra updates are set to cost a small share of it."""
    sampler, by_unit = plan.sampler, _by_unit(problem, plan.sampler)
    n_free = int(problem.prior.free_scales.sum())
    if problem.assumptions.output_weights != "least_squares":
        target.n_stretches = min(n_free, 1 + plan.n_steps // (4 if by_unit else 8))
    if isinstance(sampler, HMC):
        if any(group.jeffreys for group in problem.prior.groups):
            target.n_flips = 1 + min(plan.n_steps // 8, target.size)
        fewest = sampler.n_steps or min(FEWEST_LEAPFROGS, plan.n_steps)
        step = sampler.step or HMC_STEP
        jitter = HMC_JITTER if sampler.adapt or sampler.step is None else 0
        fallback = None if sampler.n_steps else _unit_jumps(problem, target)
        turn, wanted = _turn(problem), sampler.target_accept
        return Hamiltonian(target, fewest, plan.n_steps, turn, step, jitter, wanted, fallback)
    blocks = _unit_blocks(problem) if by_unit else None
    hinted = sampler.step is None
    step = sampler.step or 1 / math.sqrt(len(blocks[0]) if blocks else target.size)
    # Units swap between busy and idle, so no one step suits a unit for long.
    jitter = 1.5 if by_unit and hinted else 0
    return RandomWalk(
        target,
        blocks,
        plan.n_steps,
        step,
        hinted,
        jitter,
        METROPOLIS_ACCEPTANCE,
        sampler.keep_rejected,
    )


def _turn(problem: Problem) -> float:
    """A trajectory's length, in radians of the prior.

    The more data, the less a prediction owes to the directions that only the prior holds; and the
    cheaper a step, the more an iteration's other updates weigh.
    """
    return float(np.clip(0.4 * (8e5 / pass_cost(problem)) ** 0.3, 0.4, 0.9))


def _unit_jumps(problem: Problem, target: NetworkTarget) -> Transition | None:
    """Moves of one unit with the output weights integrated out, for when the noise is tiny.

    Leapfrog steps shrink with the noise, and these do not.
    """
    hidden, rows = problem.architecture.hidden, problem.rows
    if target.readout is None or len(hidden) > 1 or hidden[0] > MOST_JUMPING_UNITS:
        return None
    # It shares the target's parts, so it is always conditional on the same noise and scales.
    marginal = IntegratedTarget(
        target.likelihood, target.prior, target.readout, rows.X, rows.weights
    )
    blocks = list(problem.architecture.layer_indices()[0].T)
    return RandomWalk(marginal, blocks, 6, 0.1, True, 2.0, METROPOLIS_ACCEPTANCE)


def _by_unit(problem: Problem, sampler: Sampler) -> bool:
    if not isinstance(sampler, Metropolis):
        return False
    if sampler.proposal is None:
        return sampler.step is None and len(problem.architecture.hidden) == 1
    return sampler.proposal == "unit"


def _unit_blocks(problem: Problem) -> list[NDArray[np.int64]]:
    """Each hidden unit's weights in, and out if to sampled outputs; then the output biases."""
    *hidden, output = problem.architecture.layer_indices()
    blocks = [column for layer in hidden for column in layer.T]
    if problem.hides_output_weights:
        return blocks
    last = len(blocks) - hidden[-1].shape[1]
    joined = [np.concatenate(pair) for pair in zip(blocks[last:], output[:-1], strict=True)]
    return [*blocks[:last], *joined, output[-1]]
