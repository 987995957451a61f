"""Terms without unknowns, which read one column: an exposure, a number of trials, or an entry."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats, refuse_cells
from bnnmc.data.columns import Columns
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Fields
from bnnmc.data.stored import require
from bnnmc.families.outcome import NAMED
from bnnmc.model.terms import Term, refuse_values

MOST_TRIALS = 1e12


@dataclass(frozen=True)
class Known(Term):
    kind = "known"

    column: int

    @property
    def roles(self) -> dict[int, str]:
        return {self.column: self.kind}

    @property
    def read_columns(self) -> tuple[int, ...]:
        return (self.column,)

    def _check_kind(self, columns: Columns, cells: Floats, *kinds: str) -> None:
        if (column := columns[self.column]).kind not in kinds:
            found = column.describe(cells[:, self.column])
            raise ValueError(
                f"the {self.kind} must be {' or '.join(f'{kind}s' for kind in kinds)}, but column "
                f"{column.name!r} was read as {column.kind}: {found}"
            )


def _refuse_targets(rows: Dataset, is_bad: NDArray[np.bool_], problem: str) -> None:
    is_bad = is_bad & ~np.isnan(rows.y) & (rows.weights[:, None] > 0)
    refuse_cells("y", is_bad if rows.y.shape[1] > 1 else is_bad[:, 0], problem)


@dataclass(frozen=True)
class Exposure(Known):
    """An offset on a log mean: the log of one column, plus each target's log overall rate."""

    kind = "exposure"

    log_rates: tuple[float, ...]

    def __post_init__(self) -> None:
        require(np.isfinite(self.log_rates).all(), "exposure")

    def __str__(self) -> str:
        return "log exposure"

    def check_cells(
        self, columns: Columns, cells: Floats, is_used: NDArray[np.bool_] | bool
    ) -> None:
        self._check_kind(columns, cells, "number", "duration")
        is_bad = ~(cells[:, self.column] > 0) & is_used
        refuse_values(columns, self.column, is_bad, "an exposure must be known, and above 0")

    def check_rows(self, columns: Columns, rows: Dataset) -> None:
        super().check_rows(columns, rows)
        _refuse_targets(
            rows,
            ~NAMED["count"]._holds(rows.y),
            "exposure needs counts, which are whole numbers from 0 up. For a rate, give the count "
            "behind it; for an amount, leave the exposure as an input",
        )

    def offsets(self, cells: Floats) -> Floats:
        return np.log(cells[:, [self.column]]) + self.log_rates

    def column_slopes(self, cells: Floats, slopes: Floats) -> dict[int, Floats]:
        return {self.column: slopes[:, : len(self.log_rates)].sum(axis=1) / cells[:, self.column]}


@dataclass(frozen=True)
class Trials(Known):
    """Its offset is the logit of each target's overall share of successes."""

    kind = "trials"

    logits: tuple[float, ...]

    def __post_init__(self) -> None:
        require(np.isfinite(self.logits).all(), "trials")

    def __str__(self) -> str:
        return "trials"

    def check_cells(
        self, columns: Columns, cells: Floats, is_used: NDArray[np.bool_] | bool
    ) -> None:
        self._check_kind(columns, cells, "number")
        own = cells[:, self.column]
        is_bad = ~((own >= 0) & (own <= MOST_TRIALS) & (own % 1 == 0)) & is_used
        problem = f"trials must be known, and a whole number from 0 to {MOST_TRIALS:g}"
        refuse_values(columns, self.column, is_bad, problem)

    def check_rows(self, columns: Columns, rows: Dataset) -> None:
        super().check_rows(columns, rows)
        _refuse_targets(
            rows,
            ~NAMED["count"]._holds(rows.y),
            "trials needs the number of successes, a whole number from 0 up. For a share, multiply "
            "it by the trials",
        )
        is_over = rows.y > rows.X[:, [self.column]] + 0.5
        _refuse_targets(rows, is_over, f"has more successes than {columns[self.column].name!r}")

    def offsets(self, cells: Floats) -> Floats:
        return np.tile(self.logits, (len(cells), 1))

    def known_outputs(self, cells: Floats) -> Floats:
        return cells[:, [self.column] * len(self.logits)]

    def column_slopes(self, cells: Floats, slopes: Floats) -> dict[int, Floats]:
        return {self.column: slopes[:, len(self.logits) :].sum(axis=1)}

    def fields(self, cells: Floats) -> Fields:
        return {"trials": self.known_outputs(cells)}


@dataclass(frozen=True)
class Entry(Known):
    """A row was seen only because its target exceeded this. A missing one is no such limit."""

    kind = "entry"

    def __str__(self) -> str:
        return "late entry"

    def check_rows(self, columns: Columns, rows: Dataset) -> None:
        self._check_kind(columns, rows.X, "number", "unused")
        if rows.y.shape[1] > 1:
            raise ValueError(f"entry needs one target, and y has {rows.y.shape[1]}")
        observed, entry = rows.observed, rows.X[:, [self.column]]
        is_early = np.where(observed.is_interval, observed.upper <= entry, observed.y < entry)
        problem = (
            f"lies before its entry in {columns[self.column].name!r}. Both must count from the "
        )
        _refuse_targets(
            rows, is_early, problem + "same start: for a time since entry, add the entry"
        )

    def fields(self, cells: Floats) -> Fields:
        return {"entry": np.nan_to_num(cells[:, [self.column]], nan=-np.inf)}
