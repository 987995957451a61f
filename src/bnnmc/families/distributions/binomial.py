"""Beta-binomial successes, whose chances have the network's outputs as their logits.

The latent value is the count itself. Each row's trials follow the outputs, once for each target.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bnnmc._core.likelihoods import binomial
from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Kind
from bnnmc.families.components import Components
from bnnmc.families.distributions.counts import CountComponents, CountMixture, NegativeBinomial
from bnnmc.families.latent_rows import latent_ends
from bnnmc.families.quantiles import ScaleMixture

LARGEST_LOGIT = 30
# Beyond this, a concentration is the binomial's to every digit that is shown.
LARGEST_CONCENTRATION = 1e12
# Up to this many trials, a distribution function is a sum of probabilities. Beyond, it is that of
# a binomial averaged over the beta at this many nodes, or else that of a beta of the same spread.
MOST_SUMMED, N_NODES = 200, 12


@dataclass(frozen=True)
class BetaBinomial(NegativeBinomial):
    """Each target has one parameter, log s. The rows' chances have the concentration 1 / s^2."""

    kind = "beta_binomial"

    def __str__(self) -> str:
        return "beta-binomial noise"

    def refusal(self, kind: Kind) -> str | None:
        return None if kind is Kind.TRIALS else "cannot be used with successes out of trials="

    def core(self, network: Network, latent: Dataset) -> Likelihood:
        # An impossible value gets some count here, and its log probability from the Jacobian.
        trials = latent.fields["trials"]
        values = np.floor(np.clip(latent_ends(latent)[1], 0, trials))
        return binomial.BetaBinomial(
            network, values, trials[:, 0], latent.weights, self.prior_scale
        )

    def components(self, outputs: Floats, parameters: Floats, target: int) -> Components:
        logits = np.clip(outputs[:, target, None], -LARGEST_LOGIT, LARGEST_LOGIT)
        trials, chances = outputs[:, self.n_targets + target, None], special.expit(logits)
        sizes = np.minimum(np.exp(-2 * parameters[:, target, None, None]), LARGEST_CONCENTRATION)
        variances = trials * chances * special.expit(-logits) * (sizes + trials) / (sizes + 1)
        found = SuccessComponents(trials * chances, np.sqrt(variances))
        found.trials, found.shapes = trials[0, 0], sizes * special.expit([logits, -logits])
        return found


class SuccessComponents(CountComponents):
    """One beta-binomial for each draw and row."""

    trials: Floats  # (row,)
    shapes: Floats  # (2, draw, 1, row): those of the beta

    def mixture(self, of_draws: Floats) -> ScaleMixture:
        means, sds, shapes = self.means[:, 0].T, self.scales[:, 0].T, self.shapes[:, :, 0].mT
        return SuccessMixture(means, sds, of_draws, trials=self.trials, shapes=shapes)

    def masses(self, start: Floats, end: Floats) -> Floats:
        below, up_to = (_cdf(each, self.trials, self.shapes[:, :, 0].mT) for each in (start, end))
        return np.maximum(up_to - below, 0).T

    def sample(self, standard_draws: Floats, rng: np.random.Generator) -> Floats:
        chances = rng.beta(*self.shapes[:, :, 0])
        return np.asarray(rng.binomial(self.trials.astype(np.int64), chances), np.float64)


@dataclass(frozen=True, kw_only=True)
class SuccessMixture(CountMixture):
    trials: Floats
    shapes: Floats  # (2, row, draw)

    def _cdfs(self, y: Floats, rows: NDArray[np.intp]) -> Floats:
        return _cdf(y, self.trials[rows], self.shapes[:, rows])

    def quantiles(self, levels: Floats) -> Floats:
        return np.minimum(super().quantiles(levels), self.trials)


def _cdf(y: Floats, trials: Floats, shapes: Floats) -> Floats:
    """(row, draw), from (2, row, draw) shapes."""
    counts = np.floor(np.clip(y, -1, trials))
    found = np.broadcast_to((counts >= trials)[:, None], shapes.shape[1:]).astype(float)
    is_inside = (counts >= 0) & (counts < trials)
    for method, is_own in (_summed, trials <= MOST_SUMMED), (_integrated, trials > MOST_SUMMED):
        if len(rows := np.flatnonzero(is_inside & is_own)):
            found[rows] = method(counts[rows, None], trials[rows, None], *shapes[:, rows])
    return np.clip(found, 0, 1)


def _summed(counts: Floats, trials: Floats, a: Floats, b: Floats) -> Floats:
    """From the end that is nearer the mean, where no probability underflows."""
    is_upper = a > b
    counts = np.where(is_upper, trials - counts - 1, counts)
    a, b = np.minimum(a, b), np.maximum(a, b)
    term, total = np.ones(a.shape), np.ones(a.shape)
    first = np.ones(a.shape)
    for k in range(int(trials.max())):
        first *= np.where(k < trials, (b + k) / (a + b + k), 1)
        if k < counts.max():
            term *= (k < counts) * (trials - k) * (a + k) / (k + 1)
            term /= b + np.maximum(trials - k - 1, 0)
            total += term
    return np.where(is_upper, 1 - first * total, first * total)


def _integrated(counts: Floats, trials: Floats, a: Floats, b: Floats) -> Floats:
    """At most k successes is a chance under the (k + 1)th least of as many uniform values.

    Both are beta, so the distribution function of the wider is averaged over the narrower.
    """
    own = np.broadcast_arrays(counts + 1, trials - counts, a)[:2]
    is_wider = np.minimum(a, b) < np.minimum(*own)
    narrow, wide = np.where(is_wider, own, [a, b]), np.where(is_wider, [a, b], own)
    nodes, weights = special.roots_hermitenorm(N_NODES)
    total = sum(
        weight * special.betainc(*wide, special.betaincinv(*narrow, level))
        for level, weight in zip(special.ndtr(nodes), weights / weights.sum(), strict=True)
    )
    return np.where(is_wider, total, 1 - total)
