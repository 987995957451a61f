"""The volume that points dominate, for many fronts at once.

Along a ray from the reference point, a set dominates as far as its best point reaches. The volume
is the mean of that reach to the power of the dimension, over evenly spread rays (Zhang and Golovin
2020). So the cost grows with neither the front nor, much, the number of objectives. With one
objective there is one ray, and a gain in volume is a plain improvement.
"""

import math

import numpy as np
from scipy import special
from sklearn.utils import gen_batches

from bnnmc.data.checks import Floats
from bnnmc.data.parsing.values import Mask
from bnnmc.decisions.spans import even_points

RAYS = 2**14  # shared out among the fronts, so that their error averages out too
BLOCK = 2**16  # reaches that are held at once, which stay in the cache
FRONT_SIZE = 10  # the recipes that a person would choose among
LEAST_EXTENT = 0.05  # of an objective's sd, for objectives that agree


def undominated(gains: Floats) -> Mask:
    """Which (row, objective) points no other one beats. Of equal points, the first."""
    left, found = np.argsort(-gains.sum(axis=1), kind="stable"), np.zeros(len(gains), bool)
    while len(left):
        found[left[0]] = True
        left = left[(gains[left] > gains[left[0]]).any(axis=1)]
    return found


def reference_box(gains: Floats, least: Floats) -> tuple[Floats, Floats]:
    """A reference point for the front of these points, and its extent from there.

    `least` has any thresholds that the user has set, and otherwise -inf.
    """
    front = gains[undominated(gains)]
    floor = LEAST_EXTENT * np.where(np.ptp(gains, axis=0) > 0, gains.std(axis=0), 1)
    # One spacing of an even front beyond its worst values makes its ends count as its middle does
    # (Ishibuchi et al. 2018).
    n_gaps = max(h for h in range(1, FRONT_SIZE) if math.comb(h + len(least) - 1, h) <= FRONT_SIZE)
    margins = np.maximum(np.ptp(front, axis=0) / n_gaps, floor)
    origin = np.where(np.isfinite(least), least, front.min(axis=0) - margins)
    return origin, np.maximum(front.max(axis=0) - origin, floor)


class Fronts:
    """Volumes are in units of the `extents`. Points are (front, row, objective) arrays."""

    def __init__(
        self, n_fronts: int, origin: Floats, extents: Floats, rng: np.random.Generator
    ) -> None:
        self.origin, self.extents, self.power = origin, extents, len(origin)
        n_rays = 1 if self.power == 1 else 1 << (max(RAYS // n_fronts, 1).bit_length() - 1)
        unit = even_points(1 << (n_fronts * n_rays - 1).bit_length(), self.power, rng)
        normals = special.ndtri((1 + unit[: n_fronts * n_rays].clip(1e-6, 1 - 1e-6)) / 2)
        slowness = np.linalg.norm(normals, axis=1, keepdims=True) / normals
        # One objective keeps all its digits, since its best point may be known very closely.
        self.dtype = np.float64 if self.power == 1 else np.float32
        self.slowness = slowness.T.reshape(self.power, n_fronts, n_rays, 1).astype(self.dtype, "C")
        self.reached = np.zeros((n_fronts, n_rays, 1), self.dtype)
        self.orthant = math.pi ** (self.power / 2) / math.gamma(self.power / 2 + 1) / 2**self.power

    def rises(self, points: Floats) -> tuple[Floats, Floats]:
        """(front, row): the volume that each point would add, and its lead on the front."""
        volumes, leads = np.zeros((2, *points.shape[:2]))
        scaled = self._scaled(points)
        for some in gen_batches(
            len(points), max(BLOCK // (self.reached[0].size * len(leads.T)), 1)
        ):
            reaches, reached = self._reaches(scaled, some), self.reached[some]
            leads[some] = (reaches - reached).max(axis=1)
            fronts, rows = np.nonzero(leads[some] > 0)
            old = reached[fronts, :, 0].astype(float)
            new = np.maximum(reaches[fronts, :, rows], old)
            volumes[some][fronts, rows] = (new**self.power - old**self.power).mean(axis=1)
        return self.orthant * volumes, leads

    def add(self, points: Floats, counts: Mask) -> None:
        """Add each point to the fronts for which it `counts`."""
        scaled = self._scaled(points) * counts[:, None]
        for some in gen_batches(
            len(points), max(BLOCK // (self.reached[0].size * len(counts.T)), 1)
        ):
            furthest = self._reaches(scaled, some).max(axis=2, keepdims=True)
            self.reached[some] = np.maximum(self.reached[some], furthest)

    def _scaled(self, points: Floats) -> Floats:
        scaled = ((points - self.origin) / self.extents).clip(-1e20, 1e20)  # for float32
        return scaled.transpose(2, 0, 1)[:, :, None].astype(self.dtype, "C")

    def _reaches(self, scaled: Floats, some: slice) -> Floats:
        """(front, ray, row)."""
        found = scaled[0, some] * self.slowness[0, some]
        for k in range(1, self.power):
            np.minimum(found, scaled[k, some] * self.slowness[k, some], out=found)
        return found
