"""An allowance for the functions that a finite set of draws has missed.

With little noise the draws are spikes, and say nothing of the gaps between them or of what lies
beyond. So where they differ by more than the noise, a share of the prediction goes to one
heavy-tailed distribution with their mean and variance.
"""

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.families.link import Link
from bnnmc.families.parts import Parts

# The share with no noise at all. It falls to nothing where the noise equals the draws' spread.
LARGEST_SHARE = 0.2
# Tripling the sd divides the weight by 20, as in Student's t with 2.7 degrees of freedom.
_WIDE_SDS, _WIDE_WEIGHTS = 3.0 ** np.arange(1, 6), 0.4 / 20.0 ** np.arange(1, 6)
_CENTRAL_VARIANCE = (1 - _WIDE_WEIGHTS @ _WIDE_SDS**2) / (1 - _WIDE_WEIGHTS.sum())
SDS = np.array([_CENTRAL_VARIANCE**0.5, *_WIDE_SDS])[None, :, None]
WEIGHTS = np.array([1 - _WIDE_WEIGHTS.sum(), *_WIDE_WEIGHTS])[None, :, None]
# The search for the centre that keeps the mean: how many sds it looks each way, and its halvings.
REACH, HALVINGS = 8, 45


def tail_share(parts: Parts, shares: Floats) -> Floats:
    """For each row."""
    _, between, within = _latent_moments(parts, shares)
    return LARGEST_SHARE * np.maximum(0, (between - within) / (between + within))


def tail_parts(parts: Parts, shares: Floats, link: Link, unit: float) -> Parts:
    """As a single draw, centred so that the target's mean stays that of the draws."""
    centre, between, within = _latent_moments(parts, shares)
    sd = np.sqrt(between + within)
    if not link.is_linear:
        wanted = np.einsum("d,dr->r", shares, parts.moments(link, unit, spread=False)[0])
        for halving in range(1, HALVINGS):
            found = Parts(centre[None, None], sd * SDS, WEIGHTS).moments(link, unit, False)[0][0]
            centre = centre + np.sign(wanted - found) * REACH * sd / 2**halving
    return Parts(centre[None, None], sd * SDS, WEIGHTS)


def _latent_moments(parts: Parts, shares: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's mean, and its variance between the draws and within them."""
    means, variances = parts.moments(None)
    mean = np.einsum("d,dr->r", shares, means)
    between, within = (np.einsum("d,dr->r", shares, v) for v in ((means - mean) ** 2, variances))
    return mean, between, within
