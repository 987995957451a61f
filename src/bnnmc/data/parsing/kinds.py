"""Which kind of value a column of text or objects holds."""

from collections import Counter
from itertools import islice
from typing import Literal

import numpy as np
import pandas as pd

from bnnmc.data.parsing.date_forms import UNKNOWN_FORM
from bnnmc.data.parsing.dates import as_written
from bnnmc.data.parsing.numbers import is_number, unit_of
from bnnmc.data.parsing.times import is_duration, seconds_of_day
from bnnmc.data.parsing.values import distinct
from bnnmc.data.parsing.words import is_missing_number

Kind = Literal["number", "date", "time", "duration", "category"]
NOUNS = {"number": "a number", "date": "a date", "time": "a time of day", "duration": "a duration"}

# The kind is judged from a random sample of this many rows.
SAMPLE_ROWS = 2000
# A mix of numbers and words, as in "1", "2", "3+", is categorical only if words fill this fraction
# and count of the rows, and there are few distinct numbers or many distinct words.
MIN_WORD_SHARE, MIN_WORD_ROWS, FEW_VALUES = 0.1, 3, 12
# Text is a quantity if UNIT_SHARE of its values end in the same unit, unlike the flats 1A and 1B.
# A few values that occur LEAST_REPEATS times on average are accepted as categories anyway.
UNIT_SHARE, LEAST_REPEATS = 0.75, 1.5
ORDINALS = ("st", "nd", "rd", "th")


def kind_of(given: pd.Series, *, may_be_codes: bool = True) -> Kind:
    """The kind of most values; the rest count as typos. `may_be_codes` allows "1", "2", "3+"."""
    counts = _sample(given)
    if all(isinstance(value, bool) for value in counts):
        is_mixed = pd.api.types.infer_dtype(given) == "mixed-integer"  # True hides 1
        return "number" if is_mixed else "category"
    n_rows = counts.total()

    def rows_of(values: list[object]) -> int:
        return sum(counts[value] for value in values)

    words = [value for value in counts if not is_number(value)]
    dates = [value for value in words if _is_date(value)]
    if dates:
        dates += [value for value in counts if is_number(value) and _is_date(value)]
    is_season = len(dates) < len(counts) and all(_may_be_season(value) for value in dates)
    if 2 * rows_of(dates) > n_rows and not is_season:
        return "date"
    if 2 * rows_of(words) <= n_rows:
        are_common = rows_of(words) >= max(MIN_WORD_ROWS, MIN_WORD_SHARE * n_rows)
        like_labels = len(counts) - len(words) <= FEW_VALUES or len(words) > FEW_VALUES
        return "category" if may_be_codes and are_common and like_labels else "number"
    times = [value for value in words if np.isfinite(seconds_of_day(value))]
    spans = [value for value in words if is_duration(value) and np.isnan(seconds_of_day(value))]
    if 2 * rows_of(times + spans) <= n_rows:
        return "category"
    return "duration" if spans else "time"


def doubt_of_labels(labels: pd.Series) -> str | None:
    """A complaint if the labels are really numbers with units or unparsed dates, else None."""
    counts = _sample(labels)
    if len(counts) <= FEW_VALUES and counts.total() >= LEAST_REPEATS * len(counts):
        return None
    dates = [label for label in counts if UNKNOWN_FORM.fullmatch(str(label))]
    if 2 * len(dates) > len(counts):
        return (
            f"holds dates or times in a form that is not known, such as {dates[0]!r}: "
            "write them like 2024-03-25 14:30:00"
        )
    for unit, count in Counter(filter(None, map(unit_of, counts))).most_common(1):
        if count > max(1, UNIT_SHARE * len(counts)) and unit not in ORDINALS:
            return f"holds numbers with the unit {unit!r}: move the unit to the header"
    return None


def looks_like_time(value: object) -> bool:
    """Whether it is a date, a time of day or a duration, even in an unsupported format."""
    is_known = _is_date(value) or is_duration(value) or np.isfinite(seconds_of_day(value))
    return not is_number(value) and bool(is_known or UNKNOWN_FORM.fullmatch(str(value)))


def _sample(given: pd.Series) -> Counter[object]:
    """The number of rows that hold each value, without the missing ones."""
    codes, values = distinct(given)
    shuffled = np.random.default_rng(0).permutation(codes[codes >= 0])
    filled = (values[code] for code in shuffled if not is_missing_number(values[code]))
    return Counter(islice(filled, SAMPLE_ROWS))


def _is_date(value: object) -> bool:
    return (written := as_written(value)) is not None and written.is_possible


def _may_be_season(value: object) -> bool:
    return (written := as_written(value)) is not None and written.may_be_season
