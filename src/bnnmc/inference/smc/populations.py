"""Tempered populations of one network: their moves, and their ladder of inverse temperatures.

A level is an inverse temperature, from 0 at the prior to 1 at the posterior. A rung is one move at
one level, and a stage is the rungs between two of the levels that a pilot run chose.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.samplers.population import Population
from bnnmc.data.checks import Floats
from bnnmc.families.distributions.location_scale import LocationScale
from bnnmc.families.latent_rows import are_points
from bnnmc.families.regression import Regression
from bnnmc.inference.samplers.hmc import Trajectories
from bnnmc.inference.samplers.metropolis import Walk
from bnnmc.inference.samplers.sampler import Moves
from bnnmc.model.model import Model

# Up to this many weights into one hidden layer, a random walk with the output weights integrated
# out gives the smaller error for its time.
MOST_WALKED_WEIGHTS = 40
PROPOSALS_FOR_EACH_UNIT, UNIT_JITTER = 3, 1.5
FEWEST_LEAPFROGS, MOST_LEAPFROGS, N_EXTRAS = 4, 32, 5  # the last: stretches, and changes of sign
JUMP_STEPS, MOST_JUMPING_UNITS = 416, 100
# A trajectory's length in radians of the prior: the least at this cost of a pass, more if cheaper.
LENGTHS, DEAR_PASS = (0.4, 0.9), 8e5
# A pilot run raises the level until reweighting keeps only this share of the effective sample size.
KEPT_SHARE = 0.8
LOWEST_LOG_LEVEL = -80.0
PILOT_MOVES, PILOT_GAIN = 2, 0.1
# A few runs estimate a stage's variance poorly, so its length stays within these times the median.
SHORTEST_STAGE, LONGEST_STAGE = 0.5, 6.0


def integrated_if_possible(model: Model) -> Model:
    if model.is_least_squares:
        raise ValueError(
            "least-squares output weights have no prior, and so no evidence or exact posterior: "
            "use Metropolis(output_weights='integrated')"
        )
    return model.with_output_weights("integrated", "sampled")


@dataclass(frozen=True)
class Ladder:
    """For each stage: its last level, its log step sizes, and its relative number of rungs."""

    levels: Floats
    log_steps: Floats
    lengths: Floats

    def rungs(self, n_rungs: int) -> list[tuple[Floats, Floats]]:
        """Each stage's levels and rows of log steps."""
        ends = np.cumsum(self.lengths)
        places = np.linspace(0, ends[-1], n_rungs + 1)[1:]
        levels = np.exp(np.interp(places, ends, np.log(self.levels)))
        levels *= np.minimum(places / ends[0], 1) ** 2
        steps = np.column_stack([np.interp(places, ends, column) for column in self.log_steps.T])
        cuts = np.searchsorted(places, ends[:-1], "right")
        return list(zip(np.split(levels, cuts), np.split(steps, cuts), strict=True))

    def rebalanced(self, rises: Floats) -> "Ladder":
        """With more rungs where the (run, stage) increments of log evidence vary most between runs.

        A stage's variance falls as one over its length, so these lengths minimise the total.
        """
        if not np.isfinite(rises).all():
            return self
        costs = np.pad(rises.var(axis=0) * self.lengths, 1, "edge")
        lengths = np.sqrt(np.convolve(costs, [1, 2, 1], "valid"))
        if not (median := np.median(lengths)):
            return self
        return replace(self, lengths=np.clip(lengths / median, SHORTEST_STAGE, LONGEST_STAGE))


def _walk(model: Model) -> Moves:
    by_unit, n_stretches = len(model.layout.hidden) == 1, min(1, int(model.prior.free_scales.sum()))
    jitter = UNIT_JITTER * by_unit
    return Walk(
        n_steps=PROPOSALS_FOR_EACH_UNIT, by_unit=by_unit, jitter=jitter, n_stretches=n_stretches
    )


def _trajectories(model: Model) -> Moves:
    """Their momentum does not persist, since one transition moves all the states in turn."""
    length = np.clip(LENGTHS[0] * (DEAR_PASS / model.pass_cost) ** 0.3, *LENGTHS)
    may_jump = model.output_weights == "conditional" and len(model.layout.hidden) == 1
    return Trajectories(
        fewest_steps=FEWEST_LEAPFROGS,
        most_steps=MOST_LEAPFROGS,
        length=float(length),
        n_stretches=min(N_EXTRAS, int(model.prior.free_scales.sum())),
        n_flips=0 if model.prior_settings._is_gaussian else N_EXTRAS,
        jump_steps=JUMP_STEPS * (may_jump and model.layout.hidden[0] <= MOST_JUMPING_UNITS),
    )


