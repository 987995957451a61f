"""Coarse-to-fine integration of a density over the unit cube, on cells of one size at a time."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats

Keys = NDArray[np.int64]

FIRST_CELLS, MOST_FIRST_DIVISIONS = 70_000, 32
# Cells this far below the best in log density are dropped, unless they are among the best peaks:
# a coarse cell's centre can miss a narrow branch by any amount.
DEPTH, KEPT_PEAKS = 10.0, 64
MOST_KEYS = 2**61


class Lattice:
    """The promising cells of a regular grid, by their sorted flat indices."""

    def __init__(self, log_density: Callable[[Floats], Floats], n_axes: int, limit: int) -> None:
        self._log_density, self._limit = log_density, limit
        divisions = min(min(FIRST_CELLS, limit / 2) ** (1 / n_axes), MOST_FIRST_DIVISIONS)
        self.shape = (2 * max(1, int(divisions / 2)),) * n_axes
        self.n_evaluations = 0
        self.keys: Keys = np.arange(math.prod(self.shape))
        self.logs = self._evaluate(self.keys)
        self.is_whole = True  # every promising cell has all its neighbours

    def refine(self, tolerances: Floats) -> None:
        """Halve the roughest axis, until each is within its tolerance or the limit is near."""
        while self.is_whole:
            excess = self.roughness() / tolerances
            promising = self._promising()
            has_room = 4 * promising.sum() < self._limit and math.prod(self.shape) < MOST_KEYS
            if excess.max() <= 1 or not has_room:
                return
            self._halve(int(excess.argmax()), self.keys[promising])
            self._spread()

    def centres(self, keys: Keys) -> Floats:
        return (np.column_stack(np.unravel_index(keys, self.shape)) + 0.5) / self.shape

    @property
    def log_integral(self) -> float:
        total = np.exp(self.logs - self.logs.max()).sum()
        return float(self.logs.max() + math.log(total / math.prod(self.shape)))

    def probabilities(self) -> Floats:
        masses = np.exp(self.logs - self.logs.max())
        return masses / masses.sum()

    def roughness(self) -> Floats:
        """The total size of each axis's second differences: (cell / sd)^2 for a normal density."""
        masses = np.append(self.probabilities(), 0)
        bends = [
            masses[self._find(self._neighbours(self.keys, axis))].sum(axis=0) - 2 * masses[:-1]
            for axis in range(len(self.shape))
        ]
        return np.abs(bends).sum(axis=1)

    def _evaluate(self, keys: Keys) -> Floats:
        self.n_evaluations += len(keys)
        return self._log_density(self.centres(keys))

    def _neighbours(self, keys: Keys, axis: int) -> Keys:
        """(2, cell), with -1 beyond the edge."""
        stride = math.prod(self.shape[axis + 1 :])
        index = keys // stride % self.shape[axis]
        inside = np.stack([index > 0, index < self.shape[axis] - 1])
        return np.where(inside, np.stack([keys - stride, keys + stride]), -1)

    def _find(self, keys: Keys) -> Keys:
        """Positions among the known cells, or -1."""
        found = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[found] == keys, found, -1)

    def _peaks(self) -> Keys:
        """Positions of the best cells that no known neighbour exceeds."""
        logs, peaks = np.append(self.logs, -np.inf), np.flatnonzero(np.isfinite(self.logs))
        for axis in range(len(self.shape)):
            around = logs[self._find(self._neighbours(self.keys[peaks], axis))]
            peaks = peaks[logs[peaks] >= around.max(axis=0)]
        return peaks[np.argsort(-logs[peaks], kind="stable")[:KEPT_PEAKS]]

    def _promising(self) -> NDArray[np.bool_]:
        promising = self.logs > self.logs.max() - DEPTH
        promising[self._peaks()] = True
        return promising

    def _halve(self, axis: int, keys: Keys) -> None:
        stride = math.prod(self.shape[axis + 1 :])
        self.shape = tuple(n * (1 + (k == axis)) for k, n in enumerate(self.shape))
        lower = keys + keys // stride * stride
        self.keys = np.sort(np.concatenate([lower, lower + stride]))
        self.logs = self._evaluate(self.keys)

    def _spread(self) -> None:
        """Follow ridges and climb peaks into cells that a coarser grid dropped."""
        while len(frontier := self._unknown_around(self.keys[self._promising()])):
            while len(frontier):
                if len(self.keys) + len(frontier) > self._limit:
                    self.is_whole = False
                    return
                logs, places = self._evaluate(frontier), np.searchsorted(self.keys, frontier)
                self.keys = np.insert(self.keys, places, frontier)
                self.logs = np.insert(self.logs, places, logs)
                frontier = self._unknown_around(frontier[logs > self.logs.max() - DEPTH])

    def _unknown_around(self, keys: Keys) -> Keys:
        around = np.concatenate([self._neighbours(keys, a).ravel() for a in range(len(self.shape))])
        return np.unique(around[(around >= 0) & (self._find(around) < 0)])
