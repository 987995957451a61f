"""`bnnmc suggest`."""

import shlex
from argparse import Namespace
from contextlib import nullcontext
from functools import partial

import numpy as np
import pandas as pd

import bnnmc
from bnnmc.cli import campaign
from bnnmc.cli.book import writing
from bnnmc.cli.book.runs import Runs, is_book
from bnnmc.cli.book.settings import PREDICTIONS, Settings
from bnnmc.cli.digits import with_supported_digits
from bnnmc.cli.messages import counted, say
from bnnmc.cli.output import SUGGESTION_SHEET, check_output, is_workbook, write_table
from bnnmc.cli.overwriting import write_result
from bnnmc.cli.predictions import Network, outcomes, prediction_columns, target_names
from bnnmc.cli.reading.notes import TableNotes
from bnnmc.cli.request import requested_seed
from bnnmc.cli.saved_network import load_to_predict, total_draws
from bnnmc.data.notices import muted
from bnnmc.data.parsing.words import loosely
from bnnmc.data.settings import check_count
from bnnmc.estimators.classifier import BNNClassifier
from bnnmc.experiments.designs import MOST_RUNS
from bnnmc.storage.locks import locked

LEVEL = 0.9


def run(args: Namespace) -> None:
    check_output(args.output, *filter(None, [args.model, args.table, args.pending, args.failed]))
    check_count("-n", args.n, 1, MOST_RUNS)
    if not is_book(args.model):
        return _from_model(args)
    if args.output is None:
        writing.check_closed(args.model)
    waiting = partial(say, f"waiting for another command to finish with {args.model}")
    with nullcontext() if args.output else locked(args.model, waiting):
        _from_book(args)


def _from_model(args: Namespace) -> None:
    model = load_to_predict(args.model)
    chosen, kept = _chosen(args, model, campaign.model_question(args, model), None)
    rows = campaign.as_written(model, chosen) if kept is None else kept.loc[chosen.index]
    present = set(map(loosely, rows.columns))
    targets = target_names(model, model._fitted.model.given.y.shape[1])
    wanted = [*targets, *TableNotes.of(model).field_columns]
    blanks = pd.DataFrame("", rows.index, [name for name in wanted if loosely(name) not in present])
    write_table(pd.concat([rows, blanks], axis=1), args.output, SUGGESTION_SHEET)
    with muted(), campaign.without_repeated_warnings():
        for number, text in enumerate(_expectations(model, chosen), 1):
            say(f"suggestion {number}: {text}")


def _from_book(args: Namespace) -> None:
    if args.pending or args.failed:
        raise ValueError("a lab book has its own pending and failed runs: write them in it")
    file, settings, runs = campaign.read_book(args)
    new = writing.numbered(runs, _next_runs(args, settings, runs))
    if args.output is None:
        writing.replace_book(file, writing.with_runs(file, runs, new))
    elif is_workbook(args.output):
        write_result(writing.with_runs(file, runs, new), args.output, is_disposable=False)
    else:
        return write_table(new, args.output, SUGGESTION_SHEET)
    say(f"added {counted(len(new), 'run')} to {shlex.quote(args.output or args.model)}")
    write_table(new, None)


def _next_runs(args: Namespace, settings: Settings, runs: Runs) -> pd.DataFrame:
    book = runs.book
    n_failed, n_pending = int(book.is_failed.any(axis=1).sum()), len(book.pending)
    n_done = len(book.X) - n_failed - n_pending
    n_partial = int((book.is_blank.any(axis=1) & ~book.is_failed.any(axis=1)).sum()) - n_pending
    partial_words = f", {n_partial:,} with only some results" * bool(n_partial)
    say(
        f"runs so far: {n_done - n_partial:,} done, {n_failed:,} failed, {n_pending:,} pending"
        + partial_words
    )
    if book.lacking and not args.table:
        say(f"these runs only fill the space further, since {book.lacking}")
        rng = np.random.default_rng(requested_seed(args))
        return book.further_design(args.n, settings.constraints, rng)
    model = campaign.fit_book(args, settings, runs)
    chosen = _chosen(args, model, campaign.book_question(args, settings), book.pending)[0]
    with muted():
        found = prediction_columns(model, chosen, LEVEL)
    found = with_supported_digits(found, total_draws(model), outcomes(model))
    pairs = zip(PREDICTIONS, ("mean", "lower", "upper"), strict=True)
    names = {f"{name}_{old}": f"{name}_{new}" for new, old in pairs for name in settings.results}
    return chosen.join(found[[name for name in found if name in names]].rename(columns=names))


def _chosen(
    args: Namespace, model: Network, question: campaign.Question, pending: pd.DataFrame | None
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Also the candidates' own columns."""
    candidates, kept = campaign.read_rows(args, model, args.table)
    pending = campaign.read_rows(args, model, args.pending)[0] if args.pending else pending
    failed = campaign.read_rows(args, model, args.failed)[0]
    with campaign.without_repeated_warnings():
        chosen = bnnmc.suggest(
            model, candidates, n=args.n, pending=pending, failed=failed, **question
        )
    campaign.say_identities(chosen)
    return chosen, kept


def _expectations(model: Network, rows: pd.DataFrame) -> list[str]:
    names = campaign.output_names(model)
    if isinstance(model, BNNClassifier):
        return [
            ", ".join(f"{name} {p:.0%}" for name, p in zip(names, row, strict=True))
            for row in np.asarray(model.predict_proba(rows))
        ]
    found = model.predictive(rows)
    figures = np.reshape([found.mean, *found.interval(LEVEL)], (3, len(rows), -1))
    return [
        ", ".join(
            f"{name} {mean:.4g} ({LEVEL:.0%}: {lower:.4g} to {upper:.4g})"
            for name, (mean, lower, upper) in zip(names, row, strict=True)
        )
        for row in figures.transpose(1, 2, 0)
    ]
