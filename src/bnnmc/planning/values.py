"""One target's observed values, with their rows' weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset, Index
from bnnmc.data.observed import Observed
from bnnmc.families.latent_rows import known_errors


@dataclass(frozen=True)
class Values:
    observed: Observed
    weights: Floats
    errors: Floats  # known measurement sds, or 0
    entry: Floats  # what each value had to exceed, or minus infinity

    @classmethod
    def of(cls, rows: Dataset, target: int) -> "Values":
        """Without those that are missing."""
        errors = np.zeros(len(rows)) if (known := known_errors(rows)) is None else known[:, target]
        entry = rows.fields.get("entry", np.full(rows.y.shape, -np.inf))[:, target]
        found = cls(rows.observed[:, target], rows.weights, errors, entry)
        return found.take(~np.isnan(rows.y[:, target]))

    @cached_property
    def y(self) -> Floats:
        return self.observed.middle

    def take(self, index: Index) -> "Values":
        return Values(
            self.observed[index], self.weights[index], self.errors[index], self.entry[index]
        )
