"""`bnnmc cv`."""

from argparse import Namespace

import pandas as pd

from bnnmc.cli.book.training import follow_settings
from bnnmc.cli.checkpoints import kept_fits
from bnnmc.cli.cross_validation import Validation, validate
from bnnmc.cli.digits import with_supported_digits
from bnnmc.cli.messages import show
from bnnmc.cli.output import check_output, write_table
from bnnmc.cli.predictions import outcomes
from bnnmc.cli.request import requested_estimator
from bnnmc.cli.saved_network import total_draws
from bnnmc.cli.scores import score_table, verdict_lines
from bnnmc.cli.splitting import requested_folds, table_and_keys
from bnnmc.data.fields import with_given_ends


def run(args: Namespace) -> None:
    check_output(args.output, args.table)
    follow_settings(args)
    data, keys = table_and_keys(args)
    request = requested_folds(args, data, keys)
    with kept_fits(args) as folder, data.naming_lines():
        found = validate(requested_estimator(args, data), data, request, args.level, folder)
        if args.output:
            write_table(_rows(found), args.output)
    show(f"{score_table(found)}\n\n{verdict_lines(found.verdict)}")


def _rows(found: Validation) -> pd.DataFrame:
    lines = found.predictions.index
    places = pd.DataFrame({"line": lines, "fold": found.folds + 1}, lines)
    model = found.held_out.models[0]
    predictions = with_supported_digits(found.predictions, total_draws(model), outcomes(model))
    data, observed = found.data, found.data.y_frame.astype(object)
    if data.fields:
        observed[:], fields = with_given_ends(data.targets, data.fields)
        for field, values in fields.items():
            frame = pd.DataFrame(values, data.X.index, [f"{y}_{field}" for y in data.y_frame])
            observed = pd.concat([observed, frame.apply(pd.to_numeric, downcast="integer")], axis=1)
    return pd.concat([places, observed.loc[lines], predictions], axis=1)
