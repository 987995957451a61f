"""`bnnmc design`."""

from argparse import Namespace

import numpy as np

from bnnmc.cli.book.settings import RUN, Settings
from bnnmc.cli.book.writing import new_book
from bnnmc.cli.messages import counted, say, show
from bnnmc.cli.output import SUGGESTION_SHEET, check_output, is_workbook, write_table
from bnnmc.cli.request import requested_seed
from bnnmc.data.settings import check_count
from bnnmc.decisions.ranges import Range
from bnnmc.experiments.designs import MOST_RUNS, Entry
from bnnmc.storage.atomic import atomic_write, has_content

FEWEST_RUNS = 8


def run(args: Namespace) -> None:
    check_output(args.output)
    if is_workbook(args.output) and has_content(args.output):
        raise ValueError(f"-o {args.output} exists already, and may hold results: name another")
    settings, rng = Settings.of_options(args), np.random.default_rng(requested_seed(args))
    n = check_count("-n", args.n or max(2 * len(settings.inputs) + 2, FEWEST_RUNS), 1, MOST_RUNS)
    design = settings.space.filled(n, settings.constraints, None, rng)
    if not is_workbook(args.output):
        table = design.assign(**dict.fromkeys(settings.results, ""))
        table.insert(0, RUN, range(1, n + 1))
        write_table(table, args.output, SUGGESTION_SHEET)
        say("only an .xlsx file keeps the settings for `bnnmc suggest`")
        return
    with atomic_write(args.output) as file:
        file.write(new_book(settings, design))
    show("\n".join(f"{name}: {_words(own)}" for name, own in settings.inputs.items()))
    show(
        f"Saved {counted(n, 'run')} to {args.output}: fill in the results, then `bnnmc suggest` it"
    )


def _words(entry: Entry) -> str:
    if not isinstance(entry, Range):
        return ", ".join(map(str, entry))
    step = f", in steps of {entry.step:g}" if entry.step else ""
    return f"{entry.low:g} to {entry.high:g}{step}" + ", on a log scale" * bool(entry.log)
