"""`bnnmc compare`."""

from argparse import Namespace
from itertools import product

import bnnmc
from bnnmc.cli.book.training import follow_settings
from bnnmc.cli.checkpoints import kept_fits
from bnnmc.cli.messages import show
from bnnmc.cli.request import requested_estimator, requested_seed, running_parameters
from bnnmc.cli.splitting import requested_folds, table_and_keys, with_explicit_folds

CHOICES = ("hidden", "activation", "prior", "noise")
DEFAULT_WIDTHS = [2, 8, 32]


def run(args: Namespace) -> None:
    follow_settings(args)
    choices = {name: list(dict.fromkeys(getattr(args, name) or [None])) for name in CHOICES}
    if all(len(values) == 1 for values in choices.values()):
        if args.hidden:
            raise ValueError("there is only one model to compare: give several, as in --hidden 2 8")
        choices["hidden"] = DEFAULT_WIDTHS
    data, keys = table_and_keys(args)
    varied = [name for name in CHOICES if len(choices[name]) > 1]
    models = {}
    for values in product(*choices.values()):
        chosen = dict(zip(CHOICES, values, strict=True))
        label = " ".join(f"{name}={_as_typed(chosen[name])}" for name in varied)
        models[label] = requested_estimator(args, data, **chosen)
    options = running_parameters(args)
    options |= {"random_state": requested_seed(args), **data.fields}
    if keys is not None or args.no_shuffle or args.random_folds:
        request = requested_folds(args, data, keys)
        request = with_explicit_folds(request, data) if args.no_shuffle else request
        options["cv"], options["groups"] = request.cv, request.groups
    elif args.folds:
        options["cv"] = args.folds
    with kept_fits(args) as folder, data.naming_lines():
        found = bnnmc.compare(models, data.X, data.y, checkpoint=folder, **options)
    show(found)


def _as_typed(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
