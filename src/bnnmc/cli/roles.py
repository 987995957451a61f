"""From --time, --group, --treatment and the like to the estimator's settings of the same names."""

from argparse import Namespace
from collections.abc import Collection

from bnnmc.cli.options import REPEATED_ROLES, ROLES
from bnnmc.cli.reading.table import Table

# These also decide the folds, which a column can do without being in the model.
FOLD_ROLES = "time", "group"


def has_no_time(args: Namespace, names: Collection[str]) -> bool:
    return args.time == "none" and "none" not in names


def requested_roles(args: Namespace, table: Table, inputs: Collection[str]) -> dict[str, object]:
    found: dict[str, object] = {}
    has_folds = hasattr(args, "folds")
    for role in ROLES:
        given = getattr(args, role)
        if role == "time" and has_no_time(args, table.names):
            found[role] = None
            continue
        wanted = given if role in REPEATED_ROLES else [given] * (given is not None)
        names = list(dict.fromkeys(table.names[table.find(name)] for name in wanted))
        if has_folds and role in FOLD_ROLES:
            names = [name for name in names if name in inputs and args.sampler != "metropolis"]
        for name in (name for name in names if name not in inputs):
            raise ValueError(f"--{role} names {name!r}, which is a target, a marker or ignored")
        if names:
            found[role] = names if len(names) > 1 else names[0]
    return found
