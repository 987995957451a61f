"""`bnnmc report`."""

from argparse import Namespace
from pathlib import Path

from bnnmc.cli.cross_validation import assign_folds, cross_validate
from bnnmc.cli.extras import require
from bnnmc.cli.messages import show
from bnnmc.cli.overwriting import check_page_output
from bnnmc.cli.predictions import Network
from bnnmc.cli.reading.training import TrainingData
from bnnmc.cli.report.sections import report_page
from bnnmc.cli.report.verdict import doubts
from bnnmc.cli.request import (
    MODEL_PARAMETERS,
    requested_data,
    requested_estimator,
    requested_seed,
    running_parameters,
)
from bnnmc.cli.saved_network import load_to_predict, training_rows
from bnnmc.storage.atomic import atomic_write

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".xlsb", ".ods")


def run(args: Namespace) -> None:
    check_page_output(args.output, args.table)
    require("matplotlib", "a report")
    model, data = _from_table(args) if args.target else _from_model_file(args)
    folds = assign_folds(data, args.folds, None if args.no_shuffle else requested_seed(args))
    if args.target:
        model.fit(data.inputs, data.y)
    held_out = cross_validate(model, data, folds, args.level)
    found = doubts(model, held_out)
    page = report_page(model, held_out, found, Path(args.table).name)
    with atomic_write(args.output) as file:
        file.write(page.encode(errors="replace"))
    show("\n".join([*(found or ["No problem found."]), f"Wrote {args.output}"]))


def _from_table(args: Namespace) -> tuple[Network, TrainingData]:
    data = requested_data(args)
    return requested_estimator(args, data), data


def _from_model_file(args: Namespace) -> tuple[Network, TrainingData]:
    if args.table == "-" or Path(args.table).suffix.lower() in TABLE_SUFFIXES:
        raise ValueError(f"{args.table} is a table, so name what to predict with --target COL")
    for option in (*MODEL_PARAMETERS, "ignore", "categorical"):
        if getattr(args, option) not in (None, []):
            raise ValueError(f"--{option} is for a table with --target: a model file has its own")
    model = load_to_predict(args.table).set_params(**running_parameters(args))
    # `resume` may have added draws, which the folds should have too.
    return model.set_params(n_draws=model._fitted.run.n_draws), training_rows(model)
