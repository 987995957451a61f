"""`bnnmc suggest`."""

import warnings
from argparse import Namespace

import numpy as np
import pandas as pd

import bnnmc
from bnnmc.cli.assignments import assigned_number, find_name, requested_bounds
from bnnmc.cli.kept_columns import kept_columns
from bnnmc.cli.messages import say
from bnnmc.cli.output import SUGGESTION_SHEET, check_output, is_workbook, write_table
from bnnmc.cli.predictions import Network, input_names, target_names
from bnnmc.cli.questions import requested_limits
from bnnmc.cli.reading.notes import TableNotes
from bnnmc.cli.request import requested_seed
from bnnmc.cli.saved_network import input_columns, load_to_predict, read_inputs, used_names
from bnnmc.data.notices import muted
from bnnmc.data.parsing.words import loosely
from bnnmc.estimators.classifier import BNNClassifier

LEVEL = 0.9


def run(args: Namespace) -> None:
    check_output(args.output, *filter(None, [args.model, args.table, args.pending]))
    model = load_to_predict(args.model)
    targets = target_names(model, model._fitted.model.given.y.shape[1])
    outputs = model.classes_.tolist() if isinstance(model, BNNClassifier) else range(len(targets))
    words = list(map(str, outputs)) if isinstance(model, BNNClassifier) else targets
    goal, k = _goal(args, words)
    bounds, (lows, highs) = requested_bounds(args, model), requested_limits(args, words)
    if bounds and args.table:
        raise ValueError("--range, --choices and --set are for use without a table of candidates")
    candidates, kept = _read(args, model, args.table) if args.table else (None, None)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X has (feature names|categories)")
        chosen = bnnmc.suggest(
            model,
            candidates,
            bounds=bounds or None,
            n=args.n,
            goal=goal,
            output=None if k is None else outputs[k],
            limits={outputs[j]: (lows.get(j), highs.get(j)) for j in sorted(lows | highs)},
            constraints=args.constraint,
            pending=_read(args, model, args.pending)[0] if args.pending else None,
            random_state=requested_seed(args),
        ).set_axis(input_names(model), axis=1)
        with muted():
            expectations = _expectations(model, chosen, words)
    used = used_names(model, input_columns(model))
    rows = _as_written(chosen[used]) if kept is None else kept.loc[chosen.index]
    present = set(map(loosely, rows.columns))
    wanted = [*targets, *TableNotes.of(model).field_columns]
    blanks = pd.DataFrame("", rows.index, [name for name in wanted if loosely(name) not in present])
    write_table(pd.concat([rows, blanks], axis=1), args.output, SUGGESTION_SHEET)
    for number, text in enumerate(expectations, 1):
        say(f"suggestion {number}: {text}")


def _goal(args: Namespace, names: list[str]) -> tuple[str | float, int | None]:
    if args.aim is not None:
        k, value = assigned_number("--aim", args.aim, names)
        return value, k
    if args.maximize is not None:
        return "max", find_name("--maximize", args.maximize, names)
    if args.minimize is not None:
        return "min", find_name("--minimize", args.minimize, names)
    return "learn", None


def _read(args: Namespace, model: Network, path: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read a table as the model's inputs, and as columns to copy out. Both are indexed by line."""
    table, rows, inputs = read_inputs(args, path, model, list(input_columns(model)))
    return inputs, kept_columns(table, rows.select_dtypes(float), is_workbook(args.output))


def _as_written(rows: pd.DataFrame) -> pd.DataFrame:
    """Convert dates and durations to text, which keeps time zones in any kind of file."""
    return rows.astype({name: str for name in rows if rows[name].dtype.kind in "mM"})


def _expectations(model: Network, rows: pd.DataFrame, names: list[str]) -> list[str]:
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
