"""The command line's messages: results go to stdout, and all else to stderr."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TextIO

from bnnmc.cli.options import ROLES

WORDS = {
    "n_warmup": "--warmup",
    "n_draws": "--draws",
    "raise effort, or n_warmup": "raise --effort, or --warmup",
    "n_chains": "--chains",
    "random_state": "--seed",
    "groups=": "--group",
    "cv=TimeSeriesSplit()": "--time",
    "cv=KFold(shuffle=True)": "--random-folds",
    "resume()": "bnnmc resume",
    "categorical=": "--categorical",
    "Outcome(lower=0)": "--outcome 0..",
    "monotone needs": "--monotone needs",
    "monotone names": "--monotone names",
    "Columns of X": "columns",
    "X, column": "column",
    "X has": "the table has",
    "make it an ordered categorical": "give it as numbers",
    "missing_values=[]": "--missing none",
    "time=None": "--time none",
    "all_new=True": "--all-new",
    "identities=False": "--no-identities",
    "y, column": "column",
    "y is FAILED": "a result is FAILED",
    **{f"{role}=": f"--{role}" for role in ROLES},
    **{f"{role} needs": f"--{role} needs" for role in ROLES},
    "by_row['overlap']": "bnnmc.contrast in Python",
}
SETTING = r"""(?P<name>inputs|noise|outcome)=['"](?P<value>\w+)['"]"""
# Quoted text and paths come from the user, so they are not reworded.
LIBRARY_WORDS = re.compile(
    rf"(?<!\w)'[^']*'|(?<![\w/\\.-])"
    rf"(?:{SETTING}|{'|'.join(map(re.escape, WORDS))})(?![\w/\\-]|\.\w)"
)


def show(result: object) -> None:
    for line in str(result).split("\n"):
        # Advice comes in sentences. Other lines are rows of a table, named by the user.
        print(printable(with_flags(line) if line.endswith(".") else line))


def say(text: str) -> None:
    try:
        print(f"bnnmc: {printable(' '.join(text.splitlines()))}", file=sys.stderr, flush=True)
    except OSError:  # a message that nobody reads must not end the work
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """Send a broken stream nowhere. Otherwise Python fails again as it flushes on the way out."""
    with suppress(OSError), open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def warn(text: str) -> None:
    say(f"warning: {text}")


def printable(text: str) -> str:
    """Escape control characters, so that a table's text cannot command the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def with_flags(text: str) -> str:
    """Replace the Python arguments in a library message with the command line's flags."""

    def reworded(found: re.Match[str]) -> str:
        if found["name"]:
            return f"--{found['name']} {found['value']}"
        return WORDS.get(found[0], found[0])

    return LIBRARY_WORDS.sub(reworded, text)


@contextmanager
def in_table_terms(
    line_words: str, lines: Sequence[int], targets: Sequence[str] = ()
) -> Iterator[None]:
    """Reword an error about a row of X or y to name the file's line and the target's column."""
    try:
        yield
    except ValueError as error:
        found = re.match(r"(?:X|(y)), row (\d+)(?(1)(?:, column (\d+))?)", str(error))
        if not found:
            raise
        place = f"{line_words} {lines[int(found[2])]}"
        if found[1] and targets and not str(error).startswith(", column", found.end()):
            place += f", column {targets[int(found[3] or 0)]!r}"
        raise ValueError(place + str(error)[found.end() :]) from None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[object], at_most: int = 8) -> str:
    more = f" and {len(items) - at_most:,} more" if len(items) > at_most else ""
    return ", ".join(map(repr, items[:at_most])) + more
