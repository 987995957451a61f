"""From parsed options to the data and the estimator that they ask for."""

from argparse import Namespace
from collections.abc import Collection
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import bnnmc
from bnnmc.cli.options import field_options
from bnnmc.cli.predictions import Network
from bnnmc.cli.reading.notes import TableNotes
from bnnmc.cli.reading.table import FileFormat, Table, read_table
from bnnmc.cli.reading.table_rows import TableRows
from bnnmc.cli.reading.training import Roles, training_data
from bnnmc.cli.reading.values import Skip
from bnnmc.cli.roles import requested_roles
from bnnmc.estimators.failures import note_failures

DEFAULT_SEED = 0
MODEL_PARAMETERS = {
    "hidden": "hidden",
    "activation": "activation",
    "prior": "prior",
    "noise": "noise",
    "sampler": "sampler",
    "chains": "n_chains",
    "warmup": "n_warmup",
    "draws": "n_draws",
    "thin": "thin",
    "effort": "effort",
    "inputs": "inputs",
    "outcome": "outcome",
    "missing": "missing_values",
}


def requested_format(args: Namespace, path: str, notes: TableNotes | None = None) -> FileFormat:
    """What was stated when a model was fitted still holds for a file of the same name."""
    stated = FileFormat(
        args.sep, args.decimal, args.encoding, args.sheet, not args.no_header, args.day_first
    )
    if notes is None or notes.file_name != Path(path).name or path == "-":
        return stated
    return FileFormat(**notes.file_format | _statements(stated))


def with_format(notes: TableNotes, path: str, stated: FileFormat) -> TableNotes:
    if not (statements := _statements(stated)):
        return notes
    return replace(notes, file_name=Path(path).name, file_format=statements)


def _statements(stated: FileFormat) -> dict[str, Any]:
    return {name: v for name, v in asdict(stated).items() if v != getattr(FileFormat, name)}


def requested_table(args: Namespace, expected: Collection[str]) -> Table:
    """Of a lab book, the runs that `follow_settings` has read."""
    runs: Table | None = getattr(args, "runs", None)
    return runs or read_table(args.table, expected, requested_format(args, args.table))


def requested_data(args: Namespace, table: Table | None = None) -> TableRows:
    table = table or requested_table(args, [*args.target, *args.ignore, *args.categorical])
    missing = "auto" if args.missing is None else args.missing
    roles = Roles(
        args.target,
        args.ignore,
        args.categorical,
        args.monotone,
        field_options(args),
        missing,
        args.group,
        args.ordered or (),
    )
    data = training_data(table, roles, requested_skip(args))
    return replace(
        data,
        settings={**data.settings, **requested_roles(args, table, data.X.columns)},
        notes=with_format(data.notes, args.table, requested_format(args, args.table)),
    )


def requested_skip(args: Namespace) -> Skip:
    return Skip(bad=args.skip_bad_rows, incomplete=not args.keep_incomplete)


def requested_seed(args: Namespace) -> int:
    return DEFAULT_SEED if args.seed is None else args.seed


def requested_estimator(args: Namespace, data: TableRows, **choices: object) -> Network:
    """Options that were not given keep the estimator's defaults. `choices` replace options."""
    given = {name: value for name, value in (vars(args) | choices).items() if value is not None}
    for flag in ("noise", "outcome", "exposure", "trials", "entry"):
        if data.has_classes and flag in given:
            raise ValueError(
                f"--{flag} is for numbers, but the target {data.y.name!r} holds classes"
            )
    if isinstance(args.outcome, tuple):
        given["outcome"] = bnnmc.Outcome(*args.outcome)
    params = {param: given[name] for name, param in MODEL_PARAMETERS.items() if name in given}
    params |= data.settings
    kind = bnnmc.BNNClassifier if data.has_classes else bnnmc.BNNRegressor
    model = kind(random_state=requested_seed(args)).set_params(**params, **running_parameters(args))
    note_failures(model, data.failed)
    return model


def running_parameters(args: Namespace) -> dict[str, Any]:
    """The parameters that change how a fit runs, but not its draws."""
    params = {"n_jobs": args.jobs, "progress": False if args.quiet else "auto"}
    if getattr(args, "checkpoint_seconds", None):
        params["checkpoint_seconds"] = args.checkpoint_seconds
    return params
