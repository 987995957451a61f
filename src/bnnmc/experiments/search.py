"""Greedy search for a batch: each point is the best addition to those before it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.decisions.region import Region
from bnnmc.experiments.acquisition import CHUNK, NO_GAIN

# The best few points are refined by random moves, of these fractions of each span in turn.
KEPT, MOVES, SCALES = 8, 128, (0.3, 0.2, 0.1, 0.05, 0.03, 0.01, 0.003)
# Points of a batch differ by this fraction of some input's span, while there is room. The gain from
# a near copy is never quite zero, and would win once the best point is known.
APART = 0.03
SAME = 0.001  # closer points may be equal once they are rounded
REPEAT = 10 * NO_GAIN  # added to a score, it puts a point behind all that are new

Score = Callable[[Floats], Floats]


class Known(NamedTuple):
    """The rows that a batch should not repeat."""

    run: Floats  # repeated only if nothing else is left
    pending: Floats  # likewise, and their neighbours too
    barred: Floats  # never repeated
    is_exact: bool = False  # whether a chosen row is barred too


class Ranking:
    """Lazy greedy ranking: scores only fall as a batch grows, so only leaders are rescored."""

    def __init__(self, score: Score, cells: Floats) -> None:
        self.score, self.cells, self.scores = score, cells, np.full(len(cells), np.inf)

    def leaders(self, n: int) -> np.ndarray:
        is_fresh = self.scores == -np.inf
        while True:
            order = np.argsort(-self.scores, kind="stable")
            if is_fresh[order[:n]].all():
                return order[:n]
            stale = order[~is_fresh[order]]
            stale = stale[: max(CHUNK, np.count_nonzero(self.scores == np.inf), len(stale) // 8)]
            for rows in np.split(stale, range(CHUNK, len(stale), CHUNK)):
                self.scores[rows], is_fresh[rows] = self.score(self.cells[rows]), True


def pick_rows(score: Score, cells: Floats, known: Known) -> Iterator[int]:
    """Positions in `cells`, until none is left. The caller may lower the scores after each."""
    taken = set(map(_key, np.vstack([known.run, known.pending])))
    barred, keys = set(map(_key, known.barred)), list(map(_key, cells))

    def with_repeats(rows: Floats) -> Floats:
        return score(rows) + REPEAT * np.array([_key(row) in taken for row in rows])

    ranking = Ranking(with_repeats, cells)
    ranking.scores[[key in barred for key in keys]] = -np.inf
    while ranking.scores[pick := int(ranking.leaders(1)[0])] > -np.inf:
        yield pick
        ranking.scores[pick] = -np.inf
        taken.add(keys[pick])
        if known.is_exact:
            ranking.scores[[key == keys[pick] for key in keys]] = -np.inf


def pick_points(
    score: Score, region: Region, starts: Floats, known: Known, rng: np.random.Generator
) -> Iterator[Floats]:
    """The same within a region, searched from the `starts`."""
    run, batch, barred = (rows[region.covers(rows)] for rows in known[:3])

    def with_repeats(rows: Floats) -> Floats:
        gaps = region.distances(rows, batch)
        repeats = (gaps < APART) * (2 - gaps / APART) + 1.5 * (region.distances(rows, run) < SAME)
        return score(rows) + REPEAT * (repeats + 4 * (region.distances(rows, barred) < SAME))

    ranking = Ranking(with_repeats, starts)
    while True:
        leaders = ranking.leaders(KEPT)
        points, scores = starts[leaders], ranking.scores[leaders]
        finalists = [points[0]]
        for scale in SCALES:
            moved = region.near(points[np.arange(MOVES) % len(points)], scale, rng)
            if len(moved):
                points, scores = np.vstack([points, moved]), np.append(scores, with_repeats(moved))
                best = np.argsort(-scores, kind="stable")[:KEPT]
                points, scores = points[best], scores[best]
                finalists.append(points[0])
        if region.distances(points[:1], barred)[0] < SAME:
            return
        # Rounding may take the very best across a limit.
        points = np.array([*map(region.rounded, finalists)])
        yield (point := points[with_repeats(points).argmax()])
        batch = np.vstack([batch, point])
        barred = np.vstack([barred, point]) if known.is_exact else barred


def _key(row: Floats) -> bytes:
    return np.nan_to_num(row + 0.0, nan=np.inf).tobytes()
