"""`bnnmc explain`."""

import warnings
from argparse import Namespace
from collections.abc import Hashable
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

import bnnmc
from bnnmc import plot
from bnnmc.cli.assignments import find_name, requested_bounds
from bnnmc.cli.extras import require
from bnnmc.cli.messages import show
from bnnmc.cli.output import check_output, write_page, write_table
from bnnmc.cli.overwriting import check_page_output
from bnnmc.cli.predictions import Network, input_names
from bnnmc.cli.report.markup import figure, render
from bnnmc.cli.saved_network import input_columns, load_to_predict
from bnnmc.decisions.effects import POINTS, Effect
from bnnmc.decisions.sensitivities import Sensitivity
from bnnmc.decisions.spans import read_bounds
from bnnmc.decisions.subject import id_columns
from bnnmc.results.tables import Table

PAGES, TABLES = (".html", ".htm"), (".csv", ".tsv", ".xlsx")
LEADING, NOTABLE = 3, 0.01  # without --effect: the most inputs shown, and their least total index
PRINTED_POINTS, PRINTED_LOG_POINTS = 5, 13  # fewer could step over a peak that is a decade wide
DECIMALS = 4


def run(args: Namespace) -> None:
    suffix = _checked_suffix(args)
    model = load_to_predict(args.model)
    names, bounds = input_names(model), requested_bounds(args, model)
    asked = [tuple(find_name("--effect", n, names) for n in each) for each in args.effect or []]
    if any(len(set(columns)) != len(columns) or len(columns) > 2 for columns in asked):
        raise ValueError("--effect takes one input, or two different ones: repeat it for more")
    ids = [j for j in id_columns(model) if j not in bounds]
    if suffix in PAGES and (listed := [j for columns in asked for j in columns if j in ids]):
        raise ValueError(
            f"--effect names {names[listed[0]]!r}, whose labels are near-unique ids, which a page "
            "does not list: name those to show with --choices"
        )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Some inputs are correlated")  # the tables say so
        indices = bnnmc.sensitivity(model, bounds, identities=args.identities)

    @cache  # an effect serves every output
    def effect_of(columns: tuple[int, ...], n_points: int | None) -> Effect:
        return _effect(model, columns, bounds, n_points, args.identities)

    printed, sections = [], []
    for k, output in _outputs(indices):
        options = {"output": output, "level": args.level}
        summary = indices.summary(output, args.level)
        chosen = asked or _leading(indices, k, ids)
        curves = [effect_of(columns, PRINTED_POINTS) for columns in chosen]
        printed += [summary, *(_effect_table(curve, k, args.level) for curve in curves)]
        if suffix in PAGES:
            figures = [figure("Shares of the variance", plot.sensitivity, indices, **options)]
            for curve in (effect_of(columns, None) for columns in chosen):
                words = f"The effect of {' and '.join(curve.columns)}"
                figures.append(figure(words, plot.effect, curve, **options))
            sections.append((indices._names.label(k), summary, figures))
    if suffix in PAGES:
        title = f"What drives {Path(args.model).name}"
        write_page(render("explain.html", title=title, outputs=sections), args.output)
    elif suffix:
        write_table(
            indices.to_frame(args.level).round(DECIMALS).reset_index(), args.output, "shares"
        )
    show("\n\n".join(printed))


def _checked_suffix(args: Namespace) -> str | None:
    if args.output is None:
        return None
    suffix = Path(args.output).suffix.lower()
    if suffix in PAGES:
        check_page_output(args.output, args.model)
        require("matplotlib", "a page of figures")
    elif suffix in TABLES:
        check_output(args.output, args.model)
    else:
        raise ValueError(f"-o {args.output} must end in .html, .csv, .tsv or .xlsx")
    return suffix


def _outputs(indices: Sensitivity) -> list[tuple[int, Hashable]]:
    """The outputs to explain. With two classes, the second determines the first."""
    outputs = list(enumerate(indices._names.outputs))
    return outputs[1:] if indices._names.are_classes and len(outputs) == 2 else outputs


def _leading(indices: Sensitivity, output: int, ids: list[int]) -> list[tuple[int, ...]]:
    total = indices.total.reshape(len(indices.inputs), -1)[:, output]
    ranked = [j for j in np.argsort(-total, kind="stable").tolist() if j not in ids]
    return [(j,) for j in ranked[:LEADING] if total[j] >= NOTABLE]


def _effect(
    model: Network,
    columns: tuple[int, ...],
    bounds: dict[str | int, object],
    n_points: int | None,
    identities: bool,
) -> Effect:
    """The effect of `columns` within their bounds, holding any input given a single value."""
    held = {j: min(each) for j, each in bounds.items() if isinstance(each, set) and len(each) == 1}
    spans = read_bounds(model._fitted, {j: bounds[j] for j in columns if j in bounds})
    grids: list[object] = []
    for j in columns:
        is_long = n_points and spans[j].scale.is_log and len(columns) == 1
        n = PRINTED_LOG_POINTS if is_long else n_points or POINTS[len(columns)]
        grids.append(input_columns(model)[j].values(spans[j].grid(n)) if j in bounds else n)
    at = {j: value for j, value in held.items() if j not in columns}
    grid = grids if len(grids) > 1 else grids[0]
    return bnnmc.effect(model, columns, grid=grid, at=at, identities=identities)


def _effect_table(curve: Effect, output: int, level: float) -> Table:
    words = [c.words(cells) for c, cells in zip(curve._varied.values(), curve._cells, strict=True)]
    labels = [", ".join(each) for each in product(*words)]
    figures = np.reshape([curve.mean, *curve.interval(level)], (3, len(labels), -1))[..., output]
    return Table.of(
        f"Effect on {curve._names.label(output)}, with {100 * level:g}% intervals",
        [", ".join(curve.columns), "mean", "lower", "upper"],
        [[label, *row] for label, row in zip(labels, figures.T.tolist(), strict=True)],
        curve._notes,
    )
