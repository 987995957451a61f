"""Columns of categories. A cell is the position of its label among the known levels."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from hashlib import blake2b

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats, listed
from bnnmc.data.columns.column import Column, refuse_rows
from bnnmc.data.parsing.labels import Label, Spellings, as_label, loose_label, plain_text
from bnnmc.data.parsing.numbers import readings
from bnnmc.data.parsing.values import distinct, spread
from bnnmc.data.parsing.words import is_missing_label
from bnnmc.data.stored import require

MAX_CATEGORIES = 50_000
# Enough that two new levels rarely share a code, and few enough to be exact in float64.
HASH_BYTES = 6
# A hash cannot be turned back into its label, so `values` writes this, and `read` knows it.
STAND_IN = re.compile(r"<new level (\d{1,15})>")
# A slim file stores this, with a hash, in place of each id.
HIDDEN = "<id {}>"
# Labels count as ids if there are at least FEWEST_IDS, with under ROWS_FOR_EACH_ID rows each.
FEWEST_IDS, ROWS_FOR_EACH_ID = 10, 2


@dataclass(frozen=True)
class Category(Column):
    """A label not among the `levels` gets a code past them that depends on that label alone."""

    levels: list[Label]

    kind = "category"

    def __post_init__(self) -> None:
        super().__post_init__()
        are_labels = isinstance(self.levels, list) and all(
            isinstance(v, Label) for v in self.levels
        )
        require(are_labels and bool(self.levels), "columns' categories")
        require(len(set(self.levels)) == len(self.levels), "columns' categories, which repeat")
        if len(self.levels) > MAX_CATEGORIES:
            raise ValueError(
                f"X, column {self.name!r} has {len(self.levels):,} different values, above the "
                f"limit of {MAX_CATEGORIES:,} categories: drop it, or merge rare values"
            )

    @property
    def categories(self) -> list[Label]:
        return self.levels

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self.levels)

    def _read(self, given: pd.Series) -> Floats:
        if given.dtype.kind == "f":
            refuse_rows(given, np.isinf(given.to_numpy(float, na_value=0)), "is not allowed")
        codes, values = distinct(given)
        return spread([self._code(as_label(value)) for value in values], codes)

    def _code(self, label: Label) -> float:
        if (known := self._spellings.position(label)) is not None:
            return known
        text = plain_text(label)
        for spelling in text, loose_label(label):
            if (known := self._spellings.position(HIDDEN.format(_digest(spelling)))) is not None:
                return known
        if is_missing_label(text):
            return np.nan
        stand_in = STAND_IN.fullmatch(text)
        return MAX_CATEGORIES + (int(stand_in[1]) if stand_in else _digest(text))

    def values(self, cells: Floats) -> pd.Series:
        codes, found = pd.factorize(np.asarray(cells))
        labels = [
            self.levels[code] if code < len(self.levels) else f"<new level {code - MAX_CATEGORIES}>"
            for code in map(int, found)
        ]
        written = pd.Series(np.array([*labels, None], object)[codes], dtype=object)
        return written if (codes < 0).any() else written.infer_objects()  # long codes stay whole

    def identifies_rows(self, cells: Floats) -> bool:
        filled = cells[~np.isnan(cells)]
        n_labels = len(np.unique(filled))
        return n_labels >= FEWEST_IDS and len(filled) < ROWS_FOR_EACH_ID * n_labels

    def anonymous(self, cells: Floats) -> Column:
        if not self.identifies_rows(cells):
            return self
        is_loose = len(set(map(loose_label, self.levels))) == len(self.levels)
        spellings = map(loose_label if is_loose else str, self.levels)
        return replace(self, levels=[HIDDEN.format(_digest(each)) for each in spellings])

    def describe(self, cells: Floats) -> str:
        count = f"{len(self.levels):,} level{'s' * (len(self.levels) > 1)}"
        is_private = self.identifies_rows(cells)
        return f"{count}, like ids" if is_private else f"{count}: {listed(self.levels)}"


@dataclass(frozen=True)
class Ordered(Category):
    """Categories whose `levels` run from lowest to highest."""

    kind = "ordered"


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=HASH_BYTES).digest())


def sorted_levels(labels: Iterable[Label]) -> list[Label]:
    found = set(labels)
    # A bool column that happens to be constant must still accept the other value later.
    if all(isinstance(label, bool) for label in found):
        return [False, True]
    return sorted(found, key=_rank)


def _rank(label: Label) -> tuple[bool, float, str, str]:
    """Sort key: numbers first, by value even if text, so that files and frames sort alike."""
    number = readings(label)[0] if isinstance(label, str) else label
    is_text = bool(np.isnan(float(number)))
    return is_text, 0 if is_text else number, plain_text(label), str(label)


def unseen(value: object, known: Sequence[Hashable]) -> str:
    """A message about a category that the training data did not have."""
    close = get_close_matches(str(value).casefold(), [str(c).casefold() for c in known], n=1)
    nearest_first = sorted(known, key=lambda category: str(category).casefold() not in close)
    return f"the category {value!r} was not in the training data, which had {listed(nearest_first)}"
