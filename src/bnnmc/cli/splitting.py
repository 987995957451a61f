"""From --folds, --group and --time to the folds that they ask for."""

from argparse import Namespace
from collections.abc import Collection
from typing import NamedTuple, cast

import pandas as pd

from bnnmc.cli.messages import counted, listed
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.table_rows import TableRows
from bnnmc.cli.reading.training import holds_codes
from bnnmc.cli.reading.values import ValueReader
from bnnmc.cli.request import requested_data, requested_seed, requested_table
from bnnmc.cli.roles import has_no_time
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
    table = requested_table(args, [*args.target, *args.ignore, *args.categorical, *args.group])
    data = requested_data(args, table)
    if (name := _key_name(args, data, table.names)) is None:
        return data, None
    column = table.find(name)
    if table.names[column] in data.y_frame:
        raise ValueError(f"{name!r} is a target, so it cannot decide the folds")
    keys = (_labels if args.group else _times)(table, column).loc[data.X.index]
    if keys.isna().any():
        place, wanted = table.place(keys.isna().idxmax(), column), "group" if args.group else "time"
        raise ValueError(
            f"{place}: the cell gives no {wanted}, and --{wanted} needs one in every row"
        )
    return data, keys.rename(table.names[column])


def stored_keys(args: Namespace, data: TableRows) -> pd.Series | None:
    """Each row's --group or --time value, from a model file, which holds only the inputs."""
    if (name := _key_name(args, data, data.X.columns)) is None:
        return None
    if name not in data.X or data.X[name].isna().any():
        raise ValueError(
            f"the model file does not hold {name!r} for every row (its inputs are "
            f"{listed(list(data.X))}): make the report from the table, with --target"
        )
    if not args.group and data.X[name].dtype.kind == "O":
        raise ValueError(f"--time needs numbers or dates, but {name!r} holds categories")
    return data.X[name]


def requested_folds(args: Namespace, data: TableRows, keys: pd.Series | None) -> FoldRequest:
    n_rows, n_folds = len(data.X), args.folds or N_FOLDS
    groups = None if keys is None else group_numbers(keys, n_rows)
    n_units = n_rows if groups is None else int(groups.max()) + 1
    is_forward = keys is not None and not args.group
    if n_units < n_folds + is_forward:
        units = counted(n_units, "row" if keys is None else "group" if args.group else "time")
        raise ValueError(f"{units} cannot fill {n_folds} folds: lower --folds")
    if is_forward and groups is not None:
        return FoldRequest(forward_pairs(groups, n_folds), groups, None, later_words(args.time))
    seed = None if args.no_shuffle else requested_seed(args)
    words = "" if keys is None else f", with each {args.group[0]!r} held out whole"
    request = FoldRequest(n_folds, groups, seed, words)
    return with_explicit_folds(request, data) if args.random_folds else request


def with_explicit_folds(request: FoldRequest, data: TableRows) -> FoldRequest:
    """The request with explicit folds, so that detected groups or drift cannot replace them."""
    classes = data.y.cat.codes.to_numpy() if data.has_classes else None
    folds = make_folds(request.cv, data, request.groups, classes, request.seed)
    return request._replace(cv=[(fold.train, fold.test) for fold in folds])


def _key_name(args: Namespace, data: TableRows, names: Collection[str]) -> str | None:
    """The column that decides the folds. Of a model's own time and groups, the library chooses."""
    time = None if has_no_time(args, names) else args.time
    if args.random_folds or (data.settings.get("time") and data.settings.get("group")):
        return None
    if time and args.group:
        raise ValueError("--group and --time cannot both decide the folds: give one of them")
    return cast(str | None, args.group[0] if args.group else time)


def _labels(table: Table, column: int) -> pd.Series:
    reader = ValueReader(table)
    if reader.kind(column) == "number" and not holds_codes(table, column):
        return reader.numbers(column)
    return reader.labels(column, as_written=True)


def _times(table: Table, column: int) -> pd.Series:
    reader = ValueReader(table)
    if (kind := reader.kind(column)) == "category":
        raise ValueError(f"--time needs numbers or dates, but {table.names[column]!r} holds text")
    return reader.numbers(column) if kind == "number" else reader.times(column, kind)
