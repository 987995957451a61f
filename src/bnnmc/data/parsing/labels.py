"""Parsing category labels, and merging different spellings of the same one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bnnmc.data.checks import listed
from bnnmc.data.parsing.values import Parsed, distinct
from bnnmc.data.parsing.words import is_missing_label, loosely, tidy, unguarded

Label = str | int | float  # a category, as the user wrote it

# Among such codes, NA is North America or Namibia.
REGION = re.compile("[A-Z]{2}|APAC|EMEA|LATAM")
# In these, letter case tells the alleles apart: AA, Aa, aa, AaBb.
GENOTYPE = re.compile(r"(?:([a-z])\1)+")


def as_label(value: object) -> Label:
    """A value as a label. Other types, such as pandas.cut's intervals, become their text."""
    if isinstance(value, float) and value.is_integer():  # one NaN makes integer codes floats
        return int(value)
    if isinstance(value, Label):
        return value
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def plain_text(label: Label) -> str:
    return unguarded(tidy(str(as_label(label))))


def loose_label(value: object) -> str:
    """A key like `loosely`, which also ignores a final full stop and equates 2.0 with 2."""
    text = re.sub(r"(?<=\w)\.$", "", loosely(value))
    if GENOTYPE.fullmatch(text):
        return plain_text(str(value))
    whole, _, fraction = text.partition(".")
    return whole if whole.lstrip("-").isdigit() and not fraction.strip("0") else text


class Spellings:
    """Finds a label among known ones, in another letter case too unless case tells them apart."""

    def __init__(self, known: Iterable[Label]) -> None:
        self._exact = {label: k for k, label in enumerate(known)}
        # For a batch of "1", "2" and "x" that lacks the "x", and so was read as numbers.
        self._texts = {plain_text(label): k for label, k in self._exact.items()}
        loose = {loose_label(label): k for label, k in self._exact.items()}
        self._loose = loose if len(loose) == len(self._exact) else {}

    def position(self, label: Label) -> int | None:
        for known, key in (self._exact, label), (self._texts, plain_text(label)):
            if key in known:
                return known[key]  # type: ignore[index]
        return None if is_missing_label(label) else self._loose.get(loose_label(label))


def parse_labels(given: pd.Series, *, as_written: bool = False) -> Parsed:
    """Each label in its commonest spelling, and None for a mark such as NA.

    With `as_written`, only blank text is missing, and every spelling is a label of its own.
    """
    codes, values = distinct(given)
    labels: list[Label | None] = [as_label(value) for value in values]
    remark = None
    if as_written:
        labels = [None if isinstance(v, str) and not v.strip() else v for v in labels]
    else:
        kept = {label for label in labels if not is_missing_label(label)}
        if 2 * sum(bool(REGION.fullmatch(str(v))) for v in kept) > len(kept):
            kept.add("NA")
        labels = [label if label in kept else None for label in labels]
        labels, merged = _respelt(labels, np.bincount(codes + 1)[1:].tolist())
        if merged:
            row = int(np.isin(codes, [k for k, v in enumerate(labels) if v in merged]).argmax())
            remark = row, f"took {listed(merged)} as one label"
    found = np.fromiter([*labels, None], object)[codes]
    written = pd.Series(found, given.index, object, given.name)
    return Parsed(written, np.zeros(len(given), bool), remark=remark)


def _respelt(
    labels: list[Label | None], counts: list[int]
) -> tuple[list[Label | None], list[Label]]:
    """Give each label its commonest spelling. Also returns one merged set, as an example."""
    keys = [None if label is None else loose_label(label) for label in labels]
    if len(set(keys)) == len(set(labels)):
        return labels, []
    groups = defaultdict[str, Counter[Label]](Counter)
    for key, label, count in zip(keys, labels, counts, strict=True):
        if key is not None and label is not None:
            groups[key][label] += count
    # The text breaks a tie, so that the order of the rows does not.
    usual = {key: max(own, key=lambda v: (own[v], str(v))) for key, own in groups.items()}
    example = next(list(own) for own in groups.values() if len(own) > 1)
    return [None if key is None else usual[key] for key in keys], example
