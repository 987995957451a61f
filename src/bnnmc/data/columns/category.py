"""Columns of categories. A cell is the position of its label among the known levels."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from hashlib import blake2b

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats, listed
from bnnmc.data.columns.column import Column, Label, distinct, refuse_rows, spread
from bnnmc.data.stored import require

MAX_CATEGORIES = 50_000
# Enough that two new levels rarely share a code, and few enough to be exact in float64.
HASH_BYTES = 6
# A hash cannot be turned back into its label, so `values` writes this, and `read` knows it.
STAND_IN = re.compile(r"<new level (\d{1,15})>")
# Labels are near-unique ids if there are this many, with on average fewer rows each than this.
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
        require(len(self._codes) == len(self.levels), "columns' categories, which repeat")
        if len(self.levels) > MAX_CATEGORIES:
            raise ValueError(
                f"X, column {self.name!r} has {len(self.levels):,} different values, above the "
                f"limit of {MAX_CATEGORIES:,} categories: drop it, or merge rare values"
            )

    @property
    def categories(self) -> list[Label]:
        return self.levels

    @cached_property
    def _codes(self) -> dict[Label, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _codes_of_text(self) -> dict[str, int]:
        """For a batch of "1", "2" and "x" that lacks the "x", and so was read as numbers."""
        return {_text(level): code for level, code in self._codes.items()}

    def _read(self, given: pd.Series) -> Floats:
        if given.dtype.kind == "f":
            refuse_rows(given, np.isinf(given.to_numpy(float, na_value=0)), "is not allowed")
        codes, values = distinct(given)
        return spread(np.array([self._code(as_label(value)) for value in values], float), codes)

    def _code(self, label: Label) -> float:
        if label in self._codes:
            return self._codes[label]
        text = _text(label)
        if text in self._codes_of_text:
            return self._codes_of_text[text]
        if is_blank(text):
            return np.nan
        if stand_in := STAND_IN.fullmatch(text):
            return MAX_CATEGORIES + int(stand_in[1])
        digest = blake2b(text.encode(errors="replace"), digest_size=HASH_BYTES).digest()
        return MAX_CATEGORIES + int.from_bytes(digest)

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

    def describe(self, cells: Floats) -> str:
        return f"{len(self.levels):,} level{'s' * (len(self.levels) > 1)}: {listed(self.levels)}"


@dataclass(frozen=True)
class Ordered(Category):
    """Categories whose `levels` run from lowest to highest."""

    kind = "ordered"


def as_label(value: object) -> Label:
    """Other values, such as the intervals that pandas.cut makes, are known by their text."""
    if isinstance(value, Label):
        return value
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def whole_if_possible(label: Label) -> Label:
    """One missing cell turns a column of integer codes into floats."""
    return int(label) if isinstance(label, float) and label.is_integer() else label


def is_blank(label: Label) -> bool:
    return isinstance(label, str) and not label.strip()


def _text(label: Label) -> str:
    return str(whole_if_possible(label))


def sorted_levels(labels: Iterable[Label]) -> list[Label]:
    found = set(labels)
    # A bool column that happens to be constant must still accept the other value later.
    if all(isinstance(label, bool) for label in found):
        return [False, True]
    return sorted(found, key=lambda label: (isinstance(label, str), label))


def unseen(value: object, known: Sequence[Hashable]) -> str:
    """Words for a category that the training data did not have."""
    close = get_close_matches(str(value).casefold(), [str(c).casefold() for c in known], n=1)
    nearest_first = sorted(known, key=lambda category: str(category).casefold() not in close)
    return f"the category {value!r} was not in the training data, which had {listed(nearest_first)}"
