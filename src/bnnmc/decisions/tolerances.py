"""The weighted rows that stand for inputs with tolerances."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from bnnmc.data.checks import Floats, listed, warn_of_data
from bnnmc.data.frames import TableLike
from bnnmc.decisions.averages import background_rows, by_chunks
from bnnmc.decisions.balance import Balance, Bools
from bnnmc.decisions.distributions import (
    FAR_TAIL,
    is_distribution,
    read_distribution,
    read_sample,
    warn_of_far_tails,
)
from bnnmc.decisions.importance import Proposal
from bnnmc.decisions.spans import Bounds, Span, by_position, even_points, read_bounds
from bnnmc.decisions.subject import Names, network_fit, thinned
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.estimators.fit import Fit
from bnnmc.model.model import Model
from bnnmc.results.ensemble import Ensemble

PILOT_DRAWS = 8


@dataclass(frozen=True)
class Tolerances:
    """A point has an axis that picks a background row, and then one for each stated column."""

    model: Model
    names: list[str]
    stated: dict[int, Span]
    rows: Floats
    weights: Floats
    balance: Balance

    @classmethod
    def read(
        cls, model: NetworkEstimator, inputs: Bounds, background: TableLike | None, identities: bool
    ) -> "Tolerances":
        fit, names = network_fit(model), Names.of(model).inputs
        stated = _stated_spans(fit, by_position(fit.model.columns, inputs, "inputs"))
        rows, weights = np.full((1, len(names)), np.nan), np.ones(1)
        if unnamed := _unnamed(fit.model, stated):
            need = f"the columns that inputs leaves out, {listed([names[j] for j in unnamed])}"
            rows, weights = background_rows(model, background, need)
        balance = Balance.of(fit.model, identities, stated)
        warn_of_far_tails(fit, stated)
        return cls(fit.model, names, stated, balance.completed(rows), weights, balance)

    def notes(self, source: str) -> list[str]:
        unnamed = [self.names[j] for j in _unnamed(self.model, self.stated)]
        others = [f"As in the {source} rows: {listed(unnamed, 12)}."] * bool(unnamed)
        return others + self.balance.notes(self.names, self.stated)

    def samples(
        self, model: NetworkEstimator, n: int, seeds: list[np.random.SeedSequence]
    ) -> list[tuple[Floats, Floats]]:
        """For each seed but the first, which is the pilot's: `n` rows and their weights."""
        pilot, (first, *rngs) = thinned(model, PILOT_DRAWS), map(np.random.default_rng, seeds)
        ordered = self._in_order(pilot)
        unit = even_points(n, 1 + len(self.stated), first)
        proposal = Proposal.towards_tails(unit, _means(pilot, ordered._cells(unit)[0]))
        found, moved = [], 0.0
        for unit, weights in (proposal.points(n, rng) for rng in rngs):
            cells, gave_way = ordered._cells(unit)
            found.append((cells, weights))
            moved += float(weights @ gave_way) / len(rngs)
        if moved > FAR_TAIL:
            warn_of_data(
                f"{moved:.1%} of the inputs' distribution cannot obey "
                f"{' and '.join(self.balance.identities.words(self.names))}, as every training row "
                "does, with no amount below 0. It was moved to the nearest values that can"
            )
        return found

    def _in_order(self, pilot: Ensemble) -> "Tolerances":
        """With the rows ranked by prediction, so that a shift along their axis leads to a tail."""
        unit = np.full((len(self.rows), 1 + len(self.stated)), 0.5)
        unit[:, 0] = np.cumsum(self.weights) - self.weights / 2
        order = np.argsort(_means(pilot, self._cells(unit)[0])[0], kind="stable")
        return replace(self, rows=self.rows[order], weights=self.weights[order])

    def _cells(self, unit: Floats) -> tuple[Floats, Bools]:
        cells = self.rows[np.searchsorted(np.cumsum(self.weights)[:-1], unit[:, 0])]
        for own, (j, span) in zip(unit.T[1:], self.stated.items(), strict=True):
            cells[:, j] = span.spread(own) if span.varies else span.low
        try:
            self.model.check_cells(self.model.columns, cells)
        except ValueError as error:  # whose row numbers would mean nothing to the user
            problem = re.sub(r"^X, row \d+, | \(and [\d,]+ more\)", "", str(error))
            raise ValueError(f"inputs gives impossible values to {problem}") from None
        return self.balance.kept(cells, self.names, self.stated)


def _stated_spans(fit: Fit, given: Mapping[int, object]) -> dict[int, Span]:
    found: dict[int, Span] = {}
    for j, entry in sorted(given.items()):
        column = fit.model.columns[j]
        is_pair = isinstance(entry, tuple | list) and len(entry) == 2 and not column.categories
        if is_distribution(entry):
            found[j] = read_distribution(column, entry, "inputs")
        elif is_pair or isinstance(entry, range):
            try:
                found[j] = read_bounds(fit, {j: entry})[j]
            except ValueError as error:
                raise type(error)(str(error).replace("bounds[", "inputs[", 1)) from None
        elif entry is not None:
            found[j] = read_sample(column, entry, "inputs")
    return found


def _unnamed(model: Model, stated: Collection[int]) -> list[int]:
    return [j for j, c in enumerate(model.columns) if j not in stated and c.kind != "unused"]


def _means(ensemble: Ensemble, cells: Floats) -> Floats:
    """(output, row)."""
    return by_chunks(ensemble, cells, lambda some: ensemble.functions(some).mean(axis=0))
