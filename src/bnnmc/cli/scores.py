"""How good the held-out predictions are."""

from typing import NamedTuple

import numpy as np

from bnnmc.cli.cross_validation import Validation
from bnnmc.results.tables import Table
from bnnmc.results.verdict import Verdict
from bnnmc.selection.arguments import outcomes_of


class NumberScore(NamedTuple):
    name: str
    n_rows: int
    rmse: float
    r_squared: float
    coverage: float
    width: float


class ClassScore(NamedTuple):
    accuracy: float
    commonest: float  # the accuracy of always naming the commonest class
    log_loss: float
    confidence: float  # the mean probability given to the predicted class


def number_scores(found: Validation) -> list[NumberScore]:
    """A censored value has no error, and counts towards coverage by its chance of being inside."""
    scores, held_out = [], found.held_out
    is_interval = found.data.observed.is_interval[np.sort(held_out.rows)]
    for k, (name, target) in enumerate(found.targets.items()):
        is_exact = ~is_interval[:, k]
        observed = target[is_exact].dropna()
        mean, lower, upper = (
            found.predictions.loc[observed.index, f"{name}_{kind}"]
            for kind in ("mean", "lower", "upper")
        )
        squared_error, variance = ((observed - mean) ** 2).mean(), observed.var(ddof=0)
        r_squared = 1 - squared_error / variance if variance else np.nan
        coverage, width = observed.between(lower, upper).mean(), (upper - lower).mean()
        if not is_exact.all():
            width = (found.predictions[f"{name}_upper"] - found.predictions[f"{name}_lower"]).mean()
            known = ~np.isnan(held_out.data.targets[held_out.rows, k])
            coverage = held_out.pits.inside(found.level)[known, k].mean()
        scores.append(
            NumberScore(name, len(observed), squared_error**0.5, r_squared, coverage, width)
        )
    return scores


def class_score(found: Validation) -> ClassScore:
    observed, predictions = found.targets.iloc[:, 0], found.predictions
    return ClassScore(
        accuracy=np.mean(predictions.iloc[:, 0].to_numpy() == observed.to_numpy()),
        commonest=observed.value_counts(normalize=True).max(),
        log_loss=-found.held_out.log_densities.mean(),
        confidence=predictions.iloc[:, 1:].max(axis=1).mean(),
    )


def verdict_lines(verdict: Verdict) -> str:
    return "\n".join([f"{verdict.headline}.", *verdict.findings])


def score_table(found: Validation) -> Table:
    if found.data.has_classes:
        score = class_score(found)
        header: tuple[str, ...] = ("", "accuracy", "mean confidence", "log loss")
        row = found.data.y.name, f"{score.accuracy:.1%}", f"{score.confidence:.1%}"
        note = f"Always naming the commonest class would be right in {score.commonest:.1%}."
        return Table.of(found.title, header, [(*row, score.log_loss)], [note])
    header = "", "RMSE", "R2", f"{100 * found.level:g}% coverage", "interval width"
    scores = number_scores(found)
    rows = [
        (score.name, score.rmse, round(score.r_squared, 3), f"{score.coverage:.1%}", score.width)
        for score in scores
    ]
    outcomes = outcomes_of(found.held_out.models[0]._fitted.model) or []
    has_points = any(score.n_rows for score in scores)
    kind = "density" if has_points and not all(each.step for each in outcomes) else "probability"
    notes = [f"Mean log predictive {kind}: {found.held_out.log_densities.mean():.4g}."]
    if any(outcome._has_point_masses for outcome in outcomes):
        notes.append(
            "An interval includes its ends, so on steps or at a bound it holds extra rows."
        )
    if found.data.observed.is_interval.any():
        notes.append("RMSE and R2 leave out the censored values, and so are biased.")
    return Table.of(found.title, header, rows, notes)
