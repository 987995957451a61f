"""The points that may be proposed: within each input's span, and meeting linear constraints."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist

from bnnmc.data.checks import Floats
from bnnmc.data.parsing.values import Mask
from bnnmc.decisions.constraints import Linear
from bnnmc.decisions.spans import Span, even_points, spread, varying

TOLERANCE = 1e-9  # relative to the size of a constraint's terms
DIGITS = 4  # significant digits of a span's width: practical to set, and too fine to lose any gain
# Repairs move an inequality's slack this much more readily than the inputs, so that only a
# constraint that is broken moves them.
SLACK_WIDTH = 1000


def meets(linear: Linear, cells: Floats, slack: Floats | float = 0) -> Mask:
    """Whether each row meets the constraints. A missing cell fails any that involves it."""
    used = linear.coefficients.any(axis=0)
    cells, coefficients = cells[:, used], linear.coefficients[:, used]
    excess = cells @ coefficients.T - linear.values
    allowed = TOLERANCE * (np.abs(cells) @ np.abs(coefficients.T) + np.abs(linear.values)) + slack
    return np.all(np.where(linear.is_equality, np.abs(excess), excess) <= allowed, axis=1)


@dataclass(frozen=True)
class Region:
    spans: list[Span]
    linear: Linear

    @cached_property
    def widths(self) -> Floats:
        """Each span's width, on its own linear or log scale."""
        return np.array([span.width if span.varies else 0 for span in self.spans], float)

    def reaches(self, cells: Floats) -> Floats:
        """The widths in the columns' units, using each scale's slope at these cells."""
        slopes = [span.scale.slopes(own) for span, own in zip(self.spans, cells.T, strict=True)]
        return self.widths * np.transpose(slopes)

    def covers(self, cells: Floats) -> Mask:
        """Whether rows are within the bounds. Measured rows seldom meet an equality exactly."""
        inside = [span.covers(own) for span, own in zip(self.spans, cells.T, strict=True)]
        return np.all(inside, axis=0) & meets(self.linear.inequalities, cells)

    def points(self, n: int, rng: np.random.Generator) -> Floats:
        """Up to `n` quasi-random points in the region, or all of a grid that has no more."""
        if math.prod(span.count for span in self.spans) <= n:
            cells = np.array([*product(*(span.values() for span in self.spans))], float)
            return cells[meets(self.linear, cells)]
        unit = even_points(n, len(varying(self.spans)), rng)
        return self.allowed(spread(self.spans, unit))

    def near(self, cells: Floats, scale: float, rng: np.random.Generator) -> Floats:
        """Perturb each row at random. Only some inputs move, so a point can stay on a boundary."""
        moved, n = cells.copy(), len(cells)
        move_rates = rng.uniform(1 / max(len(varying(self.spans)), 1), 1, n)
        for j in varying(self.spans):
            span, moves = self.spans[j], rng.random(n) < move_rates
            # However small the scale, a neighbouring whole number or level stays in reach.
            jumps = rng.random(n) < (max(scale, 0.1) if span.count < math.inf else 0)
            least = span.step / 2 / span.scale.slopes(cells[:, j])
            size = np.maximum(scale * self.widths[j], least) * span.is_ordered
            places = span.scale.positions(cells[:, j]) + moves * size * rng.standard_normal(n)
            moved[moves, j] = span.scale.cells(places[moves])
            moved[jumps & moves, j] = span.spread(rng.random((jumps & moves).sum()))
        return self.allowed(moved)

    def allowed(self, cells: Floats) -> Floats:
        """Move each row to a nearby point of the region, dropping rows for which that fails."""
        cells, bound = cells.copy(), np.abs(self.linear.coefficients).sum(axis=0) > 0
        for j, span in enumerate(self.spans):
            own = np.nan_to_num(cells[:, j], nan=span.low)
            cells[:, j] = np.clip(own, span.low, span.high) if bound[j] else span.nearest(own)
        free = bound & (self.widths > 0)
        cells = self._repaired(cells, free)
        for j in np.flatnonzero(free).tolist():
            if self.spans[j].count < math.inf:
                cells[:, j], free[j] = self.spans[j].nearest(cells[:, j]), False
                cells = self._repaired(cells, free)
        return cells[meets(self.linear, cells)]

    def rounded(self, point: Floats) -> Floats:
        """Round a point to the digits that matter, as far as the constraints allow."""
        free = np.array([span.count == math.inf for span in self.spans])
        # Whole numbers that span decades may have too many digits as well.
        long = free | [span.scale.is_log and span.step == 1 for span in self.spans]
        reaches = self.reaches(point[None])[0]
        for j in sorted(np.flatnonzero(long & (reaches > 0)).tolist(), key=lambda j: -reaches[j]):
            decimals = DIGITS - 1 - math.floor(math.log10(reaches[j]))
            free[j] = False
            for places in decimals, decimals + DIGITS:
                tried = point.copy()
                tried[j] = self.spans[j].rounded(float(point[j]), places)
                if not meets(self.linear, tried[None]).all():
                    tried = self._repaired(tried[None], free)[0]
                if meets(self.linear, tried[None]).all():
                    point = tried
                    break
        return point

    def distances(self, cells: Floats, others: Floats) -> Floats:
        """Each row's Chebyshev distance to the nearest of `others`, in span widths, at most 1."""
        pairwise = cdist(self.unit_positions(cells), self.unit_positions(others), "chebyshev")
        return pairwise.min(axis=1, initial=1)

    def unit_positions(self, cells: Floats) -> Floats:
        """Positions in units of the widths, or codes, for the inputs that vary."""
        positions = cells.copy()
        for j in (varied := varying(self.spans)):
            if self.spans[j].is_ordered:
                positions[:, j] = self.spans[j].scale.positions(cells[:, j]) / self.widths[j]
        return np.nan_to_num(positions[:, varied])

    def _repaired(self, cells: Floats, free: Mask) -> Floats:
        """Project on the constraints, pin inputs that leave their span, and repeat."""
        used = np.flatnonzero(self.linear.coefficients.any(axis=0))
        if not free[used].any():
            return cells
        matrix, values, is_equality = self.linear
        matrix, slack = matrix[:, used], np.eye(len(values))[:, ~is_equality]
        # Inputs move in proportion to their local widths, so a trace amount stays small.
        reaches, n_slacks = self.reaches(cells)[:, used], slack.shape[1]
        scales = reaches @ np.abs(matrix.T)
        scales[scales == 0] = 1
        spare = np.maximum((values - cells[:, used] @ matrix.T) @ slack, 0)
        x, matrix = np.hstack([cells[:, used], spare]), np.hstack([matrix, slack])
        low, high = np.transpose(
            [(self.spans[j].low, self.spans[j].high) for j in used] + [(0, np.inf)] * n_slacks
        )
        weights = np.hstack([reaches * free[used], SLACK_WIDTH * scales @ slack]) ** 2
        rows = np.arange(len(x))
        while len(rows):
            scaled = matrix / scales[rows, :, None]
            weighted = weights[rows, None] * scaled
            errors = ((values - x[rows] @ matrix.T) / scales[rows])[:, None]
            moved = x[rows] + (errors @ np.linalg.pinv(weighted @ scaled.mT) @ weighted)[:, 0]
            x[rows] = np.clip(moved, low, high)
            pinned = x[rows] != moved
            weights[rows] *= ~pinned
            rows = rows[pinned.any(axis=1)]
        cells = cells.copy()
        cells[:, used] = x[:, : len(used)]
        return cells
