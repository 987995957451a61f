"""Which of a table's columns are inputs and targets, and how each is read."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import cycle

import pandas as pd

from bnnmc.cli.messages import in_table_terms, warn
from bnnmc.cli.reading import censoring, review
from bnnmc.cli.reading.cells import UNCALCULATED, is_filled
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.times import NOUNS
from bnnmc.cli.reading.values import NEVER_CALCULATED, Skip, ValueReader
from bnnmc.data.checks import Floats


@dataclass(frozen=True)
class Roles:
    targets: Sequence[str]
    ignored: Sequence[str] = ()
    categorical: Sequence[str] = ()
    monotone: Sequence[tuple[str, int]] = ()
    censored: Sequence[str] = ()  # COL or COL=VALUE, for all targets or for each


@dataclass(frozen=True)
class TrainingData:
    """Rows are indexed by their line in the file. Text columns have a categorical dtype."""

    inputs: pd.DataFrame
    targets: pd.DataFrame
    # Only a model that was fitted in Python has these.
    weights: Floats | None = None
    errors: Floats | None = None
    censored: Floats | None = None  # shaped as y
    n_dropped: int = 0  # by --skip-bad-rows
    day_first: Mapping[str, bool] = field(default_factory=dict)  # how columns of dates were read
    monotone: Mapping[str, int] = field(default_factory=dict)  # by the table's own names
    line_words: str = "row"  # what goes before a line's number in a message

    @property
    def has_classes(self) -> bool:
        return isinstance(self.targets.dtypes.iloc[0], pd.CategoricalDtype)

    @property
    def y(self) -> pd.Series | pd.DataFrame:
        return self.targets.iloc[:, 0] if self.targets.shape[1] == 1 else self.targets

    @property
    def fit_options(self) -> dict[str, Floats]:
        """What `fit` takes beside X and y."""
        given = {"sample_weight": self.weights, "y_err": self.errors, "censored": self.censored}
        return {name: values for name, values in given.items() if values is not None}

    def naming_lines(self) -> AbstractContextManager[None]:
        return in_table_terms(self.line_words, self.inputs.index, list(self.targets))


def training_data(table: Table, roles: Roles, skip: Skip = Skip.NOTHING) -> TrainingData:
    targets = list(dict.fromkeys(map(table.find, roles.targets)))
    ignored = {column for name in roles.ignored for column in table.find_all(name)}
    declared = set(map(table.find, roles.categorical))
    if both := ignored.intersection(targets):
        raise ValueError(f"{table.names[both.pop()]!r} is given to both --target and --ignore")
    markers = [censoring.find_marker(table, option) for option in roles.censored]
    inputs = _input_columns(table, ignored.union(targets, (column for column, _ in markers)))
    table, sides = censoring.without_bounds(table, [c for c in targets if c not in declared])

    reader = ValueReader(table)
    kinds = {c: "category" if c in declared else reader.kind(c) for c in (*targets, *inputs)}
    _check_targets(table, {column: kinds[column] for column in targets})
    values = {c: _read(reader, c, kinds[c], c in declared) for c in targets}
    reader.require(targets, list(values.values()))
    if has_classes := kinds[targets[0]] == "category":
        review.check_classes(table, targets[0], values[targets[0]], targets[0] in declared)
    if markers:
        sides = with_markers(reader, sides, targets, markers, has_classes)
    values |= {c: _read(reader, c, kinds[c], c in declared) for c in inputs}
    lines = reader.good_lines(skip)

    def frame(columns: list[int]) -> pd.DataFrame:
        texts = {table.names[c]: "category" for c in columns if kinds[c] == "category"}
        return pd.DataFrame({table.names[c]: values[c].loc[lines] for c in columns}).astype(texts)

    n_dropped = len(table.cells) - len(lines)
    data = TrainingData(
        frame(inputs),
        frame(targets),
        censored=shaped_as_y(sides, targets, lines),
        n_dropped=n_dropped,
        day_first=reader.day_first,
        monotone=_directions(table, roles.monotone, inputs),
        line_words=table.line_words,
    )
    review.warn_of_row_numbers(data.inputs)
    review.review_targets(data.targets, has_classes)
    return data


def _read(reader: ValueReader, column: int, kind: str, declared: bool) -> pd.Series:
    if kind == "number":
        flag = f"--categorical {shlex.quote(reader.table.names[column])}"
        return reader.numbers(column, if_word=f" (for labels, pass {flag})")
    if kind != "category":
        return reader.times(column, kind)
    labels = reader.labels(column, as_written=declared)
    if not declared:
        review.check_text(reader.table, column, labels)
    review.warn_of_spellings(reader.table, column, labels)
    return labels


def _input_columns(table: Table, taken: set[int]) -> list[int]:
    inputs = []
    for column, name in enumerate(table.names):
        if column in taken:
            continue
        if not any(map(is_filled, table.cells[column])):
            if name:
                warn(f"left out column {name!r}, which is empty")
        elif name and set(table.cells[column]) <= {UNCALCULATED, ""}:
            warn(f"left out column {name!r}, which holds formulas {NEVER_CALCULATED}")
        elif not name:
            warn(f"left out column {column + 1}, which has no name")
        else:
            inputs.append(table.find(name))
    if not inputs:
        raise ValueError(f"{table.source} has no column left to predict from")
    return inputs


def with_markers(
    reader: ValueReader,
    sides: Mapping[int, pd.Series],
    targets: list[int],
    markers: list[tuple[int, str | None]],
    has_classes: bool,
) -> dict[int, pd.Series]:
    """A bound written in a target's own cell outranks the marker."""
    if has_classes:
        raise ValueError("--censored is for numbers, but the target holds classes")
    if len(markers) not in (1, len(targets)):
        raise ValueError("give --censored once, or once for each --target, in the same order")
    if any(column in targets for column, _ in markers):
        raise ValueError("--censored names the column that marks censored rows, not the target")
    marked = [censoring.marked_sides(reader, *marker) for marker in markers]
    return {
        c: sides[c].where(sides[c] != 0, own) if c in sides else own
        for c, own in zip(targets, cycle(marked))
    }


def shaped_as_y(
    sides: Mapping[int, pd.Series], targets: list[int], lines: pd.Index
) -> Floats | None:
    table = pd.DataFrame(sides).reindex(index=lines, columns=targets).fillna(0).to_numpy(float)
    return None if not table.any() else table if len(targets) > 1 else table[:, 0]


def _directions(
    table: Table, monotone: Sequence[tuple[str, int]], inputs: list[int]
) -> dict[str, int]:
    directions: dict[str, int] = {}
    for name, direction in monotone:
        if (column := table.find(name)) not in inputs:
            raise ValueError(f"--monotone names {name!r}, which is not an input")
        if directions.setdefault(table.names[column], direction) != direction:
            raise ValueError(f"--monotone gives {name!r} both up and down")
    return directions


def _check_targets(table: Table, kinds: Mapping[int, str]) -> None:
    for column, kind in kinds.items():
        name = table.names[column]
        if not any(map(is_filled, table.cells[column])):
            raise ValueError(f"{table.source}: the target {name!r} has no values")
        if kind in NOUNS:
            raise ValueError(f"the target {name!r} is {NOUNS[kind]}: give it as a number instead")
        if kind == "category" and len(kinds) > 1:
            raise ValueError(f"the target {name!r} holds classes, so it must be the only --target")
