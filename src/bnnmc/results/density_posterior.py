"""Draws from a user's own density, with convergence diagnostics.

Unlike a network's weights, each coordinate is identified, so the usual strict checks apply.
"""

from functools import cached_property

import numpy as np

from bnnmc._core.samplers.chain import STATS
from bnnmc.data.checks import Floats
from bnnmc.inference.mcmc.run import Run
from bnnmc.results.diagnostics import FEWEST_DRAWS, Diagnostics, rhat_and_ess
from bnnmc.results.posterior import Posterior
from bnnmc.results.problems import sampler_problems

# The usual limit of 1.01 is for one quantity. At this ESS, the largest of many exceeds it by
# chance.
LARGEST_RHAT, LEAST_ESS = 1.025, 400
# Looser limits for the log-density, which mixes slowest and is seldom of interest itself.
LARGEST_DENSITY_RHAT, LEAST_DENSITY_ESS = 1.05, 200
TAILS = 0.05, 0.95
LEAST_BFMI = 0.3
# Limits on Hill's estimate of the Pareto shape, by the tail fraction that it uses. At shape 0.5 the
# variance is infinite. Chains under-explore a Cauchy's far tail, but its outer half gives 1.1,
# where an exponential's gives 0.7.
HEAVIEST_TAILS = {0.05: 0.45, 0.5: 0.85}
# Beyond this correlation, a step along the axes is under a fifth of the spread.
STRONG_CORRELATION = 0.98
MOST_CORRELATED = 1000  # with more coordinates, correlations are not checked


class DensityPosterior(Posterior):
    """`points` are the user's coordinates. The run holds a bounded coordinate's log or logit.

    `edges` are the (coordinate, value) pairs at which the draws end at an undeclared bound. `lost`
    are the indices of the starting points whose modes no chain stayed in.
    """

    def __init__(
        self, run: Run, points: Floats, edges: list[tuple[int, float]], lost: list[int]
    ) -> None:
        super().__init__(run)
        self._positions, self._states = self._states, points
        self._edges, self._lost = edges, lost

    @cached_property
    def diagnostics(self) -> Diagnostics:
        stats, log_density = self.stats, self.stats["log_likelihood"]
        energies = self._run.stats[..., len(STATS) :]  # recorded by HMC, but not by Metropolis
        undiverged = stats | {"divergences": np.zeros(1)}  # checked more strictly below
        problems = sampler_problems(undiverged, self._run.thin) + _divergences(stats["divergences"])
        if log_density.shape[1] >= FEWEST_DRAWS:
            with np.errstate(all="ignore"):  # a constant has no R-hat or ESS
                slow = _mixing(self._states, log_density)
                problems += slow + _heavy_tails(self._positions)
                problems += _energy(energies[..., 0]) if energies.size else []
                problems += _correlation(self._positions) if slow else []
        problems += [
            f"Start {k} lies by a mode that no chain stayed in, though it seems to hold a fair "
            "share of the probability: sample each mode within its own bounds, or reparameterise."
            for k in self._lost[:1]
        ]
        for i, value in self._edges[:1] if problems else []:
            problems.append(
                f"log_density is -inf or NaN just beyond x[{i}] = {value:.3g}. If that is a bound, "
                "give it in bounds=[(lower, upper), ...]."
            )
        return Diagnostics({"x": self._states, "log_likelihood": log_density}, stats, problems)


def _divergences(counts: Floats) -> list[str]:
    if not counts.any():
        return []
    return [
        f"{counts.sum()} of the trajectories diverged, so the chains may miss a narrow region such "
        "as the neck of a funnel. Reparameterise (write a hierarchical effect as its scale times a "
        "standard variable), or take smaller steps, by a higher target_accept."
    ]


def _mixing(points: Floats, log_density: Floats) -> list[str]:
    """Rank-normalised and folded R-hat, then bulk and tail ESS."""
    from arviz_stats.base import array_stats

    size = points.shape[2]
    names = [*(f"x[{i}]" for i in range(size)), "the log-density"]
    for i in np.flatnonzero((np.ptp(points, axis=1) == 0).any(axis=0)):
        return [f"A chain never moved along {names[i]}: check the start, and any step or proposal."]
    rhat, ess = rhat_and_ess(np.dstack([points, log_density]))
    tail = array_stats.ess(np.moveaxis(points, 2, 0), method="tail", prob=TAILS)
    ess[:size] = np.fmin(ess[:size], tail)
    apart = np.flatnonzero(rhat > np.append(np.full(size, LARGEST_RHAT), LARGEST_DENSITY_RHAT))
    if len(apart):
        i = apart[rhat[apart].argmax()]
        return [
            f"The chains disagree on {names[i]} (R-hat {rhat[i]:.2f}): raise n_warmup and n_draws, "
            "or look for several modes."
        ]
    needed = np.append(np.full(size, LEAST_ESS), LEAST_DENSITY_ESS)
    if np.any(ess < needed):
        i = np.nanargmin(ess / needed)
        return [
            f"The draws of {names[i]} are worth only {ess[i]:.0f} independent ones, in the bulk or "
            f"the tails, and {needed[i]} are needed: raise n_draws or thin."
        ]
    return []


def _heavy_tails(positions: Floats) -> list[str]:
    """Detect heavy tails by Hill's estimator. A few excursions would mislead a full Pareto fit."""
    centered = positions - np.median(positions, axis=1, keepdims=True)
    distances = np.sort(np.abs(centered).reshape(-1, positions.shape[2]), axis=0)
    if len(distances) < LEAST_ESS:
        return []
    for share, heaviest in HEAVIEST_TAILS.items():
        tail = distances[-round(share * len(distances)) :]
        shapes = np.nan_to_num(np.log(tail / tail[0]).mean(axis=0), posinf=0)
        if shapes.max() > heaviest:
            return [
                f"x[{shapes.argmax()}] has a heavy tail, which chains explore badly, and its mean "
                "and sd may not exist. Use its quantiles, or sample its arcsinh; if it is "
                "positive, give that in bounds."
            ]
    return []


def _energy(energies: Floats) -> list[str]:
    """Check E-BFMI: the energy's change between draws, relative to its marginal variance."""
    bfmi = np.mean(np.diff(energies) ** 2, axis=1) / energies.var(axis=1)
    if not bfmi.min() < LEAST_BFMI:
        return []
    return [
        f"Chain {bfmi.argmin()} moves slowly between high and low densities (E-BFMI "
        f"{bfmi.min():.2f}), as in a funnel or a heavy tail: reparameterise."
    ]


def _correlation(positions: Floats) -> list[str]:
    """Find strongly correlated coordinates. Within chains, since separate modes also correlate."""
    size = positions.shape[2]
    if not 1 < size <= MOST_CORRELATED:
        return []
    centered = positions - positions.mean(axis=1, keepdims=True)
    pairs = np.triu(np.nan_to_num(np.corrcoef(centered.reshape(-1, size).T)), 1)
    i, j = np.unravel_index(np.abs(pairs).argmax(), pairs.shape)
    if abs(pairs[i, j]) < STRONG_CORRELATION:
        return []
    return [
        f"x[{i}] and x[{j}] have a correlation of {pairs[i, j]:.6g}, which slows the chains: "
        "reparameterise, as by centring the inputs of a regression."
    ]
