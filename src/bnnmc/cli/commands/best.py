"""`bnnmc best`."""

import io
from argparse import Namespace
from pathlib import Path

import pandas as pd

import bnnmc
from bnnmc.cli import campaign
from bnnmc.cli.book.runs import is_book
from bnnmc.cli.digits import rounded_chances, rounded_intervals
from bnnmc.cli.extras import require
from bnnmc.cli.output import check_output, write_table
from bnnmc.cli.overwriting import check_path, write_result
from bnnmc.cli.predictions import Network
from bnnmc.cli.saved_network import load_to_predict, total_draws

PICTURES = ".png", ".svg", ".pdf"


def run(args: Namespace) -> None:
    inputs = list(filter(None, [args.model, args.table, args.failed]))
    check_output(args.output, *inputs)
    if args.plot:
        if Path(args.plot).suffix.lower() not in PICTURES:
            raise ValueError(f"--plot {args.plot} must end in .png, .svg or .pdf")
        check_path(args.plot, *inputs)
        require("matplotlib", "a plot")
    model: Network
    if is_book(args.model):
        _, settings, runs = campaign.read_book(args)
        model, question = (
            campaign.fit_book(args, settings, runs),
            campaign.book_question(args, settings),
        )
    else:
        question = campaign.model_question(args, model := load_to_predict(args.model))
    if args.plot and sum(goal != "learn" for goal in question["goal"].values()) < 2:
        raise ValueError("--plot draws the trade-off between goals, and so needs two or more")
    candidates, kept = campaign.read_rows(args, model, args.table)
    question |= {
        "candidates": candidates,
        "failed": campaign.read_rows(args, model, args.failed)[0],
    }
    with campaign.without_repeated_warnings():
        recipes = bnnmc.best(model, chance=args.chance, n=args.n, level=args.level, **question)
    campaign.say_identities(recipes)
    rows = campaign.as_written(model, recipes) if kept is None else kept.loc[recipes.index]
    table = pd.concat([rows, _figures(model, recipes)], axis=1)
    if len(recipes.attrs["goals"]) > 1:
        table.insert(0, "recipe", range(1, len(table) + 1), allow_duplicates=True)
    write_table(table, args.output, "recipes")
    if args.plot:
        _plot(model, recipes.set_axis(range(1, len(recipes) + 1)), args.plot)


def _figures(model: Network, recipes: pd.DataFrame) -> pd.DataFrame:
    figures, n_draws = recipes.iloc[:, model.n_features_in_ :].copy(), total_draws(model)
    n_means = 3 * len(campaign.output_names(model))
    triples = figures.iloc[:, :n_means].to_numpy().reshape(-1, 3)
    figures.iloc[:, :n_means] = rounded_intervals(triples, n_draws).reshape(-1, n_means)
    for j in range(n_means, figures.shape[1]):
        figures.iloc[:, j] = rounded_chances(figures.iloc[:, j].to_numpy(), n_draws)
    return figures


def _plot(model: Network, recipes: pd.DataFrame, path: str) -> None:
    from matplotlib.figure import Figure

    fitted, runs = model._fitted.model, None
    if not hasattr(model, "classes_") and fitted.target_names:
        runs = fitted.columns.frame(fitted.given.X)
        runs[fitted.target_names] = fitted.given.y
    figure, content = Figure(layout="constrained"), io.BytesIO()
    bnnmc.plot.front(recipes, runs=runs, ax=figure.subplots())
    figure.savefig(content, format=Path(path).suffix[1:].lower(), dpi=150)
    write_result(content.getvalue(), path, is_disposable=True)
