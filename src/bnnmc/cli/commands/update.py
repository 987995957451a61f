"""`bnnmc update`."""

import warnings
from argparse import Namespace
from dataclasses import replace

from bnnmc.cli.book.runs import BookFile
from bnnmc.cli.book.training import has_runs
from bnnmc.cli.messages import counted, say
from bnnmc.cli.options import field_options
from bnnmc.cli.predictions import Network, input_names, target_names
from bnnmc.cli.reading.field_columns import FieldColumns
from bnnmc.cli.reading.further_rows import Expected, further_rows
from bnnmc.cli.reading.notes import TableNotes
from bnnmc.cli.reading.table import read_table
from bnnmc.cli.reading.table_rows import TableRows
from bnnmc.cli.request import requested_format, requested_skip, running_parameters, with_format
from bnnmc.cli.saved_network import input_columns
from bnnmc.cli.saving import changing_model, saving_to
from bnnmc.cli.summary import show_fit
from bnnmc.data.fields import GivenFields, Kind
from bnnmc.estimators.failures import note_failures
from bnnmc.estimators.updating import begin_update


def run(args: Namespace) -> None:
    if args.uncensored and (args.censored or args.upper):
        raise ValueError("--uncensored cannot go with --censored, --event or --upper")
    with changing_model(args.model, args.output, args.table) as (model, destination):
        _add_rows(args, model.set_params(**running_parameters(args)))
        with saving_to(destination, model):
            model.resume()
    show_fit(model, args.output or args.model)


def _add_rows(args: Namespace, model: Network) -> None:
    earlier, notes = model._fitted.model.given, TableNotes.of(model)
    data = _new_rows(args, model, notes)
    note_failures(model, data.failed)
    if len(data) == 0:
        return
    if earlier.has(Kind.ERROR) and "y_err" not in data.fields:
        raise ValueError("the model has measurement errors: name the new rows' with --error COL")
    is_unmarked = earlier.has(Kind.INTERVAL) and not data.has(Kind.INTERVAL)
    if is_unmarked and notes.field_options is None and not args.uncensored:
        raise ValueError(
            "the model has censored rows, and does not say how its table marked them: pass "
            "--censored COL, --event COL or --upper COL, or --uncensored if all the new rows "
            "are exact"
        )
    with warnings.catch_warnings(), data.naming_lines():
        warnings.filterwarnings("ignore", "X has feature names")
        fields: GivenFields = {**data.fields, "censored": 0} if is_unmarked else data.fields
        added = begin_update(model, data.X, data.y, None, fields, args.all_new)
    # A table that repeats earlier rows repeats the dropped ones too.
    n_dropped = (max if added.n_unchanged else sum)([data.notes.n_dropped, notes.n_dropped])
    replace(data.notes, n_dropped=n_dropped).keep_in(model)
    say(f"adding {counted(added.n_new, 'row')} to {len(earlier):,}")


def _new_rows(args: Namespace, model: Network, notes: TableNotes) -> TableRows:
    inputs, targets = input_names(model), target_names(model, model._fitted.model.given.y.shape[1])
    classes = model.classes_.tolist() if hasattr(model, "classes_") else None
    stated = requested_format(args, args.table, notes)
    if has_runs(args.table, stated.sheet):
        book = BookFile.read(args.table, stated.sheet)
        table = book.table(book.settings, stated)[0]
    else:
        table = read_table(args.table, inputs + targets, stated)
    has_names = hasattr(model, "feature_names_in_")
    # A model that was itself fitted with --no-header has the names that such a table gets.
    by_name = has_names and (stated.has_header or set(targets) <= set(table.names))
    notes = with_format(notes, args.table, stated)
    codes = input_columns(model).codes(model.categorical, model.group)
    expected = Expected(input_columns(model), inputs, targets, classes, notes, codes)
    remembered = notes.field_options or {}
    if args.uncensored:
        remembered = {name: given for name, given in remembered.items() if name == "error"}
    observed = FieldColumns.find(table, field_options(args), remembered)
    return further_rows(table, expected, by_name, observed, requested_skip(args))
