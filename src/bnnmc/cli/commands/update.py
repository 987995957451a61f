"""`bnnmc update`."""

import warnings
from argparse import Namespace
from dataclasses import replace

from bnnmc.cli.messages import counted, say, warn
from bnnmc.cli.predictions import Network, input_names, target_names
from bnnmc.cli.reading.further_rows import Expected, further_rows
from bnnmc.cli.reading.training import TrainingData
from bnnmc.cli.request import requested_skip, requested_table, running_parameters
from bnnmc.cli.saved_network import input_columns, note_table, table_notes
from bnnmc.cli.saving import changing_model, saving_to
from bnnmc.cli.summary import show_fit
from bnnmc.estimators.updating import begin_update


def run(args: Namespace) -> None:
    with changing_model(args.model, args.output, args.table) as (model, destination):
        _add_rows(args, model.set_params(**running_parameters(args)))
        with saving_to(destination, model):
            model.resume()
    show_fit(model, args.output or args.model)


def _add_rows(args: Namespace, model: Network) -> None:
    earlier, data = model._fitted.model.given, _new_rows(args, model)
    if earlier.censored is not None and data.censored is None and not args.censored:
        warn("the model has censored rows, but took the new ones as exact: see --censored")
    with warnings.catch_warnings(), data.naming_lines():
        warnings.filterwarnings("ignore", "X has feature names")
        begin_update(model, data.inputs, data.y, censored=data.censored)
    note_table(model, replace(data, n_dropped=data.n_dropped + table_notes(model).n_dropped))
    say(f"adding {counted(len(data.inputs), 'row')} to {len(earlier):,}")


def _new_rows(args: Namespace, model: Network) -> TrainingData:
    inputs, targets = input_names(model), target_names(model, model._fitted.model.given.y.shape[1])
    classes = model.classes_.tolist() if hasattr(model, "classes_") else None
    table = requested_table(args, inputs + targets)
    has_names = hasattr(model, "feature_names_in_")
    # A model that was itself fitted with --no-header has the names that such a table gets.
    by_name = has_names and (not args.no_header or set(targets) <= set(table.names))
    expected = Expected(
        input_columns(model), inputs, targets, classes, table_notes(model).day_first
    )
    return further_rows(table, expected, by_name, args.censored, requested_skip(args))
