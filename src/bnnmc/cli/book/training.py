"""A lab book as the table of `fit`, `cv`, `compare`, `report` or `update`."""

from argparse import Namespace

from bnnmc.cli.book.runs import TITLE, BookFile
from bnnmc.cli.options import ROLES
from bnnmc.cli.request import requested_format
from bnnmc.data.parsing.words import loosely


def has_runs(path: str, sheet: str | None) -> bool:
    """Whether it is a lab book, and no other sheet of it is asked for."""
    return loosely(sheet or TITLE) == TITLE and BookFile.is_at(path)


def follow_settings(args: Namespace) -> None:
    """Complete the options from any lab book. Its other columns would give the results away."""
    if not (has_runs(args.table, args.sheet) if args.target else BookFile.is_at(args.table)):
        if not args.target and args.command != "report":
            raise ValueError(f"{args.table} is no lab book, so name what to predict with --target")
        return
    file = BookFile.read(args.table, args.sheet)
    settings = file.settings
    args.runs = table = file.table(settings, requested_format(args, args.table))[0]
    filled = [name for name in settings.results if (table.cells[table.find(name)] != "").any()]
    args.target = args.target or filled or settings.results
    roles = [getattr(args, role) or [] for role in ROLES]
    named = [name for own in roles for name in ([own] if isinstance(own, str) else own)]
    used = set(map(loosely, [*settings.inputs, *args.target, *args.categorical, *named]))
    args.ignore = [*args.ignore, *(n for n in table.names if n and loosely(n) not in used)]
    labels = [str(own.name) for own in settings.space.columns if own.categories]
    args.categorical = [*args.categorical, *labels]
    if args.noise is None and settings.noise != "auto":
        args.noise = [settings.noise] if args.command == "compare" else settings.noise
