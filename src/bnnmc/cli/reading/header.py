"""Finding the header among titles, comments and export details, and reading its names."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from bnnmc.cli.reading.row import SEARCHED_ROWS, Row, is_quantity, is_word, pattern_of
from bnnmc.data.parsing.words import is_missing_number, loosely

MAX_LEVELS = 3


class Header(NamedTuple):
    start: int  # it takes up rows[start:stop]
    stop: int
    names: list[str]
    n_expected: int  # how many of the expected names it has


def find_header(rows: Sequence[Row], expected: Collection[str]) -> Header:
    """Take the first row with the most `expected` names, or else the first full row of text."""
    rows = rows[:SEARCHED_ROWS]
    keys = {loosely(name) for name in expected}
    widths = sorted(row.n_filled for row in rows)
    usual_width = widths[len(widths) // 2]

    def merit(position: int) -> tuple[int, bool, bool, bool, int, bool]:
        row = rows[position]
        n_names = sum(not is_missing_number(cell) for cell in row.cells)
        # One name fewer than there are columns is usual above an index column.
        is_full = n_names >= max(usual_width - 1, min(usual_width, 2))
        n_expected, is_text = _n_expected(_names(row, keys), keys), not row.has_number
        fullness = min(n_names, usual_width) if is_text else 0
        above_data = is_text and position + 1 < len(rows) and rows[position + 1].has_number
        return n_expected, is_full, is_text, not row.has_comment_mark, fullness, above_data

    cells = rows[max(range(len(rows)), key=merit)].cells
    best = next(position for position, row in enumerate(rows) if row.cells == cells)
    names = _names(rows[best], keys)
    plain = Header(best, best + 1, names, _n_expected(names, keys))
    return max([*_with_levels(rows, best, keys), plain], key=lambda header: header.n_expected)


def _n_expected(names: Sequence[str], keys: set[str]) -> int:
    return len(keys.intersection(map(loosely, names)))


def _names(row: Row, keys: set[str]) -> list[str]:
    names = [" ".join(str(cell).split()) for cell in row.cells]
    # numpy.savetxt puts "# " before a header, but "# of rooms" is a name.
    bare = names[0].removeprefix("# ")
    if loosely(bare) in keys or not (loosely(names[0]) in keys or bare.startswith("of ")):
        names[0] = bare
    return names


def _with_levels(rows: Sequence[Row], position: int, keys: set[str]) -> Iterator[Header]:
    """Candidate multi-row headers that include row `position`, where a name spans columns."""
    for depth in range(MAX_LEVELS, 1, -1):
        for start in range(max(position - depth + 1, 0), min(position + 1, len(rows) - depth)):
            stop = start + depth
            if rows[stop - 1].line - rows[start].line >= depth:
                continue
            paths = _paths([_names(row, keys) for row in rows[start:stop]])
            if not paths or any(row.has_quantity for row in rows[start : stop - 1]):
                continue
            names = _path_names(paths, keys)
            # The last row might be data, unless it has words above numbers or completes a name.
            below = (zip(paths, row.cells, strict=False) for row in rows[stop : stop + 2])
            heads_numbers = not rows[stop - 1].has_quantity and any(
                is_word(path[-1]) and is_quantity(cell) for pairs in below for path, cell in pairs
            )
            n_in_rows = _n_expected([name for path in paths for name in path], keys)
            if heads_numbers or _n_expected(names, keys) > n_in_rows:
                if index := _index_names(rows[stop:], paths):
                    names, stop = index + names[len(index) :], stop + 1
                yield Header(start, stop, names, _n_expected(names, keys))


def _paths(levels: list[list[str]]) -> list[tuple[str, ...]]:
    """Each column's names from the top down. Empty unless the levels form a tree."""
    width = len(levels[-1])
    if any(len(level) != width for level in levels) or levels[0][0].endswith(":"):
        return []
    if sum(map(bool, levels[0])) < 2:  # a title
        return []
    paths = [list(path) for path in zip(*levels, strict=True)]
    for left, path in pairwise(paths):
        # A name that spans columns may be written only above the first of them.
        if left[-1] and path[-1]:
            n_blank = len(list(takewhile(lambda name: not name, path)))
            path[:n_blank] = left[:n_blank]
    named = [tuple(path) for path in paths if path[0]]
    counts = [len({path[:depth] for path in named}) for depth in range(1, len(levels) + 1)]
    is_tree = len(set(counts)) == len(counts) and counts[-1] == len(named)
    return [tuple(path) for path in paths] if is_tree else []


def _path_names(paths: list[tuple[str, ...]], keys: set[str]) -> list[str]:
    """The lowest names if they differ, and otherwise joined to those above, as "load mean"."""
    tops, lowest = [path[0] for path in paths], [path[-1] for path in paths]
    shared_tops, shared_lowest = _repeated(tops), _repeated(lowest)
    must_join = any(path[0] in shared_tops and path[-1] in shared_lowest for path in paths)
    # The cell under a name that spans only one column may be its unit, not a name.
    prefers_lowest = _n_expected(lowest, keys) > _n_expected(tops, keys)

    def name(path: tuple[str, ...]) -> str:
        parts = list(dict.fromkeys(filter(None, path))) or [""]
        joined = [mark.join(parts) for mark in " _."]
        top = [] if parts[0] in shared_tops else parts[:1]
        low = [] if parts[-1] in shared_lowest else parts[-1:]
        if top:
            choices = low + top + joined if prefers_lowest else top + low + joined
        else:
            choices = joined + low if must_join else low + joined
        return next((choice for choice in choices if loosely(choice) in keys), choices[0])

    return [name(path) for path in paths]


def _repeated(names: list[str]) -> set[str]:
    return {name for name, count in Counter(names).items() if name and count > 1}


def _index_names(rows: Sequence[Row], paths: list[tuple[str, ...]]) -> list[str]:
    """Under several levels, pandas gives the names of the index a row of their own."""
    first, *others = rows
    names = first.cells[: first.extent]
    n_unnamed = len(list(takewhile(lambda path: not path[0], paths)))
    if len(names) != n_unnamed or not others or not all(map(is_word, names)):
        return []
    is_label = any(pattern_of(row.cells[0]) == pattern_of(names[0]) for row in others)
    return [] if is_label else [str(name) for name in names]