class SMCSampler:
    """Makes populations for a model. Their moves suit its size, whatever sampler fits it."""

    def __init__(self, model: Model) -> None:
        model = integrated_if_possible(model)
        shape = model.layout
        is_small = len(shape.hidden) == 1 and shape.layer_indices()[0].size <= MOST_WALKED_WEIGHTS
        walks = model.hides_output_weights and (is_small or not model.prior_settings._is_gaussian)
        self.model = model if walks else model.with_output_weights("conditional", "joint")
        self._moves = _walk(self.model) if walks else _trajectories(self.model)

    @property
    def move_cost(self) -> float:
        """Of moving one state, in the units of `pass_cost`, with the overhead of small networks."""
        shape, one_pass = self.model.layout, self.model.pass_cost
        n_features, n_targets = shape.hidden[-1] + 1, shape.widths[-1]
        gram = 2 * len(self.model.rows) * n_features**2 + 4 * n_targets * n_features**3
        upkeep = 3e4 * len(self.model.prior.scales) + 2e4 * self.model.family.parameters.free.sum()
        if not self.model.family.is_conjugate(self.model.rows):
            one_pass += 400 * len(self.model.rows) * n_targets
            gram = one_pass * 3 * self.model.family.parameters.free.sum()
        if not self.model.hides_output_weights:
            return float(upkeep + gram + MOST_LEAPFROGS * (2 * one_pass + 3e3))
        n_factorings = 8 + n_features / 2
        return float(upkeep + n_factorings * gram + 16 * one_pass + 5e4 * n_features)

    def population(self, n_states: int, seed: np.random.SeedSequence, stop: StopFlag) -> Population:
        return self._begin(n_states, seed, stop)[0]

    def pilot(
        self, n_states: int, most_rungs: int, seed: np.random.SeedSequence, stop: StopFlag
    ) -> Ladder:
        """One run from prior to posterior, which chooses each level and tunes its step sizes."""
        population, log_steps = self._begin(n_states, seed, stop, tunes=True)
        levels: list[float] = []
        steps = []
        while population.level < 1 and not stop.is_set():
            if population.log_evidence == -np.inf:
                raise ValueError("no draw from the prior gives the data a likelihood above zero")
            log_level = self._next_log_level(population)
            if levels:  # at least an even share of what is left, which bounds the time
                log_level = max(
                    log_level, math.log(levels[-1]) * (1 - 1 / (most_rungs - len(levels)))
                )
            levels.append(math.exp(log_level))
            for _ in range(PILOT_MOVES):
                population.temper(np.array(levels[-1:]), log_steps.copy(), PILOT_GAIN)
            steps.append(log_steps.copy())
        return Ladder(np.array(levels), np.array(steps), np.ones(len(levels)))

    def _begin(
        self, n_states: int, seed: np.random.SeedSequence, stop: StopFlag, tunes: bool = False
    ) -> tuple[Population, Floats]:
        """Draws from the prior, and the array in which their moves keep the log steps."""
        for_prior, for_moves = seed.spawn(2)
        transition = self._moves.transition(self.model, self.model.target())
        states = self.model.draw_prior(np.random.default_rng(for_prior), n_states)
        random = RandomStream(for_moves)
        population = Population(transition, states, random, stop, self._widest_noise())
        return population, transition.log_steps

    def _widest_noise(self) -> float:
        """The noise floor at which tempering starts: the targets' size, or 0 if it cannot apply."""
        family = self.model.family
        if not (isinstance(family, Regression) and isinstance(family.distribution, LocationScale)):
            return 0
        is_even = are_points(self.model.rows) and not family.distribution.is_heteroscedastic
        if not (is_even and family.parameters.free.any()):
            return 0
        return math.sqrt(np.nanmean(self.model.rows.y**2, axis=0).max())

    @staticmethod
    def _next_log_level(population: Population) -> float:
        """By bisection on the conditional effective size of Zhou, Johansen and Aston (2016)."""
        shares, now = population.weights / len(population.weights), population.level
        before = population.tempered_log_likelihoods(now)
        alive = (shares > 0) & np.isfinite(before)

        def is_gentle(log_level: float) -> bool:
            after = population.tempered_log_likelihoods(math.exp(log_level))
            usable = alive & np.isfinite(after)
            if not usable.any():
                return False
            rises, kept = after[usable] - before[usable], shares[usable] / shares[usable].sum()
            ratios = np.exp(rises - rises.max())
            return bool((kept * ratios).sum() ** 2 > KEPT_SHARE * (kept * ratios**2).sum())

        if is_gentle(0):
            return 0
        low = math.log(now) if now else LOWEST_LOG_LEVEL
        high = 0.0
        for _ in range(10):
            middle = (low + high) / 2
            low, high = (middle, high) if is_gentle(middle) else (low, middle)
        return (low + high) / 2
