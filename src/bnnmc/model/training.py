"""A model's training rows: as they were given, and as they count in its likelihood."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.columns import Columns
from bnnmc.data.dataset import Dataset
from bnnmc.data.encoding.encoding import count_levels
from bnnmc.data.repeats import Repeats
from bnnmc.data.settings import check_count, check_positive
from bnnmc.data.stored import Saved, require

# Beyond this many, the missing cells of repeated rows could not be sampled anyway.
MOST_REPEATS_APART = 20_000
GOLDEN_RATIO = 0.6180339887498949
REPEAT_POWER = 2 / 3


@dataclass(frozen=True)
class Weighting:
    """How much each distinct row counts. The defaults take the weights as they were given."""

    most_copies: int | None = None
    scale: float = 1.0  # for weights that are only relative, or that count copies of rows
    # Between the errors of rows with the same inputs. Only files of format 2 discount repeats so.
    repeat_correlation: float = 0.0
    fences: Floats | None = None  # (2, target). An exact value beyond one is a slip, and put on it

    def __post_init__(self) -> None:
        if self.most_copies is not None:
            check_count("most_copies", self.most_copies)
        check_positive("the weights' scale", self.scale)
        require(0 <= self.repeat_correlation <= 1, "weights")
        require(self.fences is None or (self.fences[0] <= self.fences[1]).all(), "fences")

    def __str__(self) -> str:
        changes = {
            f"at most {self.most_copies} copies": self.most_copies,
            f"times {self.scale:.3g}": self.scale != 1,
            "repeats discounted": self.repeat_correlation,
            "slips drawn in": self.fences is not None,
        }
        return ", ".join(words for words, is_made in changes.items() if is_made) or "as given"

    def without_slips(self, rows: Dataset) -> Dataset:
        if self.fences is None:
            return rows
        y = np.where(rows.observed.is_interval, rows.y, np.clip(rows.y, *self.fences))
        # An exact value is also its own upper end, if that is given.
        fields = {
            name: np.where(y != rows.y, y, values) if name == "y_upper" else values
            for name, values in rows.fields.items()
        }
        return replace(rows, y=y, fields=fields)

    def applied(self, merged: Dataset) -> Dataset:
        """In a low-discrepancy order, so that any leading rows are a fair sample."""
        weights = np.minimum(merged.weights, self.most_copies or np.inf) * self.scale
        rows = _with_incomplete_apart(replace(self.without_slips(merged), weights=weights))
        rows = rows.take(np.argsort(np.arange(len(rows)) * GOLDEN_RATIO % 1))
        if not self.repeat_correlation:
            return rows
        return Repeats.of(rows).discounted(self.repeat_correlation, REPEAT_POWER)


@dataclass(frozen=True)
class Training:
    """Both tables are in cells and the user's units."""

    given: Dataset
    weighting: Weighting
    distinct: Dataset  # the rows that are fitted: merged, weighted and reordered

    @classmethod
    def of(cls, given: Dataset, columns: Columns, weighting: Weighting) -> "Training":
        return cls(given, weighting, weighting.applied(given.merged(count_levels(columns) > 0)))

    def to_saved(self) -> Saved:
        return {"rows": self.given.to_saved(), "weighting": asdict(self.weighting)}

    @classmethod
    def from_saved(cls, saved: Saved, columns: Columns) -> "Training":
        rows = Dataset.from_saved(saved["rows"], len(columns))
        return cls.of(rows, columns, Weighting(**saved["weighting"]))


def _with_incomplete_apart(rows: Dataset) -> Dataset:
    """Each repeat of an incomplete row has its own unknown value, so it stays a row of its own."""
    gaps = np.isnan(rows.X)
    is_incomplete = gaps[:, ~gaps.all(axis=0)].any(axis=1)
    copies = np.where(is_incomplete, np.maximum(np.round(rows.weights), 1), 1)
    if not 0 < (copies - 1).sum() <= MOST_REPEATS_APART:
        return rows
    shared = replace(rows, weights=rows.weights / copies)
    return shared.take(np.repeat(np.arange(len(rows)), copies.astype(np.intp)))
