"""Which features each column gets. Only the training rows decide."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from bnnmc.data.checks import Floats
from bnnmc.data.columns import Column, Columns
from bnnmc.data.dataset import Dataset
from bnnmc.data.decades import Scale
from bnnmc.data.encoding.features import (
    LARGEST,
    PERIODS,
    Cycle,
    Dummies,
    Embedding,
    Feature,
    Flag,
    Logarithm,
    Ramps,
    Value,
)
from bnnmc.planning.defaults import Inputs

# Fewer add nothing that a unit cannot do.
FEWEST_RAMPS = 3


def choose_features(
    columns: Columns, rows: Dataset, signs: Mapping[int, int], is_auto: bool, defaults: Inputs
) -> list[list[Feature]]:
    """For each column, its main feature and then any others. It has none if it has no values."""
    chosen = []
    for j, (column, own) in enumerate(zip(columns, np.ascontiguousarray(rows.X.T), strict=True)):
        seen, sign = own[~np.isnan(own)], signs.get(j, 0)
        n_missing, n_levels = float(rows.weights[np.isnan(own)].sum()), len(column.categories or ())
        if len(seen) == 0:
            features: list[Feature] = []
        elif n_levels and sign:
            features = [Value(j)]
        elif not is_auto:
            features = [Dummies(j, n_levels) if n_levels else Value(j)]
        elif n_levels > defaults.most_dummies:
            features = [Embedding(j, n_levels, defaults.rank, n_missing > 0)]
        else:
            features = [Dummies(j, n_levels)] if n_levels else _of_number(j, seen, defaults)
        if is_auto and features and not sign:
            features += [Value(j)] * (column.kind == "ordered") + _cycles(j, column, seen, defaults)
        features = [replace(each, sign=sign) for each in features] if sign else features
        is_flagged = features and max(n_missing, len(own) - len(seen)) >= defaults.fewest_flagged
        chosen.append(features + [Flag(j)] * bool(is_flagged))
    return chosen


def _of_number(j: int, seen: Floats, defaults: Inputs) -> list[Feature]:
    ordered = np.sort(seen[: defaults.shape_rows])
    tail = min(max(1, int(defaults.tail_share * len(ordered))), (len(ordered) - 1) // 4)
    low, high = float(ordered[tail]), float(ordered[-1 - tail])
    if low == high:  # nearly constant, so it is the other values that show what is usual
        others = ordered[ordered != low]
        usual = float(np.median(others)) if len(others) else low
        low, high = min(low, usual), max(high, usual)
    if not 0 < (span := high - low) < math.inf:
        return [Value(j)]
    low, high = low - defaults.outlier_distance * span, high + defaults.outlier_distance * span
    # A side without outliers stays linear, so that a trend can be followed past the data.
    ends = low if seen.min() < low else -math.inf, high if seen.max() > high else math.inf
    value = Value(j, *ends, span / 4)
    return [value, *_logarithm(value, ordered, defaults)]


def _logarithm(value: Value, ordered: Floats, defaults: Inputs) -> list[Feature]:
    """The logarithm that makes a skewed column most nearly normal, if that is worth an input."""
    distinct, counts = np.unique(ordered, return_counts=True)
    if len(distinct) < defaults.fewest_skewed_values:
        # Normality says little of a design's few doses. Rounded, so that units change nothing.
        places = np.round(
            (distinct / 2 - distinct[0] / 2) / (distinct[-1] / 2 - distinct[0] / 2), 9
        )
        knee = Scale.of(places.repeat(counts)).knee * (distinct[-1] - distinct[0])
        is_wide = defaults.wide_span * knee <= distinct[-1] - distinct[0] < math.inf
        return [Logarithm(value.column, float(distinct[0]), float(knee))] if is_wide else []
    shares = counts / len(ordered)
    scores = ndtri(np.cumsum(shares) - shares / 2)
    scores -= (shares * scores).sum()

    def normality(feature: Feature) -> float:
        inputs = feature.inputs(distinct[:, None])[:, 0]
        inputs = inputs - (shares * inputs).sum()
        inputs /= np.abs(inputs).max() or 1
        squares = (shares * inputs**2).sum() * (shares * scores**2).sum()
        # Rounded, so that the choice among near equals does not turn on the column's units.
        return round(float((shares * inputs * scores).sum() / math.sqrt(squares or 1)), 6)

    if (plain := normality(value)) > defaults.skewed:
        return []
    candidates = []
    for center in ordered[[0, len(ordered) // 2, -1]]:
        distances = np.abs(ordered[ordered != center] - center)
        knees = np.quantile(distances, [0.01, 0.05, 0.2, 0.5])
        candidates += [Logarithm(value.column, float(center), float(knee)) for knee in knees]
    best = max(candidates, key=normality)
    return [best] if normality(best) > plain + defaults.logarithm_gain * (1 - plain) else []


def choose_ramps(cells: Floats, columns: list[int], defaults: Inputs) -> list[Ramps]:
    """Equally many for each of these columns, within a budget that grows with the rows."""
    tallies = {
        j: np.unique(own[~np.isnan(own)], return_counts=True)
        for j, own in zip(columns, cells[: defaults.shape_rows, columns].T, strict=True)
    }
    tallies = {j: tally for j, tally in tallies.items() if len(tally[0]) > 2}
    budget = min(len(cells) // defaults.rows_a_ramp, defaults.most_ramps)
    if (n_ramps := min(budget // max(len(tallies), 1), defaults.most_in_a_column)) < FEWEST_RAMPS:
        return []
    found = []
    for j, (values, counts) in tallies.items():
        # Quantiles, but by the root of each value's rows, so that a common one takes few edges.
        places = (np.cumsum(roots := np.sqrt(counts)) - roots / 2).round(6)
        wanted = np.linspace(places[0], places[-1], n_ramps + 1)
        edges = values[np.unique(np.abs(places[:, None] - wanted).argmin(axis=0))]
        edges = values if len(values) <= n_ramps + 1 else edges
        if len(edges) > 2 and edges[-1] / 2 - edges[0] / 2 < LARGEST / 2:
            found.append(Ramps(j, edges.tolist()))
    return found


def _cycles(j: int, column: Column, seen: Floats, defaults: Inputs) -> list[Feature]:
    most = dict(zip(PERIODS, defaults.harmonics, strict=True))
    cycles = resolved_cycles(column, seen, defaults)
    return [Cycle(j, name, min(most[name], n)) for name, n in cycles.items()]


def resolved_cycles(column: Column, seen: Floats, defaults: Inputs) -> dict[str, int]:
    """The cycles that the times span at least once, and how many harmonics of each they resolve."""
    if column.kind != "date" or len(times := np.unique(seen)) < 2:
        return {}
    # Times further apart than half a period fall on its phases by accident, as the first days of
    # months do on weekdays.
    spacing, cycles = np.quantile(np.diff(times), defaults.spacing_quantile), {}
    for name, period in PERIODS.items():
        is_spanned = name == "daily" if column.time_of_day else np.ptp(seen) >= 0.95 * period
        # In 24ths of a period: a leap day or a late clock is not a phase of its own.
        n_phases = len(np.unique(np.round(times % period / period * 24) % 24))
        if is_spanned and n_phases >= 3 and 2 * spacing < period:
            cycles[name] = n_phases // 2
    return cycles
