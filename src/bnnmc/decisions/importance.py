"""Weighted points that reach far into the tails of some functions (importance sampling).

Points are drawn as normal scores. Half are plain, so no weight is over twice the usual one. The
rest are centred and spread as the points of a pilot sample that gave each function's least and
greatest values (the cross-entropy method), or further out again.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.decisions.distributions import EDGE
from bnnmc.decisions.spans import even_points

TAIL = 0.01  # the share of the pilot sample that stands for a tail
REACHES = 1.1, 1.7  # multiples of a tail's shift. They serve chances down to about 1e-7
CLEAR = 3  # a shift under this many standard errors would only add variance
MOST_FUNCTIONS = 16  # more would leave too few points for each


class Proposal(NamedTuple):
    """A mixture of normals, of which the first is the standard one."""

    centres: Floats  # (component, axis)
    sds: Floats

    @classmethod
    def towards_tails(cls, unit: Floats, values: Floats) -> "Proposal":
        """From plain (point, axis) points in the unit cube, and (function, point) values there."""
        n = max(round(TAIL * len(unit)), 2)
        order = np.argsort(values[:MOST_FUNCTIONS], axis=1, kind="stable")
        tails = _scores(unit[np.vstack([order[:, :n], order[:, -n:]])])
        shifts, excess = tails.mean(axis=1), tails.std(axis=1) - 1
        shifts *= np.abs(shifts) > CLEAR * (1 + excess) / n**0.5
        excess *= excess > CLEAR / (2 * n) ** 0.5  # as when a function grows both ways
        centres, widenings = (
            np.vstack([np.zeros(unit.shape[1]), *(reach * each for reach in REACHES)])
            for each in (shifts, excess)
        )
        return cls(centres, 1 + widenings)

    def points(self, n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """(point, axis) in the unit cube, and weights that sum to 1. `n` is a power of 2."""
        shifted = 1 + np.arange(n // 2) * (len(self.centres) - 1) // (n // 2)
        which = np.concatenate([np.zeros(n // 2, int), shifted])
        scores = _scores(even_points(n, self.centres.shape[1], rng))
        scores = self.centres[which] + self.sds[which] * scores
        # The log density of each component over that of the first, at each point.
        precisions = self.sds**-2
        ratios = scores**2 @ (1 - precisions).T / 2 + scores @ (self.centres * precisions).T
        ratios -= (self.centres**2 * precisions / 2 + np.log(self.sds)).sum(axis=1)
        counts = np.bincount(which, minlength=len(self.centres))
        return special.ndtr(scores), special.softmax(-special.logsumexp(ratios, 1, counts))


def _scores(unit: Floats) -> Floats:
    return special.ndtri(np.clip(unit, EDGE, 1 - EDGE))
