"""Fitting long names into a few letters, so that different names still read differently."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate, takewhile
from unicodedata import east_asian_width

FEWEST_LETTERS = 5  # in which a difference can be shown
WORD = r"[^\W_]{1,10}"  # or as much of one as is worth keeping beside a difference


def width(text: str) -> int:
    """The display width in Latin letters. A Chinese, Japanese or Korean character takes two."""
    return sum(1 + (east_asian_width(letter) in "WF") for letter in text)


def shortened(names: Sequence[str], letters: int) -> list[str]:
    """Each within that width. As a last resort, those that would look alike are numbered."""
    labels = _by_differences([*dict.fromkeys(names)], letters)
    counts = Counter(labels.values())
    for k, name in enumerate(sorted(own for own in labels if counts[labels[own]] > 1), 1):
        labels[name] = _elided(name, letters - len(f" #{k}")) + f" #{k}"
    return [labels[name] for name in names]


def _by_differences(names: list[str], letters: int) -> dict[str, str]:
    """Both ends of each name; or where that is not enough, its start and the part that differs."""
    labels, alike = {name: _elided(name, letters) for name in names}, defaultdict(list)
    for name, label in labels.items():
        alike[label].append(name)
    for group in (own for own in alike.values() if len(own) > 1):
        room = letters - letters // 4 - 2
        start, parts = _differences(group, room)
        if room >= FEWEST_LETTERS and parts != group:
            short = _by_differences([*dict.fromkeys(parts)], room)
            head = _head(group[0][:start], letters - 2 - max(map(width, short.values())))
            for name, part in zip(group, parts, strict=True):
                is_cut = len(head) < start, start + len(part) < len(name)
                labels[name] = head + "…" * is_cut[0] + short[part] + "…" * is_cut[1]
    return labels


def _differences(names: list[str], letters: int) -> tuple[int, list[str]]:
    """The start of the words that differ, and those words, with the one before if it fits."""
    n_first = _n_shared(names)
    n_last = _n_shared([name[n_first:][::-1] for name in names])
    n_last = len(re.sub(rf"\A{WORD}", "", names[0][len(names[0]) - n_last :]))
    for context in rf"{WORD}[\W_]+({WORD})?\Z", rf"{WORD}\Z":
        start = len(re.sub(context, "", names[0][:n_first]))
        parts = [name[start : len(name) - n_last] for name in names]
        if max(map(width, parts)) <= letters:
            break
    return start, parts


def _n_shared(texts: list[str]) -> int:
    """The length of their common start."""
    return sum(1 for _ in takewhile(lambda own: len(set(own)) == 1, zip(*texts, strict=False)))


def _head(text: str, letters: int) -> str:
    return text[: sum(total <= letters for total in accumulate(map(width, text)))]


def _elided(text: str, letters: int) -> str:
    if width(text) <= letters:
        return text
    return f"{_head(text, (letters - 1) // 2)}…{_head(text[::-1], letters // 2)[::-1]}"


def lines(text: str, letters: int) -> list[str]:
    """Broken after a word if one ends in the second half of a line, or else anywhere."""
    found = []
    while width(text) > letters:
        line = _head(text, letters) or text[0]
        end = max(text.rfind(" ", 0, len(line) + 1), *(line.rfind(mark) + 1 for mark in "…_-/"))
        line = text[:end] if end > len(line) // 2 else line
        found.append(line)
        text = text[len(line) :].removeprefix(" ")
    return [*found, text] if text or not found else found
