"""The evidence for a wide hidden layer, from a few long runs of annealed importance sampling.

A wide network's states lag behind each change of temperature. So the work goes on temperatures
(rungs) and not on particles: each run has a single state.
"""

import math
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.likelihoods.elliptical import PlainNoise
from bnnmc._core.samplers.hmc import Hamiltonian
from bnnmc._core.samplers.population import Population
from bnnmc._core.targets.collapsed import CollapsedTarget
from bnnmc._core.targets.readout import Readout
from bnnmc.data.checks import Floats
from bnnmc.inference.restarts import run_restarts
from bnnmc.inference.smc.marginal_likelihood import (
    WIDEST_SPREAD,
    WORK,
    Runs,
    run_pilot,
    run_stages,
)
from bnnmc.inference.smc.populations import (
    MOST_LEAPFROGS,
    MOST_WALKED_WEIGHTS,
    Ladder,
    SMCSampler,
    integrated_if_possible,
)
from bnnmc.model.model import Model
from bnnmc.model.weight_prior import Scale

FEWEST_MOVES = 400  # that one `effort` must pay for, counted with no unit saturated
# Of a trajectory: its length in radians of the prior, first step, jitter and wanted acceptance.
TRAJECTORY = 1.5, 0.3, 0.7, 0.75
# The first prior's scales have this narrow a width. Biases of this log sd saturate most units.
HELD_WIDTH, SATURATING_LOG_BIAS = 0.2, 3.0
# Shares of the work: for each pilot run, the run that locates the scales, and each round. With
# `persists` the work is tripled, and rounds go on while the runs' sd is over WIDEST_SPREAD.
PILOT_SHARE, LOCATING_SHARE, PERSISTENT_WORK = 0.12, 0.2, 3
N_RUNS, ROUNDS, FURTHER_ROUNDS = 8, (0.16, 0.4), (1.0, 20.0)
WANTED_SPREAD = 0.7
CENTRED_SPREAD = 5.0  # runs that scatter more have not reached the posterior's scales
WIDEST_LONG_SPREAD = 1.7  # which is an error of one nat
N_SEGMENTS = 8  # of the ladder, whose variances are summed
# Nearby stages' increments are correlated, so they are smoothed over this share of the stages.
SMOOTHED_SHARE = 0.08
# A run stays at the posterior for this share of its rungs, to take this many log-likelihoods.
STAYING_SHARE, N_FITS = 0.015, 16
SETTLING_SHARE, SETTLING_FITS = 0.5, 128  # at most, of a run's moves


def suits(model: Model, effort: float) -> bool:
    """Whether it is one wide layer of free Gaussian weights under plain noise, and not too dear."""
    model = integrated_if_possible(model)
    shape, prior = model.layout, model.prior_settings
    if not (model.hides_output_weights and prior._is_gaussian) or prior.constraints:
        return False
    n_lines, n_units = shape.layer_indices()[0].shape
    if not model.n_moved_weights == n_lines * n_units > MOST_WALKED_WEIGHTS:
        return False
    return effort * WORK >= FEWEST_MOVES * CollapsedSampler(model).move_cost


