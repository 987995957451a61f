"""`bnnmc predict`."""

import warnings
from argparse import Namespace
from typing import cast

import numpy as np
import pandas as pd

from bnnmc.cli.digits import rounded_chances, with_supported_digits
from bnnmc.cli.future import future_rows
from bnnmc.cli.kept_columns import kept_columns, set_column
from bnnmc.cli.messages import counted, in_table_terms, listed, warn
from bnnmc.cli.output import check_output, is_workbook, write_table
from bnnmc.cli.predictions import (
    Network,
    contribution_columns,
    input_names,
    outcomes,
    prediction_columns,
)
from bnnmc.cli.questions import requested_event, set_inputs
from bnnmc.cli.reading.table import Table
from bnnmc.cli.saved_network import (
    input_columns,
    load_to_predict,
    read_inputs,
    total_draws,
    used_names,
)
from bnnmc.data.columns.column import Unused
from bnnmc.data.unusual import far_cells
from bnnmc.estimators.regressor import BNNRegressor

FAR = 0.25  # of the training range, beyond either end of it


def run(args: Namespace) -> None:
    check_output(args.output, *filter(None, [args.model, args.table, args.background]))
    model = load_to_predict(args.model)
    fixed, event = set_inputs(args.set, model), requested_event(args, model)
    background = _read_background(args, model)
    table, rows, inputs = _read_inputs(args, model, fixed)
    with warnings.catch_warnings(), in_table_terms(table.line_words, rows.index):
        # This command gives its own versions of these warnings, with line numbers.
        warnings.filterwarnings("ignore", "X has (feature names|categories|.* far outside)")
        _warn_of_far_rows(table, inputs, model, fixed)
        predictions = prediction_columns(model, inputs, args.level)
        predictions = with_supported_digits(predictions, total_draws(model), outcomes(model))
        if event is not None:
            chances = cast(BNNRegressor, model).predictive(inputs).probability(*event)
            predictions["probability"] = rounded_chances(chances, total_draws(model))
        if args.why:
            reasons = contribution_columns(model, inputs, background, args.level)
            predictions = pd.concat([predictions, reasons], axis=1)
    # A skipped row keeps its place, so that the output still lines up with the table.
    predictions = predictions.reindex(table.cells.index)
    if args.keep_columns or args.ahead:
        kept = kept_columns(table, rows.select_dtypes(float), is_workbook(args.output))
        for j, value in fixed.items() if args.keep_columns else ():
            set_column(kept, inputs.columns[j], value, table.cells.index)
        if clashes := kept.columns.intersection(predictions.columns).tolist():
            warn(f"{table.source} already has predictions, such as {clashes[0]!r}: replaced them")
        predictions = pd.concat([kept.drop(columns=clashes), predictions], axis=1)
    write_table(predictions, args.output)


def _read_inputs(
    args: Namespace, model: Network, fixed: dict[int, object]
) -> tuple[Table, pd.DataFrame, pd.DataFrame]:
    """The table, the columns that were read from it, and all the model's inputs."""
    names = input_names(model)
    columns = [
        Unused(column.name, "it is set", 0) if j in fixed else column
        for j, column in enumerate(input_columns(model))
    ]
    if args.ahead is not None:
        table, inputs = future_rows(args, model, fixed)
        rows = inputs.iloc[:, :0]
    elif args.table is not None:
        table, rows, inputs = read_inputs(args, args.table, model, columns, every_row=True)
    elif used := used_names(model, columns):
        raise ValueError(
            f"without a table, --set must also give {listed(used, 12)}; COL= leaves one unknown"
        )
    else:
        rows, inputs = pd.DataFrame(index=[1]), pd.DataFrame(np.nan, [1], names)
        table = Table("--set", [], rows, {}, ",", ".", None)
    for j, value in fixed.items():
        inputs[names[j]] = value
    return table, rows, inputs


def _read_background(args: Namespace, model: Network) -> pd.DataFrame | None:
    if args.background is None:
        if args.why and model._fitted.model.training is None:
            raise ValueError(
                f"{args.model} is slim, so --why needs rows to compare with: add --background TABLE"
            )
        return None
    if not args.why:
        raise ValueError("--background gives the rows that --why compares with: add --why")
    table, rows, inputs = read_inputs(args, args.background, model, [*input_columns(model)])
    with warnings.catch_warnings(action="ignore"), in_table_terms(table.line_words, rows.index):
        model._cells(inputs)  # so that an error names a line of this table
    return inputs


def _warn_of_far_rows(
    table: Table, inputs: pd.DataFrame, model: Network, fixed: dict[int, object]
) -> None:
    columns, cells = input_columns(model), model._cells(inputs)
    training = model._fitted.extremes
    fitted = model._fitted.model
    far = far_cells(columns, training, fitted.extrapolated(cells), FAR)
    if far.any():
        row, j = np.argwhere(far)[0]
        place = "--set" if j in fixed else table.place(inputs.index[row])
        warn(
            f"{counted(int(far.any(axis=1).sum()), 'row')} far outside the training data, where "
            f"predictions are guesses; {place}, column "
            f"{inputs.columns[j]!r} is {columns[j].words(cells[[row], j])[0]}, but training saw "
            f"{columns[j].describe(training[:, j])}"
        )
