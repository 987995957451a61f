"""Inputs that are unknowns of the model rather than data."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats

Indices = NDArray[np.int64]


class Lookups(NamedTuple):
    """Each entry adds its factor times a standard normal value to one input (line) of one row.

    An index of 0 or more selects a value that the chains sample: categories' effects, then the
    training rows' missing cells. A negative one seeds a value that each draw takes from the prior.
    """

    rows: Indices
    lines: Indices
    indices: Indices
    factors: Floats

    @classmethod
    def of(
        cls, rows: Indices, lines: Indices, indices: Indices, factors: Floats | float
    ) -> "Lookups":
        """An entry for each of the `lines` in each of the `rows`. The rest is (row, line)."""
        parts = np.broadcast_arrays(rows[:, None], lines, indices, factors)
        return cls(*(part.ravel() for part in parts))

    @classmethod
    def joined(cls, parts: list["Lookups"]) -> "Lookups | None":
        return cls(*map(np.concatenate, zip(*parts, strict=True))) if parts else None


def made_up(keys: Floats, numbers: Indices) -> Indices:
    """(row, number) negative indices, each a hash of a row of `keys` and one of the `numbers`."""
    bits = (np.nan_to_num(keys, nan=np.inf) + 0.0).view(np.uint64)
    mixers = np.random.SeedSequence(0).generate_state(keys.shape[1] + 1, np.uint64) | np.uint64(1)
    hashes = ((bits ^ (bits >> np.uint64(32))) * mixers[1:]).sum(axis=1, keepdims=True)
    hashes = hashes + numbers.astype(np.uint64) * mixers[:1]
    return (hashes | np.uint64(2**63)).view(np.int64)