class CollapsedSampler(SMCSampler):
    """Its runs start under a `first_prior`, whose scales are held near those of the posterior.

    Otherwise the scales would settle where a loose fit puts them, and could not cross from there
    to the posterior's. Until those are known, runs start with most units saturated.
    """

    def __init__(self, model: Model) -> None:
        self.model = integrated_if_possible(model)
        scales = [
            _held(scale, SATURATING_LOG_BIAS) if scale.name.startswith("bias") else scale
            for scale in self.model.prior.scales
        ]
        self.first_prior = replace(self.model.prior, scales=scales)
        self._begun: list[tuple[Population, CollapsedTarget]] = []

    @property
    def move_cost(self) -> float:
        """As counted since the last `centre_on`, or else with no unit saturated."""
        shape, n_rows = self.model.layout, len(self.model.rows)
        n_inputs, n_units, n_targets = shape.widths
        upkeep = 2e6 + 100 * n_rows * n_targets**2
        upkeep += (n_inputs + 1) * (n_units + n_inputs / 8) * (3e3 + 30 * n_inputs)
        if moves := sum(each.steps_done * len(each.weights) for each, _ in self._begun):
            return upkeep + 2 * sum(target.work for _, target in self._begun) / moves
        of_rows = n_rows * (2 * n_inputs + 30 + 1.5 * n_units)
        return upkeep + 80 * n_units * (of_rows + n_targets * (1.5 * n_units**2 + 1500))

    def centre_on(self, states: Floats) -> None:
        means = states[:, self.model.layout.n_weights : self.model.noise_start].mean(axis=0)
        scales = [
            _held(scale, mean - (means[scale.parent] if scale.parent >= 0 else 0))
            for scale, mean in zip(self.model.prior.scales, means, strict=True)
        ]
        self.first_prior, self._begun = replace(self.first_prior, scales=scales), []

    def _begin(
        self, n_states: int, seed: np.random.SeedSequence, stop: StopFlag, tunes: bool = False
    ) -> tuple[Population, Floats]:
        for_prior, for_moves = seed.spawn(2)
        rng = np.random.default_rng(for_prior)
        parts = (
            self.first_prior.draw(rng, n_states),
            self.model.family.parameters.draw(rng, n_states),
        )
        return self.begin_at(np.hstack(parts), for_moves, stop, tunes)

    def begin_at(
        self, states: Floats, seed: np.random.SeedSequence, stop: StopFlag, tunes: bool = False
    ) -> tuple[Population, Floats]:
        """A population of these states, and the array in which their moves keep the log steps."""
        model, rows = self.model, self.model.rows
        noise = cast(PlainNoise, model.family.core(model.training_network(), rows))
        target = CollapsedTarget(
            noise, model.prior.core(), Readout(noise, False), rows.X, rows.weights
        )
        target.tuning = tunes
        transition = Hamiltonian(target, 1, MOST_LEAPFROGS, *TRAJECTORY)
        path = self._widest_noise(), self.first_prior.core()
        population = Population(transition, states, RandomStream(seed), stop, *path)
        self._begun.append((population, target))
        return population, transition.log_steps


def _held(scale: Scale, log_median: float) -> Scale:
    return scale._replace(log_median=log_median, width=HELD_WIDTH) if scale.width else scale


