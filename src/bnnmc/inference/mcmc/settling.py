"""A warm-up that the chains share, and that ends once the fit has stopped drifting.

Every chain makes the opening iterations, and more while the fit drifts. One that then trails is
restarted from a sound one, and all make the closing iterations, in which the copies part. The
others stay independent, since pooling their modes gains as much as a longer warm-up would.
Iterations that are not needed are skipped.

Each decision follows from the run's trace alone, so a stopped run resumes exactly.
"""

import math
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_count, check_positive
from bnnmc.inference.mcmc.run import Run

# Drift is judged on this share of the iterations so far, and again after this many times as many.
JUDGED_SHARE, GROWTH = 0.6, 1.5
# The standard error of a drift is about one chain's sd over the root of the number of chains, since
# each half of the judged iterations holds only two or three effective draws.
STANDARD_ERRORS = 1.5
LAG_SDS = 4


def drift(series: Floats) -> tuple[float, float]:
    """The mean change from one half of (chain, iteration) to the other, and what chance allows."""
    half = series.shape[1] // 2
    early, late = series[:, :half], series[:, -half:]
    sd = math.sqrt((early.var(axis=1) + late.var(axis=1)).mean() / 2)
    changes = late.mean(axis=1) - early.mean(axis=1)
    # Chains that wander slowly have a small sd, but do not all go one way.
    return changes.mean(), max(STANDARD_ERRORS * sd / math.sqrt(len(series)), changes.std())


def judged(history: Floats) -> Floats:
    """The later part of (chain, iteration, ...)."""
    return history[:, -math.ceil(JUDGED_SHARE * history.shape[1]) :]


@dataclass(frozen=True)
class Settling:
    opening: int
    closing: int
    # A smaller change is no drift: in the log-likelihood, and in the log of the inputs' scale.
    least_rise: float
    least_growth: float
    largest_lag: float  # of a chain's log-likelihood behind the best

    def __post_init__(self) -> None:
        check_count("the opening", self.opening, 4)
        check_count("the closing", self.closing, 0)
        for name in ("least_rise", "least_growth", "largest_lag"):
            check_positive(name, getattr(self, name))

    @np.errstate(invalid="ignore")  # a chain may be at a log-likelihood of minus infinity
    def next_goal(self, run: Run) -> int | None:
        """How far the chains are to go before the next decision; None once there are no more."""
        done, last = min(chain.done for chain in run.chains), run.n_warmup - self.closing
        if done >= last or run.trace is None:
            return None
        # They stop short of the closing, so that a restart still to come can be told.
        goal, limit, was_drifting = self.opening, last - 1, False
        while done >= goal:
            recent, is_first = judged(run.trace[:, :goal]), goal == self.opening
            trails = self._trails(recent)
            is_drifting = self._drifts(recent[~trails])
            if goal == limit or not (is_drifting or was_drifting or (is_first and trails.any())):
                _restart(run, run.trace, trails, last if trails.any() else run.n_warmup)
                return None
            # Chance can hide a slow drift from one check, so a confirmed one must fail two.
            goal, was_drifting = min(round(GROWTH * goal), limit), is_drifting and not is_first
        return goal

    def _drifts(self, recent: Floats) -> bool:
        drifts = (drift(series) for series in np.moveaxis(recent, 2, 0))
        limits = self.least_rise, self.least_growth
        return any(
            abs(change) > max(limit, chance)
            for (change, chance), limit in zip(drifts, limits, strict=True)
        )

    def _trails(self, recent: Floats) -> NDArray[np.bool_]:
        latest = recent[:, recent.shape[1] // 2 :, 0]
        fits = np.nan_to_num(latest.mean(axis=1), nan=-1e300, neginf=-1e300)
        return fits.max() - fits > max(self.largest_lag, LAG_SDS * np.median(latest.std(axis=1)))


def _restart(run: Run, trace: Floats, trails: NDArray[np.bool_], done: int) -> None:
    """Each chain that trails becomes a sound one's copy, but for its random stream and momentum."""
    chains, trace = [chain._replace(done=done) for chain in run.chains], trace.copy()
    for k, sound in zip(np.flatnonzero(trails), cycle(np.flatnonzero(~trails))):
        at_rest = np.zeros_like(chains[k].momentum)
        chains[k] = chains[sound]._replace(stream=chains[k].stream, momentum=at_rest)
        trace[k] = trace[sound]
    run.chains, run.trace = chains, trace
