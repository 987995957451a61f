"""`bnnmc report`."""

from argparse import Namespace
from pathlib import Path

from bnnmc.cli.book.training import follow_settings
from bnnmc.cli.checkpoints import kept_fits
from bnnmc.cli.cross_validation import validate
from bnnmc.cli.extras import require
from bnnmc.cli.messages import show
from bnnmc.cli.options import FIELD_OPTIONS, ROLES
from bnnmc.cli.output import write_page
from bnnmc.cli.overwriting import check_page_output
from bnnmc.cli.predictions import Network
from bnnmc.cli.reading.table_rows import TableRows
from bnnmc.cli.report.sections import report_page
from bnnmc.cli.request import MODEL_PARAMETERS, requested_estimator, running_parameters
from bnnmc.cli.roles import FOLD_ROLES
from bnnmc.cli.saved_network import load_to_predict
from bnnmc.cli.scores import verdict_lines
from bnnmc.cli.splitting import requested_folds, stored_keys, table_and_keys
from bnnmc.cli.stored_rows import stored_rows
from bnnmc.selection.arguments import planner_of
from bnnmc.selection.folds import fit_quietly
from bnnmc.selection.jobs import run_jobs

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".xlsb", ".ods")


def run(args: Namespace) -> None:
    check_page_output(args.output, args.table)
    require("matplotlib", "a report")
    follow_settings(args)
    if args.target:
        data, keys = table_and_keys(args)
        model = requested_estimator(args, data)
    else:
        model, data = _from_model_file(args)
        keys = stored_keys(args, data)
    request = requested_folds(args, data, keys)
    with kept_fits(args) as folder, data.naming_lines():
        if args.target:
            model = _fitted(model, data, folder)
        found = validate(model, data, request, args.level, folder)
        page = report_page(model, found, Path(args.table).name)
        write_page(page, args.output)
    show(f"{verdict_lines(found.verdict)}\nWrote {args.output}")


def _fitted(model: Network, data: TableRows, checkpoints: Path | None) -> Network:
    planner_of(model, data)  # for its warnings, since a job is muted
    (fitted,) = run_jobs(fit_quietly, [(model, data)], False, "", checkpoints)
    return fitted.set_params(n_jobs=model.n_jobs, progress=model.progress)


def _from_model_file(args: Namespace) -> tuple[Network, TableRows]:
    if args.table == "-" or Path(args.table).suffix.lower() in TABLE_SUFFIXES:
        raise ValueError(f"{args.table} is a table, so name what to predict with --target COL")
    of_columns = "ignore", "categorical", "ordered", "monotone", *FIELD_OPTIONS
    for option in (*MODEL_PARAMETERS, *of_columns, *(r for r in ROLES if r not in FOLD_ROLES)):
        if getattr(args, option) not in (None, []):
            raise ValueError(f"--{option} is for a table with --target: a model file has its own")
    model = load_to_predict(args.table).set_params(**running_parameters(args))
    return model, stored_rows(model)