@dataclass(frozen=True)
class LongRuns(Runs):
    """Each of one state. `fits` and `log_steps` are those at the posterior."""

    log_steps: Floats

    @property
    def spread(self) -> float:
        """The log weights' sd. A few totals can agree by chance, so their segments count too."""
        if not np.isfinite(self.rises).all():
            return math.inf
        segments = np.array_split(self.rises, N_SEGMENTS, axis=1)
        return max(
            super().spread, math.sqrt(sum(each.sum(axis=1).var(ddof=1) for each in segments))
        )

    @property
    def agree(self) -> bool:
        return self.spread <= WIDEST_LONG_SPREAD

    @property
    def stderr(self) -> float:
        """A long run's log weight is a sum of many terms, so about normal. The evidence is then
        their mean plus half their variance, and the error of both covers the high runs not seen."""
        if not self.agree:
            return self.spread
        n, variance = len(self.rises), self.spread**2
        return math.sqrt(variance / n + variance**2 / (2 * n - 2))

    def log_likelihood(self) -> tuple[float, float]:
        fits = self.fits[np.isfinite(self.fits) & np.isfinite(self.log_evidences)[:, None]]
        return float(fits.mean()), float(fits.std())

    def settled_fit(
        self, model: Model, state: Floats, seed: np.random.SeedSequence, progress: bool | str
    ) -> float:
        """The mean log-likelihood to which these runs' moves take a state, at the posterior.

        An ordinary chain of a wide layer can linger at a close fit that holds little probability.
        These moves mix far faster, so they leave such a place and do not come back.
        """
        n_between = math.ceil(SETTLING_SHARE * self.populations[0].steps_done / SETTLING_FITS)
        usual = sum(self.log_likelihood())  # one sd above the runs' own

        def settle(population: Population) -> float:
            fits = []
            for stage in [_stay(self.log_steps, n_between)] * SETTLING_FITS:
                population.temper(*stage)
                fits.append(population.log_likelihoods[0])
                if len(fits) >= N_FITS and (lately := np.mean(fits[-N_FITS:])) <= usual:
                    return float(lately)
            return float(np.mean(fits[SETTLING_FITS // 2 :]))

        return run_restarts(
            lambda own_seed, stop: CollapsedSampler(model).begin_at(state[None], own_seed, stop)[0],
            settle,
            seed.spawn(1),
            steps_each=SETTLING_FITS * n_between,
            label="Checking",
            n_jobs=1,
            progress=progress,
        )[0]


def _stay(log_steps: Floats, n_moves: int) -> tuple[Floats, Floats]:
    """A stage that stays at the posterior."""
    return np.ones(n_moves), np.tile(log_steps, (n_moves, 1))


def prepare(
    model: Model, seed: np.random.SeedSequence, work: float, progress: bool | str
) -> tuple[CollapsedSampler, Ladder]:
    """Chooses temperatures, makes one run to locate the posterior's scales, and chooses again."""
    smc = CollapsedSampler(model)
    ladder = run_pilot(smc, PILOT_SHARE * work / smc.move_cost, seed.spawn(1)[0])
    if not smc.model.prior.free_scales.any():
        return smc, ladder
    stages = ladder.rungs(max(4, round(LOCATING_SHARE * work / smc.move_cost)))
    locating = run_stages(smc, stages, 1, 1, seed, 1, progress)
    moves = PILOT_SHARE * work / smc.move_cost
    smc.centre_on(locating.states())
    return smc, run_pilot(smc, moves, seed.spawn(1)[0])


def climb(
    smc: CollapsedSampler,
    ladder: Ladder,
    n_rungs: int,
    seed: np.random.SeedSequence,
    n_jobs: int | None,
    progress: bool | str,
) -> LongRuns:
    log_steps = ladder.log_steps[-1]
    stay = _stay(log_steps, math.ceil(STAYING_SHARE * n_rungs / N_FITS))
    stages = ladder.rungs(n_rungs) + [stay] * N_FITS
    runs = run_stages(smc, stages, N_RUNS, 1, seed, n_jobs, progress)
    return LongRuns(runs.populations, runs.rises[:, :-N_FITS], runs.fits[:, -N_FITS:], log_steps)


def anneal(
    model: Model,
    seed: np.random.SeedSequence,
    tolerance: float,
    effort: float,
    n_jobs: int | None,
    progress: bool | str,
    persists: bool,
) -> LongRuns:
    """Ever longer rounds of runs, of which only the last counts."""
    work = effort * WORK * (PERSISTENT_WORK if persists else 1)
    smc, ladder = prepare(model, seed, work, progress)
    shares = ROUNDS + FURTHER_ROUNDS if persists else ROUNDS
    cost, needed = smc.move_cost, math.inf
    for number, share in enumerate(shares, 1):
        n_rungs = max(4, round(min(needed, share * work / N_RUNS / cost)))
        runs = climb(smc, ladder, n_rungs, seed, n_jobs, progress)
        cost, n_left = smc.move_cost, len(shares) - number
        if not n_left or (runs.agree and runs.stderr <= tolerance):
            break
        wanted = min(tolerance * math.sqrt(N_RUNS / 2), WANTED_SPREAD)
        if number >= len(ROUNDS):
            # The spread falls as the root of the rungs, and faster while they are far too few.
            least_spread = runs.spread * math.sqrt(n_rungs * N_RUNS * cost / shares[-1] / work)
            if runs.spread <= WIDEST_SPREAD or least_spread > 1.4**n_left * WIDEST_LONG_SPREAD:
                break
            wanted = WANTED_SPREAD
        needed = n_rungs * max(2, (runs.spread / wanted) ** 2)
        if runs.spread < CENTRED_SPREAD:
            smc.centre_on(runs.states())
        window = np.ones(math.ceil(SMOOTHED_SHARE * len(ladder.levels)))
        ladder = ladder.rebalanced(np.array([np.convolve(r, window, "same") for r in runs.rises]))
    return runs
