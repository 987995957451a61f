"""What one cell holds: a number in either notation, a missing value, a date or a word."""

import math
import re
import unicodedata
from datetime import date, time, timedelta
from typing import NamedTuple

# A workbook's cells keep their types. None stands beyond the end of a line that is too short.
Temporal = date | time | timedelta
Cell = str | float | Temporal | None

UNCALCULATED = (
    "\0formula"  # one whose value was never saved; `tidy` keeps real text from being this
)

MISSING_LABELS = {"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", "NaT"}
MISSING_NUMBERS = {"", "na", "n/a", "n.a.", "nan", "null", "none", "<na>", "?", ".", "-", "--"}
# Such as #DIV/0!, #SPILL! and #NAME?, in any language; ##### is a number too wide for its column.
_CAPITALS = "A-ZÀ-Þ\u0410-\u042f"
SPREADSHEET_ERROR = re.compile(
    rf"#[¡¿]?[{_CAPITALS}][{_CAPITALS}/0_]+[!?]|#(N/[ABD]|NV|\u041d/\u0414|GETTING_DATA)"
    r"|Err:5\d\d|#{5,}"
)
CURRENCY = re.compile("[$€£¥₹₩₽]")

_PLAIN_SIGNS = str.maketrans("\u2212\u2013\u2014\u2019\u00a0\u2009\u202f", "---'   ")
_PLAIN_SIGNS |= {full_width: full_width - 0xFEE0 for full_width in range(0xFF01, 0xFF5F)}
_ACCOUNTING_NEGATIVE = re.compile(r"\(([\d.,' ]+)\)|([\d.,' ]+)-")
_MONEY = re.compile(
    rf"([-+(]?){CURRENCY.pattern} *([-(\d.][\d.,' ]*[-)]?)"
    rf"|([-+(]?\d[\d.,' ]*?) ?{CURRENCY.pattern}(\)?)"
)
_DATE_OR_TIME = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d){1,2})([T ]\d\d?:.*)?"
    r"|\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AP]M)?"
    r"|\d\d?[-. ]+[^\W\d]{3,9}[-. ]+(\d\d){1,2}|[^\W\d]{3,9}\.? \d\d?, \d{4}"
)
_BOUND = re.compile("([<>\uff1c\uff1e]=?|[≤≥]) *(.+)")
_QUANTITY = re.compile(r"([$€£¥]? ?)[-+]?\d[\d.,]*( ?[^\d\s.,_-]\S{0,7})?")


class Percentage(float):
    """A workbook's number that is shown with a percent sign: 0.11 for 11%."""


class Bound(NamedTuple):
    """A cell such as <0.05 or ≥100."""

    side: int  # on which the truth lies: -1 below, 1 above
    number: str
    inclusive: bool


def _notation(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{thousands}' ])\d{{3}}(?:(?P=mark)\d{{3}})*"
    in_lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    digits = rf"(?:\d+|{grouped}|{in_lakhs})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[-+]?(?:{digits})(?:[eE][-+]?\d+)?")


_WITH_POINT, _FROM_POINT = _notation(".", ","), str.maketrans("", "", ",' ")
_WITH_COMMA, _FROM_COMMA = _notation(",", "."), str.maketrans(",", ".", ".' ")


def readings(cell: Cell) -> tuple[float, float]:
    """The cell's value with a decimal point and with a decimal comma; NaN where it has none."""
    if not isinstance(cell, str):
        return (cell, cell) if isinstance(cell, int | float) else (math.nan, math.nan)
    text = cell if cell.isascii() else cell.translate(_PLAIN_SIGNS)
    if text.startswith(("'", '="')):  # how exports keep a spreadsheet from reformatting a cell
        text = text.removeprefix("=").strip("'\"")
    if money := _MONEY.fullmatch(text):
        text = "".join(filter(None, money.groups()))
        text = "0" if text == "-" else text  # as the accounting format shows it
    if text.endswith(("%", ")", "-")):
        if negative := _ACCOUNTING_NEGATIVE.fullmatch(text):
            text = "-" + (negative[1] or negative[2])
        elif text.endswith("%"):
            text = text[:-1].rstrip() + "e-2"
    return (
        float(text.translate(_FROM_POINT)) if _WITH_POINT.fullmatch(text) else math.nan,
        float(text.translate(_FROM_COMMA)) if _WITH_COMMA.fullmatch(text) else math.nan,
    )


def is_number(cell: Cell) -> bool:
    return not all(map(math.isnan, readings(cell)))


def as_bound(cell: Cell) -> Bound | None:
    bound = _BOUND.fullmatch(cell) if isinstance(cell, str) else None
    if bound and is_number(bound[2]):
        return Bound(-1 if bound[1][0] in "<≤\uff1c" else 1, bound[2], bound[1][-1] in "=≤≥")
    return None


def is_filled(cell: Cell) -> bool:
    return cell is not None and cell != ""


def is_missing_number(cell: Cell) -> bool:
    """Wider than `is_missing_label`, since "None", "Na" and "-" are fair names of categories."""
    return is_missing_label(cell) or str(cell).translate(_PLAIN_SIGNS).lower() in MISSING_NUMBERS


def is_missing_label(cell: Cell) -> bool:
    return cell in (None, UNCALCULATED) or cell in MISSING_LABELS or is_error(cell)


def is_error(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(SPREADSHEET_ERROR.fullmatch(cell))


def is_percentage(cell: Cell) -> bool:
    return cell.endswith(("%", "\uff05")) if isinstance(cell, str) else isinstance(cell, Percentage)


def is_date(cell: Cell) -> bool:
    return isinstance(cell, Temporal) or bool(_DATE_OR_TIME.fullmatch(str(cell)))


def unit_of(cell: Cell) -> str | None:
    """The "kg" of "12 kg"."""
    quantity = _QUANTITY.fullmatch(str(cell))
    return (quantity[1] + (quantity[2] or "")).strip() or None if quantity else None


def tidy(text: str) -> str:
    """Without padding, and with each accent in one form, so that equal text compares equal."""
    if text.isascii():
        return text.strip(" \t\r\n\0")
    return unicodedata.normalize("NFC", text).strip().strip("\0\ufeff\u200b")


def loosely(text: object) -> str:
    """A key under which spellings that differ only in spaces or letter case are the same."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def loose_label(cell: object) -> str:
    """As `loosely`, and 2.0 is 2."""
    text = loosely(cell)
    whole, _, fraction = text.partition(".")
    return whole if whole.lstrip("-").isdigit() and not fraction.strip("0") else text
