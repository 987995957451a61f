"""From parsed options to the data and the estimator that they ask for."""

from argparse import Namespace
from collections.abc import Collection
from typing import Any

import bnnmc
from bnnmc.cli.predictions import Network
from bnnmc.cli.reading.table import FileFormat, Table, read_table
from bnnmc.cli.reading.training import Roles, TrainingData, training_data
from bnnmc.cli.reading.values import Skip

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
    "inputs": "inputs",
    "outcome": "outcome",
}


def requested_table(args: Namespace, expected: Collection[str]) -> Table:
    stated = FileFormat(
        args.sep, args.decimal, args.encoding, args.sheet, not args.no_header, args.day_first
    )
    return read_table(args.table, expected, stated)


def requested_data(args: Namespace, table: Table | None = None) -> TrainingData:
    table = table or requested_table(args, [*args.target, *args.ignore, *args.categorical])
    roles = Roles(args.target, args.ignore, args.categorical, args.monotone, args.censored)
    return training_data(table, roles, requested_skip(args))


def requested_skip(args: Namespace) -> Skip:
    if not args.skip_bad_rows:
        return Skip.NOTHING
    return Skip.BAD if args.keep_incomplete else Skip.INCOMPLETE


def requested_seed(args: Namespace) -> int:
    return DEFAULT_SEED if args.seed is None else args.seed


def requested_estimator(args: Namespace, data: TrainingData, **choices: object) -> Network:
    """Options that were not given keep the estimator's defaults. `choices` replace options."""
    given = {name: value for name, value in (vars(args) | choices).items() if value is not None}
    for flag in ("noise", "outcome"):
        if data.has_classes and flag in given:
            raise ValueError(
                f"--{flag} is for numbers, but the target {data.y.name!r} holds classes"
            )
    if isinstance(args.outcome, tuple):
        given["outcome"] = bnnmc.Outcome(*args.outcome)
    params = {param: given[name] for name, param in MODEL_PARAMETERS.items() if name in given}
    if data.monotone:
        params["monotone"] = dict(data.monotone)
    kind = bnnmc.BNNClassifier if data.has_classes else bnnmc.BNNRegressor
    return kind(random_state=requested_seed(args)).set_params(**params, **running_parameters(args))


def running_parameters(args: Namespace) -> dict[str, Any]:
    """The parameters that change how a fit runs, but not its draws."""
    params = {"n_jobs": args.jobs, "progress": False if args.quiet else "auto"}
    if getattr(args, "checkpoint_seconds", None):
        params["checkpoint_seconds"] = args.checkpoint_seconds
    return params
