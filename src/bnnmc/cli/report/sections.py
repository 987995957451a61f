"""The figures and tables of each section of the report. Its text is in templates/report.html."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
import pandas as pd

import bnnmc
from bnnmc import plot
from bnnmc.cli.cross_validation import Validation
from bnnmc.cli.messages import counted
from bnnmc.cli.options import ROLES
from bnnmc.cli.predictions import Network
from bnnmc.cli.report.markup import Image, figure, render
from bnnmc.cli.report.what_if import what_if_panel
from bnnmc.cli.scores import class_score, number_scores, score_table
from bnnmc.cli.structure import treatment_contrasts, variance_table
from bnnmc.data.fields import Kind, of_kind
from bnnmc.data.notices import muted
from bnnmc.decisions.measures import has_lifetimes
from bnnmc.decisions.subject import id_columns
from bnnmc.model.effects.process import Process
from bnnmc.model.propensity import Treatment
from bnnmc.plot._curves import draw_response
from bnnmc.results.future import needed_columns
from bnnmc.results.tables import Table

MOST_RESPONSES, MOST_TARGETS, MOST_CLASSES, MOST_CORRELATIONS = 6, 8, 12, 10
FORECAST_SHARE, MOST_AHEAD = 0.1, 60  # of a series' length; and in steps


def report_page(model: Network, found: Validation, source: str) -> str:
    data = found.data
    with muted():  # the figures predict held-out rows, where new levels are to be expected
        sections = _verdict(found) | _errors(found) | _inputs(model, found)
        structure = _structure(model, found)
    if data.has_classes:
        sections["confusion"] = _confusion(found)
    else:
        sections["noise"] = _noise(model, found)
    return render(
        "report.html",
        title=f"Predicting {', '.join(data.y_frame)}",
        source=source,
        size=f"{counted(len(data.X), 'row')} and {counted(data.X.shape[1], 'input')}",
        version=bnnmc.__version__,
        has_classes=data.has_classes,
        n_targets=data.y_frame.shape[1],
        what_if=what_if_panel(model, found.level),
        **sections,
        **structure,
        **_sampling(model),
    )


def _verdict(found: Validation) -> dict[str, object]:
    return {"verdict": found.verdict, "findings": [*found.verdict.findings, *_headlines(found)]}


def _headlines(found: Validation) -> list[str]:
    if found.data.has_classes:
        return [f"It names the right class in {class_score(found).accuracy:.0%} of unseen rows."]
    return [
        f"{score.name}: {f'the typical error is {score.rmse:.3g}, and ' if score.n_rows else ''}"
        f"the {100 * found.level:g}% intervals hold {score.coverage:.0%} of unseen rows."
        for score in number_scores(found)[:MOST_TARGETS]
    ]


def _errors(found: Validation) -> dict[str, object]:
    data, held = found.data, found.held_out.parts
    folds = found.held_out.models, [part.X for part in held], [part.y for part in held]
    scores = score_table(found)
    if data.has_classes:
        return {"scores": scores, "calibration": figure("Calibration", plot.calibration, *folds)}
    errors: dict[str, list[Image]] = {}
    fields = {name: [part.fields[name] for part in held] for name in data.fields}
    # An interval's end would be drawn as an error.
    exact = [pd.DataFrame(part.observed.exact, columns=data.y_frame.columns) for part in held]
    for k, name in enumerate(data.y_frame.columns[:MOST_TARGETS]):
        at_level = of_kind(fields, Kind.ERROR) | {"output": k, "level": found.level}
        plots: dict[str, Callable[..., object]] = {
            f"Predicted and observed {name}": plot.predicted_vs_observed,
            f"Errors in {name}": plot.residuals,
        }
        plots = plots if any(each[name].notna().any() for each in exact) else {}
        errors[name] = [
            *(figure(title, draw, *folds[:2], exact, **at_level) for title, draw in plots.items()),
            figure(f"Calibration of {name}", plot.calibration, *folds, output=k, **fields),
        ]
    return {"scores": scores, "errors": errors}


def _inputs(model: Network, found: Validation) -> dict[str, object]:
    data = found.data
    columns, ids = model._fitted.model.columns, id_columns(model)
    ranked = np.argsort(-model.relevance_, kind="stable").tolist()
    leading = [j for j in ranked if j not in ids and columns[j].kind != "unused"][:MOST_RESPONSES]
    curves = {data.X.columns[j]: bnnmc.effect(model, j) for j in leading}
    relevance = figure("The relevance of each input", plot.relevance, model)
    responses: dict[str, list[Image]] = {}
    for k, name in enumerate(data.y_frame.columns[:MOST_TARGETS]):
        options = {"output": None if data.has_classes else k, "level": found.level}
        responses[name] = [
            figure(f"{name} against {column}", draw_response, model, curve, **options)
            for column, curve in curves.items()
        ]
    return {"relevance": relevance, "responses": responses}


def _structure(model: Network, found: Validation) -> dict[str, object]:
    fitted, level = model._fitted.model, found.level
    targets = [] if found.data.has_classes else list(found.data.y_frame)[:MOST_TARGETS]
    contrasts = [
        (each.summary(level), figure("Each row's effect", plot.contrast, each, level=level))
        for each in treatment_contrasts(model)
    ]
    forecasts, curves = [], []
    if (processes := fitted.terms_of(Process)) and not needed_columns(fitted):
        ahead = max(1, round(processes[-1].length * FORECAST_SHARE))
        for k, name in enumerate(targets):
            options = {"ahead": min(ahead, MOST_AHEAD), "output": k, "level": level}
            forecasts.append(figure(f"A forecast of {name}", plot.forecast, model, **options))
    if has_lifetimes(fitted):
        by = next((term.column for term in fitted.terms_of(Treatment)), None)
        for k, name in enumerate(targets):
            curve = bnnmc.survival(model, by=by, output=k)
            curves.append(figure(f"Survival in {name}", plot.survival, curve, level=level))
    shown = {"contrasts": contrasts, "forecasts": forecasts, "curves": curves}
    return shown | {"variances": variance_table(model)}


def _noise(model: Network, found: Validation) -> Table:
    names, level = list(found.data.y_frame), found.level
    sd, cov = model.posterior_.draws["noise_sd"], model.posterior_.draws["noise_cov"]
    quantities = [(f"sd of {name}", sd[..., k]) for k, name in enumerate(names)]
    correlations = [
        (f"correlation of {names[i]} and {names[j]}", cov[..., i, j] / (sd[..., i] * sd[..., j]))
        for i, j in combinations(range(len(names)), 2)
    ]
    quantities += sorted(correlations, key=lambda pair: -abs(pair[1].mean()))[:MOST_CORRELATIONS]
    levels = [0.5, (1 - level) / 2, (1 + level) / 2]
    rows = [(label, *np.quantile(draws, levels)) for label, draws in quantities]
    title = f"The noise, with {100 * level:g}% intervals"
    return Table.of(title, ("", "estimate", "from", "to"), rows)


def _confusion(found: Validation) -> Table:
    observed, predicted = (
        found.targets.iloc[:, 0].to_numpy(),
        found.predictions.iloc[:, 0].to_numpy(),
    )
    counts = pd.Series(observed).value_counts()
    classes = sorted(counts.index[:MOST_CLASSES])
    confusion = pd.crosstab(observed, predicted).reindex(classes, columns=classes, fill_value=0)
    rows = list(confusion.itertuples())
    notes = [f"Only the {MOST_CLASSES} commonest classes."] if len(counts) > len(classes) else []
    title = "Unseen rows, by their real class (down) and their predicted class (across)"
    return Table.of(title, ("", *map(str, classes)), rows, notes)


def _sampling(model: Network) -> dict[str, object]:
    shown = ("activation", "prior", "noise", *ROLES, "sampler", "random_state")
    settings = [
        f"{name}={own}" for name in shown if (own := getattr(model, name, None)) is not None
    ]
    trace = figure("The log-likelihood of each chain", plot.trace, model)
    return {"posterior": model.posterior_.summary(), "trace": trace, "settings": settings}
