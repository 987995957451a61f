"""`bnnmc predict`."""

import warnings
from argparse import Namespace

import numpy as np
import pandas as pd

from bnnmc.cli.digits import with_supported_digits
from bnnmc.cli.kept_columns import kept_columns
from bnnmc.cli.messages import counted, warn
from bnnmc.cli.output import check_output, is_workbook, write_table
from bnnmc.cli.predictions import Network, input_names, prediction_columns
from bnnmc.cli.reading.new_rows import new_rows
from bnnmc.cli.reading.table import Table
from bnnmc.cli.request import requested_table
from bnnmc.cli.saved_network import load_to_predict, total_draws

FAR = 0.25  # of the training range, beyond either end of it


def run(args: Namespace) -> None:
    check_output(args.output, args.model, args.table)
    model = load_to_predict(args.model)
    names = input_names(model)
    by_name = hasattr(model, "feature_names_in_") and not args.no_header
    table = requested_table(args, names)
    rows = new_rows(table, names if by_name else None, model.categories_, args.skip_bad_rows)
    _warn_of_far_rows(table, rows, model)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X has feature names")
        predictions = prediction_columns(model, rows.set_axis(names, axis=1), args.level)
    # A skipped row keeps its place, so that the output still lines up with the table.
    predictions = with_supported_digits(predictions, total_draws(model)).reindex(table.cells.index)
    if args.keep_columns:
        kept = kept_columns(table, rows.select_dtypes(float), is_workbook(args.output))
        if clashes := kept.columns.intersection(predictions.columns).tolist():
            warn(f"{table.source} already has predictions, such as {clashes[0]!r}: replaced them")
        predictions = pd.concat([kept.drop(columns=clashes), predictions], axis=1)
    write_table(predictions, args.output)


def _warn_of_far_rows(table: Table, rows: pd.DataFrame, model: Network) -> None:
    low, high = model.input_range_.T
    numeric = ~np.isnan(low)
    low, high, numbers = low[numeric], high[numeric], rows.loc[:, numeric].astype(float)
    margin = FAR * (high - low)
    far = ((numbers < low - margin) | (numbers > high + margin)).to_numpy()
    if far.any():
        row, column = np.argwhere(far)[0]
        warn(
            f"{counted(int(far.any(axis=1).sum()), 'row')} far outside the training data, where "
            f"predictions are guesses; {table.place(rows.index[row], numbers.columns[column])} is "
            f"{numbers.iat[row, column]:g}, but training saw {low[column]:g} to {high[column]:g}"
        )
