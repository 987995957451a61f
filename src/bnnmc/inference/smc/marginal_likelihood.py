"""The paper's equation 4 for a network, from independent tempered populations."""

import math
from dataclasses import dataclass

import numpy as np

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.samplers.population import Population
from bnnmc.data.checks import Floats
from bnnmc.inference.restarts import run_restarts
from bnnmc.inference.smc.populations import PILOT_MOVES, Ladder, SMCSampler
from bnnmc.inference.smc.tempering import estimate_log_normalizer
from bnnmc.inference.threads import map_threads

N_RUNS = 16
# The work allowed, in the units of `pass_cost`: some ten seconds of one core. Large tables get
# the fewest moves that make a ladder, which costs about as much as fitting them.
WORK, FEWEST_MOVES = 3e11, 2000
PILOT_STATES, MOST_PILOT_RUNGS = 64, 200
# The first round has this many moves in all for each rung that the pilot needed.
FIRST_MOVES = 2048
# With log estimates spread more widely than this, rare high runs that have not been seen carry
# the mean, so both it and its error come out too low.
WIDEST_SPREAD = 1.2


@dataclass(frozen=True)
class Runs:
    """Independent estimates, in standardised units, with the populations at which they ended."""

    populations: list[Population]
    rises: Floats  # (run, stage): the increments of the log evidence
    fits: Floats  # (run, stage): the first state's log-likelihood

    @property
    def log_evidences(self) -> Floats:
        return np.array([population.log_evidence for population in self.populations])

    @property
    def log_evidence(self) -> float:
        return estimate_log_normalizer(self.log_evidences).value

    @property
    def spread(self) -> float:
        logs = self.log_evidences
        return float(logs.std(ddof=1)) if np.isfinite(logs).all() else math.inf

    @property
    def agree(self) -> bool:
        return self.spread <= WIDEST_SPREAD

    @property
    def stderr(self) -> float:
        """Once runs disagree the highest decides the mean, which is then no better than one run."""
        if not self.agree:
            return self.spread
        by_weights = estimate_log_normalizer(self.log_evidences).stderr
        return max(by_weights, self.spread / math.sqrt(len(self.populations)))

    def log_likelihood(self) -> tuple[float, float]:
        """Its mean and sd over the posterior."""
        values = np.concatenate([population.log_likelihoods for population in self.populations])
        shares = self.shares()
        values, shares = values[shares > 0], shares[shares > 0]
        mean = np.average(values, weights=shares)
        return float(mean), math.sqrt(np.average((values - mean) ** 2, weights=shares))

    def states(self) -> Floats:
        return np.vstack([population.states for population in self.populations])

    def shares(self) -> Floats:
        """Each state's weight in the posterior."""
        logs = self.log_evidences
        weights = np.array([population.weights for population in self.populations])
        weights *= np.exp(logs - logs.max())[:, None]
        return weights.ravel() / weights.sum()


def temper(
    smc: SMCSampler,
    seed: np.random.SeedSequence,
    tolerance: float,
    effort: float,
    n_jobs: int | None,
    progress: bool | str,
) -> Runs:
    """Ever larger rounds of runs, until the error is within `tolerance` or the work is spent.

    Only the last round counts. Sizes follow from counts and earlier rounds, never from the clock.
    """
    allowed = max(effort * max(WORK / smc.move_cost, FEWEST_MOVES), FEWEST_MOVES / 4)
    ladder = run_pilot(smc, allowed / 8, seed.spawn(1)[0])
    moves = min(FIRST_MOVES * len(ladder.levels), allowed / 5)
    while True:
        runs = _round(smc, ladder, moves, seed, n_jobs, progress)
        allowed -= moves
        # Even if the spread fell in proportion to the work, what is left would not be enough.
        is_hopeless = runs.spread * moves / allowed > 2 * WIDEST_SPREAD if allowed > 0 else True
        if runs.stderr <= tolerance or allowed < 2 * moves or is_hopeless:
            return runs
        needed = moves * max(2, 2 * (runs.spread / tolerance) ** 2 / N_RUNS)
        moves = needed if needed < allowed / 3 else allowed
        ladder = ladder.rebalanced(runs.rises)


def run_pilot(smc: SMCSampler, moves: float, seed: np.random.SeedSequence) -> Ladder:
    n_states = int(np.clip(math.sqrt(moves / 8), 8, PILOT_STATES))
    most_rungs = int(np.clip(moves / n_states / PILOT_MOVES, 12, MOST_PILOT_RUNGS))
    stop = StopFlag()
    # On a thread, so that Ctrl-C is taken in the middle of a long move.
    return map_threads(lambda s: smc.pilot(n_states, most_rungs, s, stop), [seed], 1, stop)[0]


def _round(
    smc: SMCSampler,
    ladder: Ladder,
    moves: float,
    seed: np.random.SeedSequence,
    n_jobs: int | None,
    progress: bool | str,
) -> Runs:
    """The work is split between rungs, which reduce the lag, and states, which find rare modes."""
    each = moves / N_RUNS
    n_states = max(2, round(math.sqrt(each / len(ladder.levels) * 3)))
    n_rungs = max(4, round(each / n_states))
    return run_stages(smc, ladder.rungs(n_rungs), N_RUNS, n_states, seed, n_jobs, progress)


def run_stages(
    smc: SMCSampler,
    stages: list[tuple[Floats, Floats]],
    n_runs: int,
    n_states: int,
    seed: np.random.SeedSequence,
    n_jobs: int | None,
    progress: bool | str,
) -> Runs:
    """Independent populations, each led through these levels with these rows of log steps."""

    def climb(population: Population) -> tuple[Population, list[float], list[float]]:
        rises, fits = [], []
        for levels, log_steps in stages:
            before = population.log_evidence
            if len(levels):
                population.temper(levels, log_steps)
            rises.append(population.log_evidence - before)
            fits.append(population.log_likelihoods[0])
        return population, rises, fits

    climbs = run_restarts(
        lambda run_seed, stop: smc.population(n_states, run_seed, stop),
        climb,
        seed.spawn(n_runs),
        steps_each=sum(len(levels) for levels, _ in stages),
        label="Tempering",
        n_jobs=n_jobs,
        progress=progress,
    )
    populations, rises, fits = zip(*climbs, strict=True)
    runs = Runs(list(populations), np.array(rises), np.array(fits))
    if runs.log_evidence == -math.inf:
        raise ValueError("no draw from the prior gives the data a likelihood above zero")
    return runs
