"""An allowance for the functions that a finite set of draws has missed.

With little noise the draws are spikes, and say nothing of the gaps between them or of what lies
beyond. So where they differ by more than the noise, some of the probability goes to one
heavy-tailed distribution with their mean and variance.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.families.components import Components
from bnnmc.families.quantiles import spread
from bnnmc.families.transformation import Transformation

# Tripling the sd divides the weight by 20, as in Student's t with 2.7 degrees of freedom.
WIDE_SDS, WIDE_WEIGHTS = 3.0 ** np.arange(1, 6), 0.4 / 20.0 ** np.arange(1, 6)
WEIGHTS = np.array([1 - WIDE_WEIGHTS.sum(), *WIDE_WEIGHTS])
# The search for the centre that keeps the mean: how many sds it looks each way.
REACH = 8


class Tails(NamedTuple):
    """The range of the heavy-tailed distribution's weight, and the limit of its sds."""

    least: float
    largest: float  # with no noise at all. It falls to 0 where the noise equals the draws' spread
    # On the latent scale. A curve would turn a far wider component into most of the variance.
    widest: float

    def sds(self, sd: Floats) -> Floats:
        """(row, component), of a mixture with the `WEIGHTS` and this (row,) sd."""
        wide = np.minimum(
            np.outer(sd, WIDE_SDS), np.maximum(self.widest, WIDE_SDS[0] * sd)[:, None]
        )
        central = (sd**2 - np.einsum("rc,c->r", wide**2, WIDE_WEIGHTS)) / WEIGHTS[0]
        return np.column_stack([np.sqrt(central), wide])


class Scatter(NamedTuple):
    """Each row's latent mean, and its variance between the draws and within them."""

    mean: Floats
    between: Floats
    within: Floats

    @classmethod
    def of(cls, components: Components, weights: Floats) -> "Scatter":
        means, variances = components.latent_moments()
        return cls(*spread(means, weights), np.einsum("d,dr->r", weights, variances))

    def tail_weight(self, tails: Tails) -> Floats:
        excess = (self.between - self.within) / (self.between + self.within)
        return np.maximum(tails.least, tails.largest * excess)


def tail_components(
    components: Components,
    weights: Floats,
    scatter: Scatter,
    tails: Tails,
    transformation: Transformation,
    unit: float,
    rows: NDArray[np.intp],
) -> Components:
    """As a single draw, centred at these `rows` so that the target's mean stays the draws'."""
    centre, sd = scatter.mean.copy(), np.sqrt(scatter.between + scatter.within)
    sds = tails.sds(sd)
    if not transformation.is_linear:
        means = components.at(rows).moments(transformation, unit, with_variances=False)[0]
        search = centre[rows], REACH * sd[rows], sds[rows], WEIGHTS
        centre[rows] = transformation.centres(np.einsum("d,dr->r", weights, means), *search, unit)
    centres = centre[None, None].repeat(len(WEIGHTS), axis=1)
    return Components(centres, np.ascontiguousarray(sds.T)[None], WEIGHTS[None, :, None])
