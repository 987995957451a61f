"""What `suggest` and `best` are asked, of a model file or of a lab book."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnnmc.cli.assignments import requested_bounds
from bnnmc.cli.book.review import warn_of_slips
from bnnmc.cli.book.runs import BookFile, Runs
from bnnmc.cli.book.settings import Settings
from bnnmc.cli.kept_columns import kept_columns
from bnnmc.cli.messages import say
from bnnmc.cli.output import is_workbook
from bnnmc.cli.predictions import Network, input_names, target_names
from bnnmc.cli.questions import requested_goals, requested_limits
from bnnmc.cli.request import requested_format, requested_seed, requested_skip, running_parameters
from bnnmc.cli.saved_network import input_columns, read_inputs
from bnnmc.estimators.classifier import BNNClassifier
from bnnmc.estimators.regressor import BNNRegressor

Question = dict[str, Any]  # keywords that bnnmc.suggest and bnnmc.best share


def output_names(model: Network) -> list[str]:
    if isinstance(model, BNNClassifier):
        return list(map(str, model.classes_.tolist()))
    return target_names(model, model._fitted.model.family.n_targets)


def model_question(args: Namespace, model: Network) -> Question:
    words, columns = output_names(model), input_columns(model)
    outputs = model.classes_.tolist() if isinstance(model, BNNClassifier) else range(len(words))
    inputs = [name for name in columns.names if isinstance(name, str) and name not in words]
    goals, keys = requested_goals(args, [*words, *inputs]), [*outputs, *inputs]
    if not goals and not getattr(args, "learn", False):
        learn = ", --learn" * hasattr(args, "learn")
        raise ValueError(f"a model needs a goal: give --maximize, --minimize{learn} or --aim")
    bounds, (lows, highs) = requested_bounds(args, model), requested_limits(args, words)
    return _shared(args) | {
        "goal": {keys[k]: own for k, own in goals.items()} or "learn",
        "limits": {outputs[k]: (lows.get(k), highs.get(k)) for k in sorted(lows | highs)},
        "bounds": bounds or None,
        "constraints": args.constraint,
    }


def book_question(args: Namespace, settings: Settings) -> Question:
    return _shared(args) | {
        "goal": settings.goals,
        "limits": settings.limits,
        "bounds": None if args.table else settings.space.bounds,
        "constraints": settings.constraints,
    }


def _shared(args: Namespace) -> Question:
    if args.table and (args.range or args.choices or args.set):
        raise ValueError("--range, --choices and --set are for use without a table of candidates")
    return {"identities": args.identities, "random_state": requested_seed(args)}


def read_book(args: Namespace) -> tuple[BookFile, Settings, Runs]:
    file = BookFile.read(args.model, args.sheet)
    settings = file.settings.with_options(args)
    runs = file.runs(settings, requested_format(args, args.model), requested_skip(args))
    warn_of_slips(runs)
    # A result that is only recorded must not hold up the others.
    book, goals = runs.book, settings.goals
    idle = [n for n in book.scarce if goals[n] == "learn" and n not in settings.limits]
    if len(idle) < len(book.Y.columns):
        settings = replace(settings, goals={n: own for n, own in goals.items() if n not in idle})
        runs = replace(runs, book=replace(book, Y=book.Y.drop(columns=idle)))
    return file, settings, runs


def fit_book(args: Namespace, settings: Settings, runs: Runs) -> BNNRegressor:
    seed = requested_seed(args)
    estimator = BNNRegressor(noise=settings.noise, effort=args.effort or 1.0, random_state=seed)
    estimator.set_params(**running_parameters(args))
    with runs.naming_lines():
        return runs.book.fitted(estimator, np.random.default_rng(seed))


def read_rows(
    args: Namespace, model: Network, path: str | None
) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    """Read a table as the model's inputs, and as columns to copy out. Both are indexed by line."""
    if path is None:
        return None, None
    table, rows, inputs = read_inputs(args, path, model, list(input_columns(model)))
    return inputs, kept_columns(table, rows.select_dtypes(float), is_workbook(args.output))


def as_written(model: Network, rows: pd.DataFrame) -> pd.DataFrame:
    """The inputs in use. Dates and durations are text, which keeps time zones in any file."""
    rows = rows.iloc[:, : model.n_features_in_].set_axis(input_names(model), axis=1)
    rows = rows.loc[:, [column.kind != "unused" for column in input_columns(model)]]
    return rows.astype({name: str for name in rows if rows[name].dtype.kind in "mM"})


def say_identities(chosen: pd.DataFrame) -> None:
    for words in chosen.attrs.get("identities", ()):
        say(f"kept {words}, as in every run so far")


@contextmanager
def without_repeated_warnings() -> Iterator[None]:
    """The reader has given them, by line."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X has (feature names|categories)")
        yield
