"""Which features each column gets. Only the training rows decide."""

import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bnnmc.data.checks import Floats
from bnnmc.data.columns import Column, Columns
from bnnmc.data.decades import Scale
from bnnmc.data.encoding.features import (
    PERIODS,
    Cycle,
    Dummies,
    Embedding,
    Feature,
    Flag,
    Logarithm,
    Value,
)
from bnnmc.data.rows import Rows

# A column's shape is judged on this many rows, which are a fair sample.
SHAPE_ROWS = 4000
# The bulk of a column leaves out this share at each end. Values are wild beyond this many times
# its range from it.
TAIL_SHARE, WILD = 0.02, 1.0
# A column is also given as a logarithm if it correlates less than this with its normal scores,
# and the logarithm makes up this share of the gap. With few values there is little to spread out.
SKEWED, LOGARITHM_GAIN, FEWEST_SKEWED_VALUES = 0.92, 0.5, 8
# But they get one if their distances from the least span decades, to this ratio or more.
WIDE_SPAN = 50
# Beyond this many levels, effects are looked up, and each has this many dimensions.
MOST_DUMMIES, RANK = 32, 3
HARMONICS = {"yearly": 2, "weekly": 3, "daily": 4}
# The spacing of times is that of the closest neighbours, but for this share of strays.
CLOSEST_SHARE = 0.05
# A flag on fewer rows than this could only fit their noise.
FEWEST_FLAGGED = 3


class InputSettings(NamedTuple):
    auto: bool = False
    signs: Mapping[int, int] = {}  # of the monotone columns
    labelled: bool = False  # whether the targets are classes


def monotone_signs(monotone: object, columns: Columns) -> dict[int, int]:
    """From the user's `monotone`, by position."""
    if monotone is None:
        return {}
    if not isinstance(monotone, Mapping):
        raise ValueError(
            f'monotone must map columns to 1 or -1, as in {{"dose": 1}}, not {monotone!r}'
        )
    signs = {}
    for reference, sign in monotone.items():
        column = columns[position := columns.position(reference, "monotone")]
        if isinstance(sign, bool) or not (isinstance(sign, Real) and sign in (-1, 0, 1)):
            raise ValueError(
                f"monotone[{reference!r}] must be 1 (rising) or -1 (falling), not {sign!r}"
            )
        if sign and column.kind == "category" and len(column.categories or ()) > 2:
            raise ValueError(
                f"monotone names {reference!r}, whose categories have no order: make it an "
                "ordered categorical"
            )
        signs[position] = int(float(sign))
    return {position: sign for position, sign in signs.items() if sign}


def choose_features(columns: Columns, rows: Rows, settings: InputSettings) -> list[list[Feature]]:
    """For each column, its main feature and then any others. None if it has no values."""
    chosen = []
    for j, (column, own) in enumerate(zip(columns, np.ascontiguousarray(rows.X.T), strict=True)):
        seen, sign = own[~np.isnan(own)], settings.signs.get(j, 0)
        n_missing, n_levels = float(rows.weights[np.isnan(own)].sum()), len(column.categories or ())
        if len(seen) == 0:
            features: list[Feature] = []
        elif n_levels and sign:
            features = [Value(j)]
        elif not settings.auto:
            features = [Dummies(j, n_levels) if n_levels else Value(j)]
        elif n_levels > MOST_DUMMIES:
            features = [Embedding(j, n_levels, RANK, n_missing > 0)]
        else:
            features = [Dummies(j, n_levels)] if n_levels else _of_number(j, seen)
        if settings.auto and features and not sign:
            features += [Value(j)] * (column.kind == "ordered") + _cycles(j, column, seen)
        features = [replace(each, sign=sign) for each in features] if sign else features
        is_flagged = features and max(n_missing, len(own) - len(seen)) >= FEWEST_FLAGGED
        chosen.append(features + [Flag(j)] * bool(is_flagged))
    return chosen


def _of_number(j: int, seen: Floats) -> list[Feature]:
    ordered = np.sort(seen[:SHAPE_ROWS])
    tail = min(max(1, int(TAIL_SHARE * len(ordered))), (len(ordered) - 1) // 4)
    low, high = float(ordered[tail]), float(ordered[-1 - tail])
    if low == high:  # nearly constant, so it is the other values that show what is usual
        others = ordered[ordered != low]
        usual = float(np.median(others)) if len(others) else low
        low, high = min(low, usual), max(high, usual)
    if not 0 < (span := high - low) < math.inf:
        return [Value(j)]
    low, high = low - WILD * span, high + WILD * span
    # A side without wild values stays linear, so that a trend can be followed past the data.
    ends = low if seen.min() < low else -math.inf, high if seen.max() > high else math.inf
    value = Value(j, *ends, span / 4)
    return [value, *_logarithm(value, ordered)]


def _logarithm(value: Value, ordered: Floats) -> list[Feature]:
    """The one that makes a skewed column most nearly normal, if that is worth an input."""
    distinct, counts = np.unique(ordered, return_counts=True)
    if len(distinct) < FEWEST_SKEWED_VALUES:
        # Normality says little of a design's few doses. Rounded, so that units change nothing.
        places = np.round(
            (distinct / 2 - distinct[0] / 2) / (distinct[-1] / 2 - distinct[0] / 2), 9
        )
        knee = Scale.of(places.repeat(counts)).knee * (distinct[-1] - distinct[0])
        is_wide = WIDE_SPAN * knee <= distinct[-1] - distinct[0] < math.inf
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

    if (plain := normality(value)) > SKEWED:
        return []
    candidates = []
    for center in ordered[[0, len(ordered) // 2, -1]]:
        distances = np.abs(ordered[ordered != center] - center)
        knees = np.quantile(distances, [0.01, 0.05, 0.2, 0.5])
        candidates += [Logarithm(value.column, float(center), float(knee)) for knee in knees]
    best = max(candidates, key=normality)
    return [best] if normality(best) > plain + LOGARITHM_GAIN * (1 - plain) else []


def _cycles(j: int, column: Column, seen: Floats) -> list[Feature]:
    """Those that the times span once or more, with the harmonics that their spacing shows."""
    if column.kind != "date" or len(times := np.unique(seen)) < 2:
        return []
    # Times further apart than half a period fall on its phases by accident, as the first days of
    # months do on weekdays.
    spacing = np.quantile(np.diff(times), CLOSEST_SHARE)
    cycles: list[Feature] = []
    for name, period in PERIODS.items():
        is_spanned = name == "daily" if column.time_of_day else np.ptp(seen) >= 0.95 * period
        # In 24ths of a period: a leap day or a late clock is not a phase of its own.
        n_phases = len(np.unique(np.round(times % period / period * 24) % 24))
        if is_spanned and n_phases >= 3 and 2 * spacing < period:
            cycles.append(Cycle(j, name, min(HARMONICS[name], n_phases // 2)))
    return cycles
