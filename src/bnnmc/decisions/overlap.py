"""Says in words where a treatment's groups do not overlap."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnmc.data.checks import Floats, warn_of_data
from bnnmc.decisions.subject import Names
from bnnmc.model.model import Model

NOTABLE_SHARE = 0.1  # of rows without overlap, from which there is a warning


def overlap_notes(
    model: Model, names: Names, j: int, cells: Floats, weights: Floats, overlaps: NDArray[np.bool_]
) -> list[str]:
    if overlaps.all():
        return []
    share = weights[~overlaps].sum()
    note = (
        f"The groups do not overlap in {(~overlaps).sum():,} rows ({share:.0%})"
        f"{_where(model, names, j, cells, ~overlaps)}: rows like these hardly ever got one of "
        "the two values, so their effects are extrapolated. See by_row['overlap']."
    )
    if share >= NOTABLE_SHARE:
        warn_of_data(note)
    return [note]


def _where(model: Model, names: Names, j: int, cells: Floats, is_apart: NDArray[np.bool_]) -> str:
    """The ranges or levels of the column that best tells those rows from the others."""
    best, words = 0.0, ""
    for k, (column, own) in enumerate(zip(model.columns, cells.T, strict=True)):
        if k == j or column.kind == "unused" or column.identifies_rows(own):
            continue
        rows = pd.DataFrame({"cell": own, "is_apart": is_apart})
        bins = own if column.categories else np.ceil(8 * rows["cell"].rank(pct=True))
        parts = rows.groupby(bins).agg(
            low=("cell", "min"),
            high=("cell", "max"),
            share=("is_apart", "mean"),
            n=("cell", "size"),
        )
        explained = float((parts["n"] * (parts["share"] - is_apart.mean()) ** 2).sum())
        if explained > best:
            worst = parts.loc[parts["share"] >= parts["share"].max() / 2, ["low", "high"]]
            runs = np.cumsum(np.diff(worst.index, prepend=-9) > (0 if column.categories else 1))
            ends = worst.groupby(runs).agg({"low": "min", "high": "max"}).to_numpy()[:3]
            spans = (" to ".join(dict.fromkeys(column.words(each))) for each in ends)
            best, words = (
                explained,
                f", most often where {names.inputs[k]!r} is {' or '.join(spans)}",
            )
    return words
