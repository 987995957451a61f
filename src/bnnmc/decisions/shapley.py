"""Shapley values as weighted sums of a function's values at rows that mix two rows' cells.

A coalition's worth is the mean of the function with those columns taken from the row to explain,
and the others from each background row.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special
from scipy.sparse import csc_array

from bnnmc.data.checks import Floats
from bnnmc.decisions.averages import stratified


class Coalitions(NamedTuple):
    """The points at which a function is needed, and its coefficients there in each estimate."""

    members: NDArray[np.bool_]  # (point, player): taken from the row to explain
    partners: NDArray[np.intp]  # (point,): the background row that gives the rest
    coefficients: csc_array  # (estimate and player, point)

    @classmethod
    def every(cls, n_players: int, weights: Floats) -> "Coalitions":
        """One exact estimate."""
        members = (np.arange(2**n_players)[:, None] >> np.arange(n_players)) % 2 == 1
        others = members.sum(axis=1, keepdims=True) - members
        shares = np.where(members, 1, -1) * special.beta(others + 1, n_players - others)
        return cls(
            np.repeat(members, len(weights), axis=0),
            np.tile(np.arange(len(weights)), len(members)),
            csc_array(np.kron(shares.T, weights)),
        )

    @classmethod
    def sampled(
        cls, n_players: int, weights: Floats, n_estimates: int, size: int, rng: np.random.Generator
    ) -> "Coalitions":
        """Independent estimates, each from `size` background rows.

        For each, the players join in a random order and then leave in the same order. That is
        a permutation and its reverse, which together are exact for interactions of two.
        """
        partners = np.concatenate([stratified(weights, size, rng) for _ in range(n_estimates)])
        turns = rng.permuted(np.tile(np.arange(n_players), (len(partners), 1)), axis=1)
        steps = np.arange(2 * n_players)[:, None]
        members = (turns[:, None] < steps) & (steps <= turns[:, None] + n_players)
        # The steps after and before a player joins, and those before and after it leaves.
        around = (turns[..., None] + [1, 0, n_players, n_players + 1]) % len(steps)
        walks = np.arange(len(partners))[:, None, None]
        values, lines, points = np.broadcast_arrays(
            np.array([1, -1, 1, -1]) / (2 * size),
            walks // size * n_players + np.arange(n_players)[:, None],
            walks * len(steps) + around,
        )
        return cls(
            members.reshape(-1, n_players),
            np.repeat(partners, len(steps)),
            csc_array((values.ravel(), (lines.ravel(), points.ravel()))),
        )

    def estimates(
        self,
        function: Callable[[Floats], Floats],
        row: Floats,
        background: Floats,
        players: list[int],
        chunks: Iterable[slice],
    ) -> Floats:
        """(estimate, player, ...), where `function` maps (point, column) to (..., point)."""
        total = np.zeros(())
        for some in chunks:
            cells = background[self.partners[some]]
            cells[:, players] = np.where(self.members[some], row[players], cells[:, players])
            values = function(cells)
            total = total + self.coefficients[:, some] @ values.reshape(-1, len(cells)).T
        return total.reshape(-1, len(players), *values.shape[:-1])
