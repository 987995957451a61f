"""Merging a model's rows with a new table's, so that each row appears once."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnnmc.data.dataset import Dataset
from bnnmc.data.overlap.matching import Overlap, unclear
from bnnmc.data.overlap.tables import NEW, Positions


class Joined(NamedTuple):
    """The earlier rows that have a target and a weight, with any revisions; then the new rows."""

    rows: Dataset
    in_earlier: Positions  # where each was, or NEW
    in_table: Positions  # where the table has it, or NEW
    n_revised: int

    @property
    def n_new(self) -> int:
        return int(np.sum(self.in_earlier == NEW))

    @property
    def n_unchanged(self) -> int:
        """How many of the table's rows the model already had exactly."""
        return int(np.sum(self.in_table != NEW)) - self.n_new - self.n_revised


def join(earlier: Dataset, table: Dataset, overlap: Overlap, has_weights: bool) -> Joined:
    known, is_revised = overlap.known, overlap.is_revised
    is_known = known != NEW
    if not has_weights:
        table = replace(table, weights=np.where(is_known, earlier.weights[known], table.weights))
    both = earlier.joined(table)
    is_reweighted = ~np.isclose(earlier.weights[known], table.weights, atol=0)
    for values in both.fields.values():
        is_same = np.isclose(values[known], values[len(earlier) :], atol=0, equal_nan=True)
        is_reweighted |= ~is_same.all(axis=1) & ~is_revised
    old = np.flatnonzero(earlier.is_informative)
    if (is_reweighted := is_reweighted & is_known).any() and is_known.sum() < len(old):
        raise unclear(
            int(is_reweighted.argmax()), "the model has this row with another weight or error"
        )

    partners = np.full(len(earlier), NEW)
    partners[known[is_known]] = np.flatnonzero(is_known)
    new = np.flatnonzero(~is_known & table.is_informative)
    in_earlier, in_table = np.append(old, np.full(len(new), NEW)), np.append(partners[old], new)
    is_changed = is_revised | is_reweighted
    from_table = (in_table != NEW) & (is_changed | ~is_known)[in_table]
    rows = both.take(np.where(from_table, len(earlier) + in_table, in_earlier))
    return Joined(rows, in_earlier, in_table, int(is_changed.sum()))
