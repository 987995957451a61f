"""`bnnmc fit`."""

from argparse import Namespace

from bnnmc.cli.book.training import follow_settings
from bnnmc.cli.request import requested_data, requested_estimator
from bnnmc.cli.saving import new_model_file, saving_to
from bnnmc.cli.summary import show_fit


def run(args: Namespace) -> None:
    with new_model_file(args.output, args.table, args.slim) as destination:
        follow_settings(args)
        data = requested_data(args)
        model = requested_estimator(args, data)
        data.notes.keep_in(model)
        with saving_to(destination, model), data.naming_lines():
            model.fit(data.X, data.y, **data.fields)
    show_fit(model, args.output)
