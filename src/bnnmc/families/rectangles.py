"""The probability that several correlated values all lie within their bounds.

Genz (1992) separates the variables: given the earlier ones, each has a normal distribution whose
mass between its bounds is known. Their product is averaged over a fixed set of Sobol points, which
are divided among a mixture's components, so the result is repeatable and smooth in the bounds.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import special
from scipy.stats import qmc
from sklearn.utils import gen_batches

from bnnmc.data.checks import Floats
from bnnmc.families.standard import elliptical, mirrored

# For a whole mixture, at each row. They leave an error of under 0.001.
N_POINTS = 4096
BATCH_VALUES = 2**18
# Keeps the correlations of collinear outputs factorable.
JITTER = 1e-12
# Beyond this many sds, a normal has no mass that float64 can hold.
FURTHEST_SDS = 38


def rectangle_probability(
    lower: Floats, upper: Floats, covariances: Floats, mixing: Floats, df: float = 0
) -> Floats:
    """(row,), under a mixture of multivariate normals, or of Student's t if `df` is not 0.

    The bounds are (component, value, row), measured from each component's centre, and infinite
    where there is none. `covariances` (for t, scales) are (component, value, value, row or 1).
    """
    bounded = np.flatnonzero(((lower > -np.inf) | (upper < np.inf)).any(axis=(0, 2)))
    covariances = covariances[:, bounded][:, :, bounded]
    sds = np.sqrt(np.einsum("ciir->cir", covariances))
    lower, upper = lower[:, bounded] / sds, upper[:, bounded] / sds
    if len(bounded) < 2:
        return np.einsum("c,cr->r", mixing, elliptical(df).mass(lower, upper).prod(axis=1))
    correlations = (covariances / sds[:, None] / sds[:, :, None]).transpose(0, 3, 1, 2)
    roots = np.linalg.cholesky(correlations + JITTER * np.eye(len(bounded)))
    roots = np.broadcast_to(roots, (len(mixing), lower.shape[2], *roots.shape[2:]))
    owners, weights = _allot_points(mixing)
    points, radii = _points(len(owners), len(bounded) - 1, df)
    found = np.empty(lower.shape[2])
    for rows in gen_batches(len(found), max(1, BATCH_VALUES // points.size)):
        start, end = (each[owners, :, rows] * radii[:, None, None] for each in (lower, upper))
        masses = _separated(start, end, roots[:, rows], owners, points)
        found[rows] = np.einsum("p,pr->r", weights, masses)
    return found


def _allot_points(mixing: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Each point's component and weight. A run of 2^m points is even if it starts at a multiple."""
    order = np.argsort(-mixing, kind="stable")
    counts = 2 ** np.ceil(np.log2(np.maximum(1, N_POINTS * mixing[order]))).astype(np.intp)
    return np.repeat(order, counts), np.repeat(mixing[order] / counts, counts)


@lru_cache(maxsize=4)
def _points(n: int, size: int, df: float) -> tuple[Floats, Floats]:
    """(point, size) in the unit cube, and for Student's t each point's factor on the bounds."""
    power = (n - 1).bit_length()
    points = qmc.Sobol(size + bool(df), scramble=False).random_base2(power)[:n] + 0.5 / 2**power
    return points[:, :size], np.sqrt(special.chdtri(df, points[:, -1]) / df) if df else np.ones(n)


def _separated(
    lower: Floats, upper: Floats, roots: Floats, owners: NDArray[np.intp], points: Floats
) -> Floats:
    """(point, row): the product of the conditional masses, along the path that each point picks."""
    normals = np.zeros((len(points), lower.shape[2], lower.shape[1]))
    product = np.ones(normals.shape[:2])
    for k in range(lower.shape[1]):
        root = roots[owners, :, k]
        centre = np.einsum("prj,prj->pr", root, normals)
        start, end = ((each[:, k] - centre) / root[..., k] for each in (lower, upper))
        before, through = map(special.ndtr, mirrored(start, end))
        product *= through - before
        if k < points.shape[1]:
            is_mirrored = start > -end
            level = np.where(is_mirrored, 1 - points[:, [k]], points[:, [k]])
            normal = special.ndtri(before + level * (through - before))
            normals[..., k] = np.where(is_mirrored, -normal, normal).clip(
                -FURTHEST_SDS, FURTHEST_SDS
            )
    return product
