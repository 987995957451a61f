"""Stationary distributions and first passages by the state reduction of Grassmann, Taksar and
Heyman (GTH). It never subtracts, so small probabilities keep their relative accuracy."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from bnnmc.data.checks import Floats

Mask = NDArray[np.bool_]

PANEL = 64  # states removed between two matrix products, which do most of the work in BLAS


def steps_to(edges: Mask, target: Mask) -> Floats:
    """The fewest steps from each state to the target; infinity if there is no way."""
    if not target.any():
        return np.full(len(target), np.inf)
    backwards = csr_array(edges.T)
    return dijkstra(backwards, indices=np.flatnonzero(target), unweighted=True, min_only=True)


class _Reduction:
    """A chain whose states outside `target`, which all must reach, are removed one by one.

    States are put in `order` and removed from the last. When state k goes, it is left with
    probability `leaving[k]`, for the states `table[k, :k]`, and entered with `table[:k, k]`.
    """

    def __init__(self, transitions: Floats, target: Mask) -> None:
        # The farthest go first. Each then has a direct step to a state that remains, so its
        # probability of leaving cannot underflow.
        self.order = np.argsort(steps_to(transitions > 0, target), kind="stable")
        self.removed = range(int(target.sum()), len(target))
        self.table = table = transitions[np.ix_(self.order, self.order)]
        self.leaving = np.ones(len(table))
        for end in range(len(table), self.removed.start, -PANEL):
            start = max(end - PANEL, self.removed.start)
            for k in reversed(range(start, end)):
                gone = slice(k + 1, end)
                table[k, :k] += table[k, gone] @ table[gone, :k]
                table[:k, k] += table[:k, gone] @ table[gone, k]
                self.leaving[k] = table[k, :k].sum()
                table[k, :k] /= self.leaving[k]
            table[:start, :start] += table[:start, start:end] @ table[start:end, :start]

    def add_later_gains(self, gains: Floats) -> Floats:
        """Back-substitute: add the expected later gains to each state's, and restore the order."""
        for k in self.removed:
            gains[k] += self.table[k, :k] @ gains[:k]
        return gains[np.argsort(self.order)]


def log_stationary(transitions: Floats) -> Floats:
    """The stationary distribution of an irreducible chain, in logs: a long queue's spans more
    than the range of a float."""
    reduced = _Reduction(transitions, np.arange(len(transitions)) == 0)
    logs = np.zeros(len(transitions))
    with np.errstate(divide="ignore"):
        for k in reduced.removed:
            inflow = np.logaddexp.reduce(logs[:k] + np.log(reduced.table[:k, k]))
            logs[k] = inflow - np.log(reduced.leaving[k])
    logs -= logs.max()
    return logs[np.argsort(reduced.order)] - np.log(np.exp(logs).sum())


def hitting_probabilities(transitions: Floats, target: Mask) -> Floats:
    """The probability that the chain is ever in the target, from each state."""
    hopeless = np.isinf(steps_to(transitions > 0, target))
    reduced = _Reduction(transitions, target | hopeless)
    return reduced.add_later_gains(target[reduced.order].astype(float))


def passage_times(transitions: Floats, target: Mask) -> Floats:
    """The mean steps until the chain is in the target; infinity where it may never be."""
    edges = (transitions > 0) & ~target[:, None]
    hopeless = np.isinf(steps_to(edges, target))
    certain = np.isinf(steps_to(edges, hopeless))
    reduced = _Reduction(transitions[np.ix_(certain, certain)], target[certain])
    stays = np.zeros(certain.sum())
    times = np.full(len(target), np.inf)
    with np.errstate(over="ignore", invalid="ignore"):
        for k in reversed(reduced.removed):
            stays[k] = (1 + reduced.table[k, k + 1 :] @ stays[k + 1 :]) / reduced.leaving[k]
        times[certain] = reduced.add_later_gains(stays)
    if not np.isfinite(times[certain]).all():
        raise OverflowError("a mean passage time to this target is finite but above 1e308 steps")
    return times
