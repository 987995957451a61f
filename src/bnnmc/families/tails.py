"""An allowance for the functions that a finite set of draws has missed.

With little noise the draws are spikes, and say nothing of the gaps between them or of what lies
beyond. So where they differ by more than the noise, a share of the prediction goes to one
heavy-tailed distribution with their mean and variance.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.families.link import Link
from bnnmc.families.mixtures import spread
from bnnmc.families.parts import Parts

# The share with no noise at all. It falls to nothing where the noise equals the draws' spread.
LARGEST_SHARE = 0.2
# The least share where the noise changes with the inputs: every draw may take a row for precise.
LEAST_SHARE = 0.005
# Tripling the sd divides the weight by 20, as in Student's t with 2.7 degrees of freedom.
_WIDE_SDS, _WIDE_WEIGHTS = 3.0 ** np.arange(1, 6), 0.4 / 20.0 ** np.arange(1, 6)
_CENTRAL_VARIANCE = (1 - _WIDE_WEIGHTS @ _WIDE_SDS**2) / (1 - _WIDE_WEIGHTS.sum())
SDS = np.array([_CENTRAL_VARIANCE**0.5, *_WIDE_SDS])[None, :, None]
WEIGHTS = np.array([1 - _WIDE_WEIGHTS.sum(), *_WIDE_WEIGHTS])[None, :, None]
# The search for the centre that keeps the mean: how many sds it looks each way.
REACH = 8


class Scatter(NamedTuple):
    """Each row's latent mean, and its variance between the draws and within them."""

    mean: Floats
    between: Floats
    within: Floats

    @classmethod
    def of(cls, parts: Parts, shares: Floats) -> "Scatter":
        means, variances = parts.moments(None)
        return cls(*spread(means, shares), np.einsum("d,dr->r", shares, variances))

    @property
    def tail_share(self) -> Floats:
        excess = (self.between - self.within) / (self.between + self.within)
        return LARGEST_SHARE * np.maximum(0, excess)


def tail_parts(
    parts: Parts, shares: Floats, scatter: Scatter, link: Link, unit: float, rows: NDArray[np.intp]
) -> Parts:
    """As a single draw, centred at these `rows` so that the target's mean stays the draws'."""
    centre, sd = scatter.mean.copy(), np.sqrt(scatter.between + scatter.within)
    if not link.is_linear:
        wanted = np.einsum("d,dr->r", shares, parts.at(rows).moments(link, unit, spread=False)[0])
        near, sds = centre[rows], sd[rows, None] * SDS.ravel()
        centre[rows] = link.centres(wanted, near, REACH * sd[rows], sds, WEIGHTS.ravel(), unit)
    return Parts(centre[None, None].repeat(SDS.size, axis=1), sd * SDS, WEIGHTS)
