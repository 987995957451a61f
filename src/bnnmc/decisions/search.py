"""Greedy search for a batch: each point is the best addition to those before it."""

from collections.abc import Callable

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.decisions.acquisition import NO_GAIN, Acquisition
from bnnmc.decisions.region import Region

CHUNK = 256  # rows that are scored at once
# The best few points are refined by random moves, of these fractions of each span in turn.
KEPT, MOVES, SCALES = 8, 128, (0.3, 0.2, 0.1, 0.05, 0.03, 0.01, 0.003)
# Points of a batch differ by this fraction of some input's span, while there is room. The gain from
# a near copy is never quite zero, and would win once the best point is known.
APART = 0.03
REPEAT = 10 * NO_GAIN  # added to a score, it puts a point behind all that are new


class Ranking:
    """Lazy greedy ranking: scores only fall as a batch grows, so only leaders are rescored."""

    def __init__(self, score: Callable[[Floats], Floats], cells: Floats) -> None:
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


def pick_rows(acquisition: Acquisition, cells: Floats, n: int, known: Floats) -> list[int]:
    """Choose `n` positions in `cells`. Copies of a `known` or chosen row come last."""
    taken = {_key(row) for row in known}

    def score(rows: Floats) -> Floats:
        return acquisition.scores(rows) + REPEAT * np.array([_key(row) in taken for row in rows])

    ranking, picks = Ranking(score, cells), []
    for _ in range(n):
        picks.append(pick := int(ranking.leaders(1)[0]))
        ranking.scores[pick] = -np.inf
        taken.add(_key(cells[pick]))
        acquisition.add(cells[[pick]])
    return picks


def pick_points(
    acquisition: Acquisition,
    region: Region,
    starts: Floats,
    n: int,
    pending: Floats,
    rng: np.random.Generator,
) -> Floats:
    """(n, column) cells, searched for from the `starts`."""
    batch = pending

    def score(rows: Floats) -> Floats:
        gaps = region.distances(rows, batch)
        return acquisition.scores(rows) + REPEAT * (gaps < APART) * (2 - gaps / APART)

    ranking = Ranking(score, starts)
    for _ in range(n):
        leaders = ranking.leaders(KEPT)
        points, scores = starts[leaders], ranking.scores[leaders]
        for scale in SCALES:
            moved = region.near(points[np.arange(MOVES) % len(points)], scale, rng)
            if len(moved):
                points, scores = np.vstack([points, moved]), np.append(scores, score(moved))
                best = np.argsort(-scores, kind="stable")[:KEPT]
                points, scores = points[best], scores[best]
        batch = np.vstack([batch, region.rounded(points[0])])
        acquisition.add(batch[-1:])
    return batch[len(pending) :]


def _key(row: Floats) -> bytes:
    return np.nan_to_num(row + 0.0, nan=np.inf).tobytes()
