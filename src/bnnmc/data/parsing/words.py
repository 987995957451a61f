"""Text as people type it: stray spaces, letter case, and the marks for a missing value."""

import re
import unicodedata

# What programs write for a missing value, in any kind of column.
MISSING = {"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", "NaT"}
# Among numbers and dates these count too, in any letter case. Among labels, "None", "Na" and "-"
# are valid names.
MISSING_AMONG_NUMBERS = {mark.lower() for mark in MISSING}
MISSING_AMONG_NUMBERS |= {"n.a.", "#n/a", "none", "missing", "unknown", "?", ".", "-", "--", "---"}

# Such as #DIV/0!, #SPILL! and #NAME?, in any language; ##### is a number too wide for its column.
_CAPITALS = "A-ZÀ-Þ\u0410-\u042f"
SPREADSHEET_ERROR = re.compile(
    rf"#[¡¿]?[{_CAPITALS}][{_CAPITALS}/0_]+[!?]|#(N/[ABD]|NV|\u041d/\u0414|GETTING_DATA)"
    r"|Err:5\d\d|#{5,}"
)
# The apostrophe that keeps a spreadsheet from running text such as +ve as a formula.
FORMULA_GUARD = re.compile("(?<![^,;\t|\r\n])'(?=[ \"]*[-=+@\uff1d\uff0b\uff0d\uff20])")
FAILURE = re.compile(r"fail(ed|ure)?\b", re.IGNORECASE)

_ASCII_SIGNS = str.maketrans("\u2212\u2013\u2014\u2019\u00a0\u2009\u202f", "---'   ")
_ASCII_SIGNS |= {full_width: full_width - 0xFEE0 for full_width in range(0xFF01, 0xFF5F)}


def tidy(text: str) -> str:
    """Strip padding and normalise accents, so that equal text compares equal."""
    if text.isascii():
        return text.strip(" \t\r\n\0")
    return unicodedata.normalize("NFC", text).strip().strip("\0\ufeff\u200b")


def with_ascii_signs(text: str) -> str:
    """`tidy`, with Unicode minus signs, spaces and digits converted to ASCII."""
    return tidy(text if text.isascii() else text.translate(_ASCII_SIGNS))


def unguarded(text: str) -> str:
    return FORMULA_GUARD.sub("", text) if "'" in text else text


def loosely(text: object) -> str:
    """A key under which spellings that differ only in spaces or letter case are the same."""
    return " ".join(unicodedata.normalize("NFKC", unguarded(tidy(str(text)))).casefold().split())


def is_error(value: object) -> bool:
    return isinstance(value, str) and bool(SPREADSHEET_ERROR.fullmatch(tidy(value)))


def is_failure(value: object) -> bool:
    """Whether a result is FAILED, perhaps with a reason after it."""
    return isinstance(value, str) and bool(FAILURE.match(tidy(value)))


def is_missing_label(value: object) -> bool:
    return value is None or (isinstance(value, str) and tidy(value) in MISSING) or is_error(value)


def is_missing_number(value: object) -> bool:
    is_mark = isinstance(value, str) and with_ascii_signs(value).lower() in MISSING_AMONG_NUMBERS
    return is_mark or is_missing_label(value)
