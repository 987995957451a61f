"""From --folds, --group and --time to the folds that they ask for."""

from argparse import Namespace
from typing import NamedTuple

import pandas as pd

from bnnmc.cli.messages import counted, listed, warn
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.table_rows import TableRows
from bnnmc.cli.reading.values import ValueReader
from bnnmc.cli.request import requested_data, requested_seed, requested_table
from bnnmc.selection.dependence import later_words
from bnnmc.selection.splitting import Pairs, Positions, forward_pairs, group_numbers, make_folds

N_FOLDS = 5


class FoldRequest(NamedTuple):
    cv: int | Pairs
    groups: Positions | None  # rows of one time count as a group
    seed: int | None  # None assigns rows to folds in rotation
    words: str  # what the title of the scores adds


def table_and_keys(args: Namespace) -> tuple[TableRows, pd.Series | None]:
    """The table's data, and each row's value in the column of --group or --time."""
    name = _key_name(args)
    table = requested_table(
        args, [*args.target, *args.ignore, *args.categorical, *filter(None, [name])]
    )
    data = requested_data(args, table)
    if name is None:
        return data, None
    column = table.find(name)
    if table.names[column] in data.y_frame:
        raise ValueError(f"{name!r} is a target, so it cannot decide the folds")
    keys = (_times if args.time else _labels)(table, column).loc[data.X.index]
    if keys.isna().any():
        place, wanted = table.place(keys.isna().idxmax(), column), "time" if args.time else "group"
        raise ValueError(
            f"{place}: the cell gives no {wanted}, and --{wanted} needs one in every row"
        )
    return data, keys.rename(table.names[column])


def stored_keys(args: Namespace, data: TableRows) -> pd.Series | None:
    """Each row's --group or --time value, from a model file, which holds only the inputs."""
    if (name := _key_name(args)) is None:
        return None
    if name not in data.X or data.X[name].isna().any():
        raise ValueError(
            f"the model file does not hold {name!r} for every row (its inputs are "
            f"{listed(list(data.X))}): make the report from the table, with --target"
        )
    if args.time and data.X[name].dtype.kind == "O":
        raise ValueError(f"--time needs numbers or dates, but {name!r} holds categories")
    return data.X[name]


def requested_folds(args: Namespace, data: TableRows, keys: pd.Series | None) -> FoldRequest:
    n_rows, n_folds = len(data.X), args.folds or N_FOLDS
    groups = None if keys is None else group_numbers(keys, n_rows)
    n_units = n_rows if groups is None else int(groups.max()) + 1
    if n_units < n_folds + bool(args.time):
        units = counted(n_units, "row" if keys is None else "time" if args.time else "group")
        raise ValueError(f"{units} cannot fill {n_folds} folds: lower --folds")
    if args.time and groups is not None:
        return FoldRequest(forward_pairs(groups, n_folds), groups, None, later_words(args.time))
    if keys is not None and keys.name in data.X and data.X[keys.name].dtype.kind == "f":
        warn(
            f"the --group column {keys.name!r} is also an input, and is read as an amount: if its "
            "numbers are only labels, give it to --categorical or --ignore"
        )
    seed = None if args.no_shuffle else requested_seed(args)
    words = "" if keys is None else f", with each {args.group!r} held out whole"
    request = FoldRequest(n_folds, groups, seed, words)
    return with_explicit_folds(request, data) if args.random_folds else request


def with_explicit_folds(request: FoldRequest, data: TableRows) -> FoldRequest:
    """The request with explicit folds, so that detected groups or drift cannot replace them."""
    classes = data.y.cat.codes.to_numpy() if data.has_classes else None
    folds = make_folds(request.cv, data, request.groups, classes, request.seed)
    return request._replace(cv=[(fold.train, fold.test) for fold in folds])


def _key_name(args: Namespace) -> str | None:
    return str(args.group or args.time) if args.group or args.time else None


def _labels(table: Table, column: int) -> pd.Series:
    """Numbers go by value, so that 7 and 7.0 are one group."""
    reader = ValueReader(table)
    if reader.kind(column) == "number":
        numbers = reader.numbers(column)
        if numbers.abs().lt(2**53).all():  # longer codes would lose digits
            return numbers
    return reader.labels(column, as_written=True)


def _times(table: Table, column: int) -> pd.Series:
    reader = ValueReader(table)
    if (kind := reader.kind(column)) == "category":
        raise ValueError(f"--time needs numbers or dates, but {table.names[column]!r} holds text")
    return reader.numbers(column) if kind == "number" else reader.times(column, kind)
