"""Keeping the training rows' identities while some columns are set: the others make room.

They move by weighted least squares. A part of a mixture has its own size as its weight, so parts
keep their proportions (Cox's direction). In any other identity, the column with the widest term is
taken to be derived, and follows the rest. If it is set, they move least in their own sds.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_flag
from bnnmc.decisions.distributions import Distribution
from bnnmc.decisions.identities import Identities
from bnnmc.decisions.spans import Span
from bnnmc.model.model import Model

Bools = NDArray[np.bool_]

DERIVED_WEIGHT = 1e7  # over that of another column
ABSENT_WEIGHT = 1e-9  # of a part at 0. If all that may move are, they take their mean proportions
RIDGE = 1e-13  # identities can coincide in the columns that may move
SOLVED, KEPT = 1e-12, 1e-7  # misses, as shares of an identity's terms
TIE = 0.99  # of two terms this alike in width, the later is the derived one


class Balance:
    """Its arrays have only the `columns` that take part in some identity."""

    def __init__(self, identities: Identities, training: Floats) -> None:
        self.identities = identities
        self.columns = np.flatnonzero(identities.coefficients.any(axis=0))
        self._terms = terms = identities.coefficients[:, self.columns]
        own, is_in = training[:, self.columns], terms != 0
        self._means, variances = np.nanmean(own, axis=0), np.nanvar(own, axis=0)
        self._sizes = np.abs(terms) @ np.sqrt(self._means**2 + variances)
        is_amount = ~(own < 0).any(axis=0)
        self._is_mixture = ((terms > 0) & is_amount | ~is_in).all(axis=1)
        self._is_part = is_in[self._is_mixture].any(axis=0)
        # One quantity in two units, such as a temperature, may well cross 0 in one of them.
        has_floor = self._is_part | is_amount & is_in[is_in.sum(axis=1) > 2].any(axis=0)
        self._floors = np.where(has_floor, 0, -np.inf)
        self._weights, self._derived = variances.copy(), dict[int, int]()
        for i, widths in enumerate(terms**2 * variances):
            if self._is_mixture[i]:  # per unit of a part, and on the scale of the variances
                self._weights[is_in[i]] = widths.sum() / self._sizes[i] / terms[i, is_in[i]]
                continue
            widths[self._is_part | np.isin(self.columns, self.derived)] = 0
            if widths.any():
                place = np.flatnonzero(widths >= TIE * widths.max())[-1]
                self._derived[i] = int(self.columns[place])
                self._weights[place] *= DERIVED_WEIGHT

    @classmethod
    def of(cls, model: Model, identities: bool, changed: Collection[int]) -> "Balance":
        """With the identities that a change in these columns upsets. A slim model knows none."""
        if not check_flag("identities", identities) or model.training is None:
            none = np.zeros((0, len(model.columns)))
            return cls(Identities(none, np.zeros(0), np.zeros(0)), np.zeros((1, none.shape[1])))
        found = Identities.of(model)
        is_in = found.coefficients != 0
        is_upset = is_in[:, list(changed)].any(axis=1)
        for _ in is_in:  # making room in one identity may upset another
            is_upset = is_in[:, is_in[is_upset].any(axis=0)].any(axis=1)
        return cls(Identities(*(each[is_upset] for each in found)), model.distinct.X)

    def __bool__(self) -> bool:
        return bool(len(self.columns))

    @property
    def parts(self) -> list[int]:
        return self.columns[self._is_part].tolist()

    @property
    def derived(self) -> list[int]:
        return list(self._derived.values())

    def notes(self, names: Sequence[str], stated: Collection[int]) -> list[str]:
        """A sentence for each identity, on how it is kept."""
        found = []
        for i, words in enumerate(self.identities.words(names)):
            how = "the columns that are free move as little as they can"
            if self._is_mixture[i]:
                how = "as a part varies, the others make room in proportion"
            elif i in self._derived and self._derived[i] not in stated:
                how = f"{names[self._derived[i]]!r} follows the other columns"
            found.append(f"Kept {words}: {how}.")
        return found

    def refusal(self, names: Sequence[str], problem: str) -> ValueError:
        return ValueError(
            f"every training row has {' and '.join(self.identities.words(names))}, {problem}. "
            "Leave some of those columns free to make room, or pass identities=False"
        )

    def completed(self, cells: Floats) -> Floats:
        """With any gaps in its columns filled, from what the known cells leave."""
        own, cells = cells[:, self.columns], cells.copy()
        if (gaps := np.isnan(own)).any():
            filled = np.where(gaps, self._means, own)
            cells[:, self.columns] = self._projected(filled, gaps, self._floors, np.inf)
        return cells

    def with_room(
        self, cells: Floats, held: Collection[int], limits: Mapping[int, Span] | None = None
    ) -> tuple[Floats, Bools]:
        """The rows after all but the `held` columns have moved, and which rows then obey."""
        low, high = self._floors.copy(), np.full(len(self.columns), np.inf)
        for place, j in enumerate(self.columns.tolist()):
            if limits and j in limits:
                low[place] = max(limits[j].low, 0) if self._is_part[place] else limits[j].low
                high[place] = limits[j].high
        is_free, cells = ~np.isin(self.columns, list(held)), cells.copy()
        cells[:, self.columns] = own = self._projected(cells[:, self.columns], is_free, low, high)
        misses = np.abs(own @ self._terms.T - self.identities.values)
        obeys = (misses <= self.identities.tolerances + KEPT * self._sizes).all(axis=1)
        return cells, obeys & (own[:, self._is_part] >= 0).all(axis=1)

    def kept(
        self,
        cells: Floats,
        names: Sequence[str],
        stated: Mapping[int, Span],
        ranges: Sequence[Span] = (),
    ) -> tuple[Floats, Bools]:
        """Points that obey, and those of them in which a `stated` column had to give way.

        The other columns make room: within their `ranges` if that is enough, and else beyond.
        """
        if not self:
            return cells, np.zeros(len(cells), bool)
        held = self._held(names, stated)
        limits = {j: span for j, span in enumerate(ranges) if j not in [*stated, *self.derived]}
        cells, obeys = self.with_room(cells, held, limits)
        if limits and not obeys.all():
            cells[~obeys], obeys[~obeys] = self.with_room(cells[~obeys], held)
        if not obeys.all():
            fixed = [j for j in held if not stated[j].varies or stated[j].choices is not None]
            cells[~obeys], at_last = self.with_room(cells[~obeys], fixed, held)
            if not at_last.all():
                raise self.refusal(names, "which the values given rule out")
        return cells, ~obeys

    def _held(self, names: Sequence[str], stated: Mapping[int, Span]) -> dict[int, Span]:
        """All that are stated, but for a whole recipe with tolerances: that is rescaled."""
        held = dict(stated)
        for terms, is_mixture in zip(self._terms, self._is_mixture, strict=True):
            own = self.columns[terms != 0].tolist()
            if all(j in stated for j in own):
                varied = [j for j in own if stated[j].varies]
                if is_mixture and any(isinstance(stated[j], Distribution) for j in varied):
                    held = {j: span for j, span in held.items() if j not in own}
                elif len(varied) == 1:
                    raise self.refusal(names, f"so {names[varied[0]]!r} cannot vary alone")
        return held

    def _projected(self, own: Floats, is_free: Bools, low: Floats, high: Floats | float) -> Floats:
        """A column that reaches a limit stays there, and the others go on."""
        terms, own = self._terms, np.where(is_free, np.clip(own, low, high), own)
        sizes = np.where(self._is_part, np.maximum(own, ABSENT_WEIGHT * self._means), 1)
        weights, rows = self._weights * sizes * is_free, np.arange(len(own))
        for _ in range(len(self.columns) + 2):
            misses = self.identities.values - own[rows] @ terms.T
            reach = np.sqrt(weights[rows] @ terms.T**2)
            is_open = ((np.abs(misses) > SOLVED * self._sizes) & (reach > 0)).any(axis=1)
            if not len(rows := rows[is_open]):
                break
            units = 1 / np.where(reach > 0, reach, np.inf)[is_open, :, None]
            weighted = units * terms * weights[rows, None]
            gram = weighted @ terms.T * units.mT + RIDGE * np.eye(len(terms))
            steps = np.linalg.solve(gram, units * misses[is_open, :, None])
            moved = own[rows] + (steps * weighted).sum(axis=1)
            own[rows] = np.where(weights[rows] > 0, np.clip(moved, low, high), moved)
            weights[rows] *= own[rows] == moved
        return own
