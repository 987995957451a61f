"""A network's model file: loading it, and reading rows for it."""

import shlex
from argparse import Namespace
from collections.abc import Iterable, Sequence

import pandas as pd

import bnnmc
from bnnmc.cli.messages import warn
from bnnmc.cli.overwriting import holds_model
from bnnmc.cli.predictions import Network, input_names
from bnnmc.cli.reading.new_rows import new_rows
from bnnmc.cli.reading.notes import TableNotes
from bnnmc.cli.reading.table import Table, read_table
from bnnmc.cli.request import requested_format, requested_skip
from bnnmc.data.columns import Column, Columns


def as_network(model: object, path: str) -> Network:
    if not isinstance(model, Network):
        raise ValueError(
            f"{path} holds a {type(model).__name__}, and the command line works with networks "
            "only: open it in Python with bnnmc.load"
        )
    return model


def load_to_predict(path: str) -> Network:
    if path.lower().endswith(".xlsx") and not holds_model(path):
        raise ValueError(f"{path} is a workbook: first make a model of it with `bnnmc fit`")
    model = as_network(bnnmc.load(path), path)
    run = model._fitted.run
    if run.n_complete == 0:
        raise ValueError(f"{path} was stopped before its first draw: {how_to_resume(path)}")
    if not is_finished(model):
        warn(f"{path} has only {run.n_complete} of {run.n_draws} draws: {how_to_resume(path)}")
    return model


def is_finished(model: Network) -> bool:
    return bool(model._fitted.run.n_complete == model._fitted.run.n_draws)


def input_columns(model: Network) -> Columns:
    return model._fitted.model.columns


def total_draws(model: Network) -> int:
    return int(model._fitted.run.n_complete) * len(model._fitted.run.chains)


def how_to_resume(path: str) -> str:
    return f"finish it with `bnnmc resume {shlex.quote(path)}`"


def read_inputs(
    args: Namespace, path: str, model: Network, columns: Sequence[Column], every_row: bool = False
) -> tuple[Table, pd.DataFrame, pd.DataFrame]:
    """Returns the raw table, its parsed columns that are used, and all the model's inputs."""
    names, notes = input_names(model), TableNotes.of(model)
    stated = requested_format(args, path, notes)
    table = read_table(path, names, stated, every_row=every_row)
    by_name = hasattr(model, "feature_names_in_") and not args.no_header
    rows = new_rows(table, columns, by_name, notes, requested_skip(args))
    return table, rows, rows.set_axis(used_names(model, columns), axis=1).reindex(columns=names)


def used_names(model: Network, columns: Iterable[Column]) -> list[str]:
    pairs = zip(input_names(model), columns, strict=True)
    return [name for name, column in pairs if column.kind != "unused"]
