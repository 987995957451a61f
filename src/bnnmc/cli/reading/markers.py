"""Reading the indicator column of --censored or --event, and catching one read backwards."""

import re
import shlex
from typing import NamedTuple

import pandas as pd

from bnnmc.cli.messages import listed
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.values import ValueReader
from bnnmc.data.parsing.labels import loose_label
from bnnmc.data.parsing.words import is_missing_label, loosely

TRUTHS = dict.fromkeys(["1", "true", "yes", "y", "t"], True)
TRUTHS |= dict.fromkeys(["0", "false", "no", "n", "f"], False)
SIDES = {word: int(truth) for word, truth in TRUTHS.items()} | {"=": 0, "": 0}
SIDES |= dict.fromkeys(["above", "right", ">"], 1) | dict.fromkeys(["-1", "below", "left", "<"], -1)

# Words in a column's name or values that mean that the event happened, or that it has not.
EVENT = re.compile(
    r"events?|die[ds]|dead|deaths?|deceased|fail(ed|s|ures?)?|broken?|observed|exact|uncensored"
    r"|(relaps|churn|recurr|default|arrest|ruptur|fractur|progress)(e|ed|ence|ion)?"
)
NO_EVENT = re.compile(r"cens(or(ed|ing)?)?|alive|living|surviv(ed|or)|running|ongoing|suspended")
NEGATIONS = {"no", "not", "non", "never", "free"}
# Survival tables usually, but not always, give these names to the event indicator.
DOUBTFUL_NAMES = {"status", "outcome", "delta"}


class Marker(NamedTuple):
    column: int
    value: str | None
    is_event: bool  # the marked rows are those that are not censored

    @classmethod
    def find(cls, table: Table, option: str, is_event: bool) -> "Marker":
        """Parse an option of the form COL or COL=VALUE."""
        if "=" not in option or loosely(option) in map(loosely, table.names):
            return cls(table.find(option), None, is_event)
        name, _, value = option.rpartition("=")
        return cls(table.find(name), value, is_event)


def marked_sides(reader: ValueReader, marker: Marker) -> pd.Series:
    """1 where the truth is above the target, -1 where it is below, and 0 where it is the target."""
    column, value, is_event = marker
    name, cells = reader.table.names[column], reader.table.cells[column]
    words = cells.map(loose_label)
    _check_sense(name, value, is_event, is_coded=bool(words.isin(TRUTHS).any()))
    if value is not None:
        stated = _truth_or_self(loose_label(value))
        is_marked, is_coded = words.map(_truth_or_self) == stated, words.isin(TRUTHS)
        # Beside "failed", a 1 could mean either.
        is_unclear = is_coded & (_says_event(value) is not None) | cells.map(is_missing_label)
        reader.refuse(column, is_unclear & ~is_marked, "does not say whether the row is censored")
        says_no_event = words.map({word: _says_event(word) is False for word in words.unique()})
        return ((is_marked != is_event) | says_no_event).astype(int)
    coded = {word: int(not truth) for word, truth in TRUTHS.items()} if is_event else SIDES
    named = {w: int(not sense) for w in words.unique() if (sense := _says_event(w)) is not None}
    sides, flag = words.map(named | coded), _flag(is_event, f"{name}=VALUE")
    wanted = "1 or 0" if is_event else "1, 0 or -1"
    reader.refuse(column, sides.isna(), f"is not {wanted} (or pass {flag} with the rows' value)")
    return sides.fillna(0).astype(int)


def check_value_occurs(table: Table, marker: Marker) -> None:
    """Refuse a stated value that no row has, since it is probably a typo."""
    if marker.value is None:
        return
    words = table.cells[marker.column].map(loose_label)
    if _truth_or_self(loose_label(marker.value)) not in set(map(_truth_or_self, words)):
        raise ValueError(
            f"{_flag(marker.is_event)}: {table.names[marker.column]!r} is never "
            f"{marker.value!r}; it has {listed(list(words.unique()))}"
        )


def _check_sense(name: str, value: str | None, is_event: bool, is_coded: bool) -> None:
    truth = True if value is None else TRUTHS.get(loose_label(value))
    if value is None and not is_coded:  # words such as "dead" and "alive" speak for themselves
        return
    if truth is None:
        marks_event = _says_event(str(value))
    elif (marks_event := _says_event(name)) is not None:
        marks_event = marks_event == truth
    option = name if value is None else f"{name}={value}"
    if marks_event is not None and marks_event != is_event:
        rows = "whose event happened" if marks_event else "that are censored"
        raise ValueError(
            f"{_flag(is_event, option)} would read the table backwards, since it marks the rows "
            f"{rows}: pass {_flag(marks_event, option)}"
        )
    if (
        marks_event is None
        and value is None
        and not is_event
        and DOUBTFUL_NAMES & set(_words(name))
    ):
        raise ValueError(
            f"1 in {name!r} may mean an event or a censored row: pass {_flag(True, name)} for the "
            f"first, or {_flag(False, f'{name}=1')} for the second"
        )


def _says_event(text: str) -> bool | None:
    """Whether the words mean that the event happened. None if they say neither, or both."""
    words = _words(text)
    event, no_event = (any(map(kind.fullmatch, words)) for kind in (EVENT, NO_EVENT))
    return None if event == no_event else event == NEGATIONS.isdisjoint(words)


def _words(text: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower())


def _truth_or_self(word: str) -> bool | str:
    """Normalise truth values, so that 1, yes and TRUE compare equal."""
    return TRUTHS.get(word, word)


def _flag(is_event: bool, option: str = "") -> str:
    return f"--{'event' if is_event else 'censored'} {shlex.quote(option) * bool(option)}".strip()
