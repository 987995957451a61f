"""Predictions with no more digits than their Monte Carlo error supports."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats
from bnnmc.data.columns import Column
from bnnmc.families.outcome import REAL, Outcome

ERROR_DIGITS = 2  # of the Monte Carlo error, so that rounding adds next to nothing to it
FEWEST_DIGITS = 3  # so that a small probability or a lower end near zero does not become zero
SUM_DECIMALS = 6  # to which a row's probabilities add up to 1
SUMMARIES = ("mean", "sd", "lower", "upper")


def with_supported_digits(
    predictions: pd.DataFrame, n_draws: int, outcomes: Sequence[Outcome] = ()
) -> pd.DataFrame:
    """Round to the Monte Carlo error: a row's spread / sqrt(`n_draws`), counting all chains."""
    result = predictions.copy()
    if predictions.columns[0].endswith("_predicted"):
        probabilities = predictions.iloc[:, 1:].to_numpy(dtype=float)
        result.iloc[:, 1:] = _rounded_probabilities(probabilities, n_draws)
        return result
    names = [c.removesuffix("_mean") for c in predictions if c.endswith("_mean")]
    for name, outcome in zip(names, outcomes or [REAL] * len(names), strict=True):
        columns = [f"{name}_{summary}" for summary in SUMMARIES]
        values = predictions[columns].to_numpy(dtype=float)
        _, sd, lower, upper = values.T
        # Under a heavy tail the sd says little about where most of the distribution lies.
        spread = np.where(upper > lower, np.fmin(sd, upper - lower), sd)
        rounded = _rounded(values, spread[:, None] / np.sqrt(n_draws))
        # An interval's end must stay a value that the target can take.
        rounded[:, 2:] = np.where(outcome._holds(rounded[:, 2:]), rounded[:, 2:], values[:, 2:])
        result[columns] = rounded
    return result


def rounded_intervals(figures: Floats, n_draws: int) -> Floats:
    """Round (row, 3) means, lower ends and upper ends."""
    return _rounded(figures, (figures[:, 2:] - figures[:, 1:2]) / np.sqrt(n_draws))


def rounded_chances(chances: Floats, n_draws: int) -> Floats:
    """Round probabilities so that one near 1 keeps the significant digits of 1 - p."""
    return _rounded_probabilities(np.column_stack([chances, 1 - chances]), n_draws)[:, 0]


def rounded_by_spread(values: Floats, draws: Floats) -> Floats:
    """Round summaries of a first axis of `draws` to the Monte Carlo error of their mean."""
    return _rounded(values, draws.std(axis=0) / np.sqrt(len(draws)))


def _rounded_probabilities(probabilities: Floats, n_draws: int) -> Floats:
    errors = np.sqrt(probabilities * np.abs(1 - probabilities) / n_draws)
    rounded = _rounded(probabilities, errors)
    likeliest = np.arange(len(rounded)), probabilities.argmax(axis=1)
    rounded[likeliest] = 0
    rounded[likeliest] = np.round(1 - rounded.sum(axis=1), SUM_DECIMALS)
    return rounded


def _rounded(values: Floats, errors: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        above_error = np.floor(np.log10(np.abs(values))) - np.floor(np.log10(errors))
    digits = np.nan_to_num(above_error + ERROR_DIGITS).clip(FEWEST_DIGITS, 17).astype(int)
    # Through text, since np.round leaves tails such as 0.30000000000000004.
    pairs = zip(values.ravel().tolist(), digits.ravel().tolist(), strict=True)
    return np.reshape([float(f"{value:.{n}g}") for value, n in pairs], values.shape)


def exact_words(column: Column, cells: Floats) -> list[str]:
    return [f"{cell:.15g}" for cell in cells] if column.kind == "number" else column.words(cells)
