"""From the text of categories to their cells, as `Category.read` has it.

A text is looked for among the known levels. Failing that it is hashed, which finds another spelling
of a level, or an id that the file must not list, and otherwise gives a new level its code.
"""

import re
from collections.abc import Sequence
from string import ascii_lowercase

import numpy as np

from bnnmc.data.columns.category import HIDDEN, MAX_CATEGORIES, Category, _digest
from bnnmc.data.parsing.labels import plain_text
from bnnmc.data.parsing.words import MISSING
from bnnmc.export.control import Arrays, branch, looked_up
from bnnmc.export.hashes import MOST_CHARACTERS, characters, digests
from bnnmc.export.tensor import Array, matches

UNREAD = -1.0  # the cell of a text that the graph cannot place
HIDDEN_ID = re.compile(HIDDEN.format(r"(\d+)"))
HASHABLE = f"[ -~]{{1,{MOST_CHARACTERS}}}"
# The texts that `loose_label` treats in ways of their own.
GENOTYPE = f"(?i:{'|'.join(2 * letter for letter in ascii_lowercase)})+"
WHOLE, STOPPED = r"-*\d+\.0*", r".*\w\."
# And those whose reading the graph does not follow.
SPECIAL = "|".join(
    [
        rf"({GENOTYPE}|{WHOLE})\.",
        r""".*'[ "]*[-=+@].*""",  # perhaps a formula's guard
        r"#[A-Z#][^ ]+|Err:5\d\d",  # perhaps a spreadsheet's error
        r"(?i:<(id|new) .*)",
    ]
)


def is_hidden(column: Category) -> bool:
    """Whether its labels are those of a slim file's ids."""
    return all(HIDDEN_ID.fullmatch(str(level)) for level in column.levels)


def category_cells(columns: Sequence[Category], are_ids: Sequence[bool], texts: Array) -> Array:
    """(column,), from a text for each."""
    cells = []
    for k, (column, is_id) in enumerate(zip(columns, are_ids, strict=True)):
        listed = sorted(MISSING if is_id else MISSING | _spellings(column))
        codes = np.array([column._code(text) for text in listed], float)
        cells.append(looked_up(np.array(listed, object), codes, texts[k], UNREAD))
    found = np.stack(cells)
    is_unread = found == UNREAD

    def with_hashes() -> Arrays:
        return [np.where(is_unread, _by_hashes(columns, texts), found)]

    return branch(is_unread.any(), with_hashes, found)[0]


def _spellings(column: Category) -> set[str]:
    found = {text for level in column.levels for text in (str(level), plain_text(level))}
    # One missing cell makes floats of whole numbers.
    found |= {f"{level}.0" for level in column.levels if type(level) is int}
    return {text for text in found if text.encode(errors="replace").decode() == text}


def _by_hashes(columns: Sequence[Category], texts: Array) -> Array:
    def are(pattern: str) -> Array:
        return matches(texts, f" *({pattern}) *")

    codes, places, is_whole = characters(texts), np.arange(MOST_CHARACTERS), are(WHOLE)
    is_ink = codes > ord(" ")
    n_inked = is_ink.astype(np.int64).cumsum(axis=1)
    is_last = n_inked == n_inked[:, -1:]
    is_inside = is_ink | ((n_inked > 0) & ~is_last)
    is_cut = is_last & are(STOPPED)[:, None]
    is_cut |= ((codes == ord(".")).astype(np.int64).cumsum(axis=1) > 0) & is_whole[:, None]
    is_kept = is_inside & (is_ink | is_ink[:, np.maximum(places - 1, 0)]) & ~is_cut
    is_capital = (codes >= ord("A")) & (codes <= ord("Z")) & ~are(GENOTYPE)[:, None]
    lowered = codes + is_capital * (ord("a") - ord("A"))
    both = digests(np.concatenate([_closed_up(codes, is_inside), _closed_up(lowered, is_kept)]))
    cells = [
        _by_hash(column, both[k], both[len(texts) + k], is_whole[k])
        for k, column in enumerate(columns)
    ]
    return np.where(matches(texts, HASHABLE) & ~are(SPECIAL), np.stack(cells), UNREAD)


def _closed_up(codes: Array, is_kept: Array) -> Array:
    """With only the characters that are kept."""
    moves = is_kept.astype(np.int64).cumsum(axis=1)[:, :, None] == 1 + np.arange(codes.shape[1])
    return ((codes * is_kept)[:, None] @ moves)[:, 0]


def _by_hash(column: Category, plain: Array, loose: Array, is_whole: Array) -> Array:
    """From the hashes of a text's `plain_text` and `loose_label`."""
    cell, known = (MAX_CATEGORIES + plain).astype(float), column._spellings
    by_plain: dict[int, float] = {}
    # A new "7.0" is 7 among numbers, and itself among texts. Hidden ids may have been either.
    if is_hidden(column):
        by_loose = by_plain = {int(HIDDEN_ID.sub(r"\1", t)): k for t, k in known._texts.items()}
        cell = np.where(is_whole, UNREAD, cell)
    else:
        by_loose = {_digest(text): k for text, k in known._loose.items()}
        by_plain = {} if by_loose else {_digest(text): k for text, k in known._texts.items()}
        if not any(isinstance(level, str) for level in column.levels):
            cell = np.where(is_whole, MAX_CATEGORIES + loose, cell)
    by_plain = by_plain | {_digest(text): column._code(text) for text in sorted(MISSING)}
    for table, digest in (by_loose, loose), (by_plain, plain):
        cell = looked_up(np.array(list(table)), np.array(list(table.values()), float), digest, cell)
    return cell
