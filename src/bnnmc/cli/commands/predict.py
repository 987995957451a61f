"""`bnnmc predict`."""

import warnings
from argparse import Namespace

import numpy as np
import pandas as pd

from bnnmc.cli.digits import with_supported_digits
from bnnmc.cli.kept_columns import kept_columns
from bnnmc.cli.messages import counted, in_table_terms, warn
from bnnmc.cli.output import check_output, is_workbook, write_table
from bnnmc.cli.predictions import Network, input_names, outcomes, prediction_columns
from bnnmc.cli.reading.new_rows import new_rows
from bnnmc.cli.reading.table import Table
from bnnmc.cli.request import requested_skip, requested_table
from bnnmc.cli.saved_network import input_columns, load_to_predict, table_notes, total_draws
from bnnmc.data.unusual import far_cells

FAR = 0.25  # of the training range, beyond either end of it


def run(args: Namespace) -> None:
    check_output(args.output, args.model, args.table)
    model = load_to_predict(args.model)
    columns, names = input_columns(model), input_names(model)
    by_name = hasattr(model, "feature_names_in_") and not args.no_header
    table = requested_table(args, names)
    rows = new_rows(table, columns, by_name, table_notes(model).day_first, requested_skip(args))
    used = [name for name, column in zip(names, columns, strict=True) if column.kind != "unused"]
    inputs = rows.set_axis(used, axis=1).reindex(columns=names)
    with warnings.catch_warnings(), in_table_terms(table.line_words, rows.index):
        # These are said here instead, by line.
        warnings.filterwarnings("ignore", "X has (feature names|categories|.* far outside)")
        _warn_of_far_rows(table, inputs, model)
        predictions = prediction_columns(model, inputs, args.level)
    # A skipped row keeps its place, so that the output still lines up with the table.
    predictions = with_supported_digits(predictions, total_draws(model), outcomes(model)).reindex(
        table.cells.index
    )
    if args.keep_columns:
        kept = kept_columns(table, rows.select_dtypes(float), is_workbook(args.output))
        if clashes := kept.columns.intersection(predictions.columns).tolist():
            warn(f"{table.source} already has predictions, such as {clashes[0]!r}: replaced them")
        predictions = pd.concat([kept.drop(columns=clashes), predictions], axis=1)
    write_table(predictions, args.output)


def _warn_of_far_rows(table: Table, inputs: pd.DataFrame, model: Network) -> None:
    columns, training, cells = (
        input_columns(model),
        model._fitted.extremes,
        model._cells(inputs),
    )
    far = far_cells(columns, training, cells, FAR)
    if far.any():
        row, j = np.argwhere(far)[0]
        warn(
            f"{counted(int(far.any(axis=1).sum()), 'row')} far outside the training data, where "
            f"predictions are guesses; {table.place(inputs.index[row])}, column "
            f"{inputs.columns[j]!r} is {columns[j].words(cells[[row], j])[0]}, but training saw "
            f"{columns[j].describe(training[:, j])}"
        )
