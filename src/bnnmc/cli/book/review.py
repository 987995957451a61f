"""Warns of likely typing slips. A search would take one for a discovery, or for a wide region."""

import numpy as np
import pandas as pd

from bnnmc.cli.book.runs import Runs
from bnnmc.cli.messages import warn
from bnnmc.decisions.ranges import Range

FEWEST_VALUES = 6
FAR_RESULT, FAR_INPUT = 4, 1  # beyond the other values, in multiples of their range


def warn_of_slips(runs: Runs) -> None:
    book = runs.book
    for name, own in book.space.entries.items():
        if isinstance(own, Range):
            _warn_if_far(runs, book.X[name], [own.low, own.high], FAR_INPUT)
    for name in book.Y:
        values = pd.to_numeric(book.Y[name], errors="coerce")
        if values.nunique() >= FEWEST_VALUES:
            _warn_if_far(runs, values, [], FAR_RESULT)


def _warn_if_far(runs: Runs, values: pd.Series, allowed: list[float], far: float) -> None:
    values = values.dropna()
    for row in dict.fromkeys([values.idxmin(), values.idxmax()] if len(values) else []):
        others = np.append(values.drop(row), allowed)
        low, high, value = others.min(), others.max(), values[row]
        if max(value - high, low - value) > far * (high - low) > 0:
            place = runs.table.place(runs.lines[row], runs.table.find(str(values.name)))
            warn(f"{place}: {value:g} is far from the others, {low:g} to {high:g}. Is it a slip?")
