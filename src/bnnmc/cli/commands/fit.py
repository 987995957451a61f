"""`bnnmc fit`."""

from argparse import Namespace

from bnnmc.cli.overwriting import check_model_output
from bnnmc.cli.request import requested_data, requested_estimator
from bnnmc.cli.saved_network import note_table, saving_to
from bnnmc.cli.summary import show_fit


def run(args: Namespace) -> None:
    check_model_output(args.output, args.table)
    data = requested_data(args)
    model = requested_estimator(args, data)
    note_table(model, data)
    with saving_to(args.output, model), data.naming_lines():
        model.fit(data.inputs, data.y, **data.fit_options)
    show_fit(model, args.output)
