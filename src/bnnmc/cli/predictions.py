"""A fitted model's predictions as named columns."""

import numpy as np
import pandas as pd

from bnnmc.cli.digits import rounded_by_spread
from bnnmc.data.frames import numbered_targets
from bnnmc.decisions.contributions import contributions
from bnnmc.estimators.classifier import BNNClassifier
from bnnmc.estimators.regressor import BNNRegressor
from bnnmc.families.outcome import Outcome
from bnnmc.results.predictive import Predictive

Network = BNNRegressor | BNNClassifier


def input_names(model: Network) -> list[str]:
    unnamed = [f"column{number}" for number in range(1, model.n_features_in_ + 1)]
    return [str(name) for name in getattr(model, "feature_names_in_", unnamed)]


def target_names(model: Network, n_targets: int) -> list[str]:
    return list(model.target_names_ or numbered_targets(n_targets))


def prediction_columns(model: Network, inputs: pd.DataFrame, level: float) -> pd.DataFrame:
    if isinstance(model, BNNClassifier):
        probabilities = np.asarray(model.predict_proba(inputs))
        columns = class_columns(target_names(model, 1)[0], model.classes_, probabilities)
    else:
        predictive = model.predictive(inputs)
        columns = number_columns(target_names(model, len(outcomes(model))), predictive, level)
    return columns.set_axis(inputs.index)


def class_columns(name: str, classes: np.ndarray, probabilities: np.ndarray) -> pd.DataFrame:
    columns = pd.DataFrame(probabilities, columns=[f"{name}_p_{label}" for label in classes])
    columns.insert(0, f"{name}_predicted", classes[probabilities.argmax(axis=1)].astype(object))
    return columns


def number_columns(names: list[str], predictive: Predictive, level: float) -> pd.DataFrame:
    lower, upper = predictive.interval(level)
    summaries = {"mean": predictive.mean, "sd": predictive.std, "lower": lower, "upper": upper}
    return pd.DataFrame(
        {
            f"{name}_{kind}": values.reshape(len(values), -1)[:, output]
            for output, name in enumerate(names)
            for kind, values in summaries.items()
        }
    )


def contribution_columns(
    model: Network, inputs: pd.DataFrame, background: pd.DataFrame | None, level: float
) -> pd.DataFrame:
    """For each output: its base, each input's contribution, and then their intervals."""
    found = contributions(model, inputs, background)
    used = [j for j, column in enumerate(found._columns) if column.kind != "unused"]
    names, n_rows = input_names(model), len(inputs)
    outputs = list(enumerate(target_names(model, len(found._names.outputs))))
    if isinstance(model, BNNClassifier):  # of two classes, the second determines the first
        name, first = target_names(model, 1)[0], int(len(model.classes_) == 2)
        outputs = [(k, f"{name}_p_{label}") for k, label in enumerate(model.classes_)][first:]
    figures = np.reshape([found.mean, *found.interval(level)], (3, *found._draws.shape[1:]))
    figures = rounded_by_spread(figures, found._draws)[:, :, used]
    bases = rounded_by_spread(found._bases.mean(axis=0), found._bases)
    tables = []
    for k, output in outputs:
        own = [f"{output}_from_{names[j]}" for j in used]
        ends = [f"{each}_{end}" for each in own for end in ("lower", "upper")]
        intervals = np.moveaxis(figures[1:, ..., k], 0, -1).reshape(n_rows, -1)
        values = np.column_stack([np.full(n_rows, bases[k]), figures[0, ..., k], intervals])
        tables.append(pd.DataFrame(values, inputs.index, [f"{output}_base", *own, *ends]))
    return pd.concat(tables, axis=1)


def outcomes(model: Network) -> list[Outcome]:
    """One for each target, or none for classes."""
    if isinstance(model, BNNClassifier):
        return []
    return list(model.outcome_) if isinstance(model.outcome_, tuple) else [model.outcome_]
