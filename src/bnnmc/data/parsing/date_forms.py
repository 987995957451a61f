"""The recognised date formats, and parsing one date into its fields."""

import re
from contextlib import suppress
from datetime import date
from typing import NamedTuple

MONTHS = ["january", "february", "march", "april", "may", "june", "july", "august"]
MONTHS += ["september", "october", "november", "december"]
_MONTH_NUMBERS = {name[:n]: k for k, name in enumerate(MONTHS, 1) for n in (3, 4, len(name))}

_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\.?)?"
_OFFSET = r" ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)"
_THEN_TIME = rf"(?:(?:t|:|,? +(?:at )?)(?P<clock>{_CLOCK})(?P<offset>{_OFFSET})?)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? )?"
_PARTS = {
    "Y": r"(?P<year>\d{4})",
    "R": r"(?P<year>(?:1[89]|2[01])\d\d)",  # a recent one, where little else marks a date
    "y": r"(?P<year>\d\d)",
    "Yy": r"(?P<year>\d{4}|\d\d)",
    "m": r"(?P<month>\d\d?)",
    "mm": r"(?P<month>\d\d)",
    "name": r"(?P<name>[a-z]{3,9})\.?",
    "d": r"(?P<day>\d\d?)(?:st|nd|rd|th)?",
    "a": r"(?P<first>\d\d?)",  # the day or the month
    "b": r"(?P<second>\d\d?)",
    "s": r"(?:[-/]|\. ?)",
}
# pandas reads nearly anything as a date ("May", "3", "1.2.3"), so these say what may be one.
_DAYS = [
    r"{Y}{s}{m}{s}{d}\.?",
    r"{a}{s}{b}{s}{Y}\.?",
    r"{a}/{b}/{y}",
    r"(?=\d\d\.\d\d){a}\.{b}\.{y}",
    r"(?P<dashed>(?=\d\d-\d\d)){a}-{b}-{y}",
    r"{d}(?:[- /]|\. ?| of )?{name}(?:[- /]|, )?{Yy}",
    r"{name}[- ]{d}(?:,? |-){Y}",
    r"{Y}[- /]{name}[- /]{d}",
    r"{Y}[年년] ?{m}[月월] ?{d}[日일]",
    r"{R}{mm}(?=\d\d){d}",
]
_OTHERS = [
    r"{R}{mm}(?=\d{{2}}t?\d{{4}}){d}t?(?P<digits>\d{{4}}|\d{{6}})(?P<offset>z)?",
    r"{name}(?:[- /]|, )?{Y}",
    r"{Y}[- /]?{name}",
    r"(?P<yearless>){name}-{y}",
    r"{name} ?'{y}",
    r"{Y}-{m}-{d}/\d{{4}}-\d\d-\d\d",  # a week, as pandas writes it
    r"{R}(?:[- ]?m){m}",
    r"(?P<season>){m}[-/]{R}",
    r"{Y}[年년] ?{m}[月월]",
    r"(?P<season>){R}[-/]{mm}",
    r"{Y}[- /:]?q(?P<quarter>[1-4])",
    r"q(?P<quarter>[1-4])[- /]?{Y}",
    r"{Y}[- ]?w(?P<week>\d\d?)",
]
FORMS = [re.compile(_WEEKDAY + form.format(**_PARTS) + _THEN_TIME, re.I) for form in _DAYS]
FORMS += [re.compile(form.format(**_PARTS), re.I) for form in _OTHERS]
# Nearly one of the forms: a month in another language, or a day and month of one digit each.
UNKNOWN_FORM = re.compile(
    r"\d\d?([-/.])\d\d?\1(\d\d){1,2}([T ]\d\d?:.*)?|\d{4}([-/.])\d\d?\4\d\d?[T ]\d\d?:.*"
    r"|\d\d?[-. ]+[^\W\d]{3,9}[-. ]+(\d\d){1,2}|[^\W\d]{3,9}\.? \d\d?, \d{4}"
)


class Written(NamedTuple):
    """The parts of a date. A month, quarter or week stands for its first day."""

    year: int
    month: int
    day: int
    clock: str = ""  # with any UTC offset
    is_short: bool = False  # the year has two digits
    has_offset: bool = False
    may_swap: bool = False  # 03/04/2024, whose parts are given month first
    may_be_year_first: bool = False  # 21-03-15
    may_be_season: bool = False  # 2011-12, or the lot 7/2024
    may_be_yearless: bool = False  # Jan-20

    def iso(self, day_first: bool | None, first_year: int) -> str:
        """Years of two digits lie in the century that starts with `first_year`."""
        year = first_year + (self.year - first_year) % 100 if self.is_short else self.year
        month, day = (self.day, self.month) if self.may_swap and day_first else self[1:3]
        return f"{year:04}-{month:02}-{day:02} {self.clock}".rstrip()

    @property
    def is_possible(self) -> bool:
        low, high = sorted(self[1:3]) if self.may_swap else self[1:3]
        return 1 <= low <= 12 and 1 <= high <= 31


def written_date(text: str) -> Written | None:
    found = next(filter(None, (form.fullmatch(text) for form in FORMS)), None)
    if found is None:
        return None
    parts = {name: part for name, part in found.groupdict().items() if part is not None}
    year, month = int(parts["year"]), int(parts.get("month") or parts.get("first") or 0)
    if "week" in parts:
        with suppress(ValueError):
            return Written(*date.fromisocalendar(year, int(parts["week"]), 1).timetuple()[:3])
    if "quarter" in parts:
        month = 3 * int(parts["quarter"]) - 2
    if "name" in parts and not (month := _MONTH_NUMBERS.get(parts["name"].lower(), 0)):
        return None
    clock = parts.get("clock") or ":".join(re.findall("..", parts.get("digits", "")))
    clock = re.sub(r"\.(?!\d)", "", clock).replace(",", ".") + parts.get("offset", "").upper()
    day = int(parts.get("day") or parts.get("second") or 1)
    doubts = (name in parts for name in ("offset", "first", "dashed", "season", "yearless"))
    return Written(year, month, day, clock, len(parts["year"]) == 2, *doubts)
