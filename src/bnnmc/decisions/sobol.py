"""Sobol indices of many functions at once, from two samples of points.

With A and B independent, let a_i be the change in f(A) when input i is taken from B, and b_i the
change from f(B with input i from A) to f(B). Then E[a_i²] = E[b_i²] is twice the total variance of
input i, E[a_i b_i] twice its first-order variance, and -E[a_i b_j] the variance of the interaction
of i and j alone. Being products of differences, these are nearly exact for an input that does
little, and a first-order index never exceeds the total.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bnnmc.data.checks import Floats


class Indices(NamedTuple):
    first: Floats  # (function, input, output)
    total: Floats
    pairs: Floats  # (function, input, input, output), with 0 on the diagonal


def sobol_indices(
    functions: Callable[[Floats], Floats], A: Floats, B: Floats, inputs: Sequence[int]
) -> Indices:
    """`functions` maps (row, column) points to (function, output, row) values."""
    both, swapped, n = np.vstack([A, B]), np.vstack([B, A]), len(A)
    values = functions(both)
    changes = np.empty((*values.shape[:2], len(inputs), 2 * n))
    for place, j in enumerate(inputs):
        points = both.copy()
        points[:, j] = swapped[:, j]
        changes[:, :, place] = functions(points) - values
    variance = values.var(axis=2)[..., None]
    variance[variance == 0] = np.inf  # a constant owes nothing to any input
    total = np.einsum("foir,foir->foi", changes, changes) / (4 * n * variance)
    pairs = changes[..., :n] @ changes[..., n:].swapaxes(2, 3) / (n * variance[..., None])
    first = -np.einsum("foii->foi", pairs) / 2
    pairs = (pairs + pairs.swapaxes(2, 3)) / 2 * (1 - np.eye(len(inputs)))
    return Indices(*(np.moveaxis(each, 1, -1) for each in (first, total, pairs)))
