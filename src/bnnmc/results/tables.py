"""Summary tables: aligned text in a terminal, HTML in a notebook, numbers by `to_frame`."""

import math
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame, Index

from bnnmc.data.thinning import evenly_spaced

MOST_ROWS = 60  # of a table that may be long


class Number(NamedTuple):
    """A cell that prints by a template of its own, such as "{:.1%}" or "{:.2f} ± {:.2f}"."""

    value: float
    template: str
    stderr: float | None = None


class Table(str):
    """What `summary()` returns: aligned text, which a notebook shows as HTML.

    Examples
    --------
    >>> X = np.linspace(0, 1, 20)[:, None]
    >>> table = bnnmc.evidence(bnnmc.BayesianLinearRegression(), X, np.sin(X[:, 0])).summary()
    >>> table.splitlines()[1].split()
    ['nats']
    """

    _html: str
    _cells: list[Sequence[object]]

    @classmethod
    def of(
        cls,
        title: str,
        header: Sequence[str],
        rows: Sequence[Sequence[object]],
        notes: Sequence[str] = (),
    ) -> "Table":
        """The first cell of a row is its name. Give figures as numbers, or as `Number`s."""
        corner, *headings = header
        words = DataFrame(
            [[_words(cell) for cell in row[1:]] for row in rows],
            index=[_words(row[0]) for row in rows],
            columns=Index(headings, dtype=object, name=corner or None),
            dtype=object,
        )
        # pandas leaves a single space between headings, which may have spaces of their own.
        widths = [len(heading) + 1 for heading in headings]
        text = words.to_string(col_space=widths, justify="right") if rows else ""
        table = cls("\n".join([title, *map(str.rstrip, text.split("\n")), *notes]))
        above, *below = (f"<p>{escape(line)}</p>" for line in [title, *notes])
        table._html = "".join([above, words.to_html(border=0, justify="right"), *below])
        table._cells = [header, *rows]
        return table

    def to_frame(self) -> DataFrame:
        """The figures as numbers, without the title and the notes.

        Returns
        -------
        pandas.DataFrame
            Indexed by the rows' names. A column without a heading is called "value", and one
            that prints "a ± b" is followed by a column whose name ends in " stderr".

        Examples
        --------
        >>> X = np.linspace(0, 1, 20)[:, None]
        >>> found = bnnmc.evidence(bnnmc.BayesianLinearRegression(), X, np.sin(X[:, 0]))
        >>> found.summary().to_frame().shape
        (2, 1)
        """
        (_, *names), *columns = zip(*self._cells, strict=True)
        figures = {}
        for heading, *cells in columns:
            name = heading or "value"
            figures[name] = [cell.value if isinstance(cell, Number) else cell for cell in cells]
            errors = [getattr(cell, "stderr", None) for cell in cells]
            if any(error is not None for error in errors):
                figures[f"{name} stderr"] = errors
        return DataFrame(figures, index=names)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self._html


class PrintsAsTable:
    """Shows an object as its `summary()`."""

    def summary(self) -> Table:
        raise NotImplementedError

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def interval_table(
    title: str, frame: DataFrame, level: float, *notes: str, most_rows: int | None = None
) -> Table:
    """A result's `to_frame(level)`. A grid with more than `most_rows` is thinned evenly."""
    shown = frame if most_rows is None else frame[_coarser(frame.index, most_rows)]
    lines = zip(shown.index, shown.to_numpy().tolist(), shown.upper - shown.lower, strict=True)
    rows = [[row_name(key), *(_resolved(x, width) for x in row)] for key, row, width in lines]
    if len(shown) < len(frame):
        notes = f"These are {len(shown)} of {len(frame):,} rows: to_frame() has them all.", *notes
    corner = ", ".join(str(name) for name in frame.index.names if name is not None)
    return Table.of(f"{title}, with {100 * level:g}% intervals", [corner, *frame], rows, notes)


def rows_left(count: int) -> list[str]:
    """The note under a table that was cut short."""
    return [f"... and {count:,} more"] if count > 0 else []


def row_name(key: object) -> str:
    """An entry of a pandas index, with any levels joined."""
    if isinstance(key, tuple):
        return ", ".join(map(row_name, key))
    return f"{key:.7g}" if isinstance(key, float) else str(key).removesuffix(" 00:00:00")


def _coarser(grid: Index, most_rows: int) -> NDArray[np.bool_]:
    """Halves the longest level of the index until the rows fit, and keeps each level's ends."""
    codes = [grid.get_level_values(i).factorize()[0] for i in range(grid.nlevels)]
    sizes = np.array([own.max() + 1 for own in codes])
    while sizes.prod() > most_rows:
        sizes[sizes.argmax()] = (sizes.max() + 1) // 2
    each = zip(codes, sizes, strict=True)
    return np.all([np.isin(own, evenly_spaced(own.max() + 1, n)) for own, n in each], axis=0)


def _resolved(value: float, width: float) -> float | Number:
    """With more than the usual digits, if those would hide an interval of this width."""
    if not 0 < 100 * width < abs(value) < math.inf:
        return value
    digits = math.ceil(math.log10(abs(value) / width)) + 2
    return Number(value, f"{{:.{min(digits, 15)}g}}")


def _words(cell: object) -> str:
    if isinstance(cell, Number):
        text = cell.template.format(cell.value, cell.stderr)
        return "-" if "nan" in text else text
    if not isinstance(cell, float):
        return str(cell)
    if cell != cell:
        return "-"
    return f"{cell:.0f}" if 1000 <= abs(cell) < 1e7 else f"{cell:.4g}"
