"""Parsing numbers from text. The decimal mark is inferred from the data, never guessed."""

import math
import re
from collections.abc import Callable
from decimal import Decimal
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats, listed
from bnnmc.data.parsing.values import Ambiguous, Parsed, distinct, spread, unread_rows
from bnnmc.data.parsing.words import with_ascii_signs

MARKS = (".", ",")
SAME_SCALE = 2  # a number within this factor of the others' range is on their scale
CURRENCY = re.compile("[$€£¥₹₩₽]")

_PLAIN = re.compile(r"[-+]?(?:\d+|inf|infinity)", re.I | re.A)
_ONLY_WITH_POINT = re.compile(r"-?\d+\.(?:\d\d?|\d{4,})", re.A)
_ACCOUNTING_NEGATIVE = re.compile(r"\(([\d.,' ]+)\)|([\d.,' ]+)-")
_MONEY = re.compile(
    rf"([-+(]?){CURRENCY.pattern} *([-(\d.][\d.,' ]*[-)]?)"
    rf"|([-+(]?\d[\d.,' ]*?) ?{CURRENCY.pattern}(\)?)"
)
_BOUND = re.compile("([<>]=?|[≤≥]) *(.+)")
_QUANTITY = re.compile(r"[-+]?\d[\d.,]* ?((?!/\d)[^\d\s.,_-]\S{0,7})")


class Percentage(float):
    """A workbook's number that is shown with a percent sign: 0.11 for 11%."""


class Bound(NamedTuple):
    """A value such as <0.05 or ≥100."""

    side: int  # where the true value lies: -1 below, 1 above
    number: str
    inclusive: bool


def _notation(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{thousands}' ])\d{{3}}(?:(?P=mark)\d{{3}})*"
    in_lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    digits = rf"(?:\d+|{grouped}|{in_lakhs})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[-+]?(?:{digits})(?:[eE][-+]?\d+)?")


_WITH_POINT, _FROM_POINT = _notation(".", ","), str.maketrans("", "", ",' ")
_WITH_COMMA, _FROM_COMMA = _notation(",", "."), str.maketrans(",", ".", ".' ")


def readings(value: object) -> tuple[float, float]:
    """The number with a decimal point and with a decimal comma; NaN where there is none."""
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    if not isinstance(value, str):
        is_real = isinstance(value, Real | Decimal) and not isinstance(value, np.timedelta64)
        number = float(value) if is_real else math.nan  # type: ignore[arg-type]
        return number, number
    if _ONLY_WITH_POINT.fullmatch(value):  # most text is, so it goes first
        return float(value), math.nan
    text = with_ascii_signs(value)
    if _PLAIN.fullmatch(text):
        return float(text), float(text)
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


def is_number(value: object) -> bool:
    return not all(map(math.isnan, readings(value)))


def as_bound(value: object) -> Bound | None:
    bound = _BOUND.fullmatch(with_ascii_signs(value)) if isinstance(value, str) else None
    if bound and is_number(bound[2]):
        return Bound(-1 if bound[1][0] in "<≤" else 1, bound[2], bound[1][-1] in "=≤≥")
    return None


def unit_of(value: object) -> str | None:
    """The "kg" of "12 kg"."""
    quantity = _QUANTITY.fullmatch(str(value))
    return quantity[1] if quantity else None


def either_reading(given: pd.Series) -> Floats:
    """The numbers under whichever decimal mark fits, for use before the mark is known."""
    return np.asarray(np.fmin(*_both_ways(*distinct(given))))


def evident_mark(given: pd.Series) -> str | None:
    """The decimal mark under which more of the column's rows are numbers."""
    return _evident_mark(_both_ways(*distinct(given)))


def parse_numbers(
    given: pd.Series,
    mark: str | None,
    likely_mark: Callable[[str], str | None],
    currency: str | None = None,
) -> Parsed:
    """Parse numbers. `likely_mark` is called if the column leaves, say, 1,234 ambiguous."""
    codes, values = distinct(given)
    ways = _both_ways(codes, values)
    mark = mark or _evident_mark(ways)
    if mark is None and (differs := (ways[0] < ways[1]) | (ways[0] > ways[1])).any():
        row = int(differs.argmax())
        if (mark := likely_mark(text := str(given.iloc[row]))) is None:
            raise Ambiguous(row, f"{text} could be {ways[0, row]:g} or {ways[1, row]:g}", "decimal")
    numbers = ways[MARKS.index(mark or ".")]
    unread = unread_rows(codes, values, ~np.isfinite(numbers))
    currency = _one_currency(given.where(~np.isnan(numbers)), currency)
    numbers, remark = _on_one_scale(given, numbers)
    return Parsed(
        pd.Series(numbers, given.index, name=given.name),
        unread,
        mark,
        currency=currency,
        remark=remark,
    )


def _both_ways(codes: np.ndarray, values: list[object]) -> Floats:
    """(mark, row): the numbers read with a decimal point, and with a decimal comma."""
    ways = np.array([readings(value) for value in values], float).reshape(-1, 2)
    return np.stack([spread(each, codes) for each in ways.T])


def _evident_mark(ways: Floats) -> str | None:
    with_point, with_comma = (~np.isnan(ways)).sum(axis=1)
    return None if with_point == with_comma else "." if with_point > with_comma else ","


def _one_currency(amounts: pd.Series, known: str | None) -> str | None:
    signs = CURRENCY.findall("".join(each for each in amounts.tolist() if isinstance(each, str)))
    found = list(dict.fromkeys([known, *signs] if known else signs))
    if len(found) > 1:
        row = next(row for row, each in enumerate(amounts) if found[1] in str(each))
        raise Ambiguous(row, f"there are amounts in {listed(found)}: convert them to one currency")
    return found[0] if found else None


def _on_one_scale(given: pd.Series, numbers: Floats) -> tuple[Floats, tuple[int, str] | None]:
    """Reconcile stray percent signs: among 10 and 12, 11% is 11; among 0.10 and 0.12, 0.11."""
    tells = np.isfinite(numbers) & (numbers != 0)
    signed = np.fromiter(map(_is_percentage, given), bool, len(given)) & tells
    plain = tells & ~signed
    if not signed.any() or not plain.any():
        return numbers, None
    odd, factor = (signed, 100) if signed.sum() <= plain.sum() else (plain, 0.01)
    usual, typical = np.abs(numbers[tells & ~odd]), np.median(np.abs(numbers[odd]))
    low, high = usual.min() / SAME_SCALE, usual.max() * SAME_SCALE
    if low <= typical * factor <= high and not low <= typical <= high:
        numbers[odd] = [float(f"{number * factor:.15g}") for number in numbers[odd]]
    row = int(odd.argmax())
    return numbers, (
        row,
        f"only {signed.sum():,} of the column's {tells.sum():,} numbers have a percent sign; "
        f"read this one as {numbers[row]:g}, beside others near {np.median(usual):g}",
    )


def _is_percentage(value: object) -> bool:
    if isinstance(value, str):
        return value.rstrip().endswith(("%", "\uff05"))
    return isinstance(value, Percentage)
