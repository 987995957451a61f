"""Finite Markov chains in discrete time."""

import warnings
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from bnnmc._core.base.random import RandomStream
from bnnmc._core.classical.walk import walk
from bnnmc.classical.markov import state_reduction
from bnnmc.classical.markov.checks import (
    GAP,
    check_distributions,
    check_labels,
    check_sequences,
    check_transitions,
    find_states,
    listed,
    state_numbers,
    warn_if_uneven,
)
from bnnmc.data.checks import Floats
from bnnmc.data.settings import Seed, check_count, check_positive, seed_sequence
from bnnmc.results.tables import PrintsAsTable, Table, rows_left
from bnnmc.storage.saveable import Saveable

Indices = NDArray[np.intp]
Start = Hashable | Mapping[Hashable, float] | ArrayLike
Target = Hashable | Iterable[Hashable]
SHOWN_STATES = 10


class MarkovChain(PrintsAsTable, Saveable):
    """A chain that steps from state i to state j with probability `P[i, j]`.

    Methods take labels, and arrays with a value for each state are in the order of `labels`.

    Parameters
    ----------
    P : array-like of shape (states, states)
        Each row sums to 1.
    labels : iterable, optional
        The states' names. By default a frame's columns, or else 0, 1, 2, ...

    Notes
    -----
    Stationary distributions and passages use state reduction, which never subtracts. They stay
    accurate when parts of a chain are linked by probabilities as small as 1e-30. The matrix is
    dense and the cost is cubic, which suits a few thousand states.

    Whether a state is missing from a sequence must not depend on the state. Text that looks like a
    gap, such as "nan", is a state, and unevenly spaced dates are consecutive steps; both get a
    warning.

    References
    ----------
    - Grassmann, Taksar and Heyman (1985). Regenerative analysis and steady state distributions for
      Markov chains. Operations Research 33(5).

    Examples
    --------
    >>> chain = bnnmc.MarkovChain([[0.9, 0.1], [0.4, 0.6]], ["dry", "wet"])
    >>> chain.stationary_distributions
    array([[0.8, 0.2]])
    """

    def __init__(self, P: ArrayLike, labels: Iterable[Hashable] | None = None) -> None:
        self._P, self._labels = check_transitions(P, labels)

    @classmethod
    def from_sequences(
        cls,
        sequences: Iterable[Iterable[Hashable]],
        *,
        labels: Iterable[Hashable] | None = None,
        pseudocount: float = 0.0,
    ) -> Self:
        """The chain of greatest likelihood. A state that is never left becomes absorbing.

        Parameters
        ----------
        sequences : iterable of sequences of labels
            One sequence is passed as `[sequence]`. None, NaN or a masked entry is a gap: the steps
            into and out of it are not counted.
        labels : iterable, optional
            The states, in order. By default those that occur, sorted if they can be.
        pseudocount : float
            Added to the count of every pair of states.

        Returns
        -------
        MarkovChain

        Examples
        --------
        >>> bnnmc.MarkovChain.from_sequences([list("aabab")]).P[0].round(2)
        array([0.33, 0.67])
        """
        pseudocount = check_positive("pseudocount", pseudocount, or_zero=True)
        paths = check_sequences(sequences)
        states = find_states(paths) if labels is None else check_labels(labels)
        numbers = {label: number for number, label in enumerate(states)}
        counts = np.full((len(states), len(states)), pseudocount)
        n_steps = 0
        for i, path in enumerate(paths):
            visited = state_numbers(f"sequences[{i}]", path, numbers, allow_gaps=True)
            seen = (visited[:-1] != GAP) & (visited[1:] != GAP)
            np.add.at(counts, (visited[:-1][seen], visited[1:][seen]), 1)
            n_steps += seen.sum()
        if not n_steps:
            raise ValueError("sequences holds no step: no two observed states are adjacent")
        ends = np.flatnonzero(~counts.any(axis=1))
        if len(ends):
            warnings.warn(
                f"{len(ends)} state(s) are never left, first {states[ends[0]]!r}, and become "
                "absorbing; if they are not, pass a pseudocount",
                stacklevel=2,
            )
            counts[ends, ends] = 1
        return cls(counts / counts.sum(axis=1, keepdims=True), states)

    def summary(self) -> Table:
        """The transition matrix, or of a large one its first states.

        Returns
        -------
        Table

        Examples
        --------
        >>> bnnmc.MarkovChain([[0.9, 0.1], [0.4, 0.6]], ["dry", "wet"]).summary().to_frame()
             dry  wet
        dry  0.9  0.1
        wet  0.4  0.6
        """
        names, n = [str(label) for label in self._labels[:SHOWN_STATES]], len(self._labels)
        rows = [(name, *self._P[i, : len(names)]) for i, name in enumerate(names)]
        title = f"Markov chain of {n:,} states: the chance of a step from each row to each column"
        return Table.of(title, ("", *names), rows, rows_left(n - len(names)))

    @property
    def P(self) -> Floats:
        """The transition matrix, read-only."""
        view = self._P.view()
        view.flags.writeable = False
        return view

    @property
    def labels(self) -> list[Hashable]:
        """The states' names, in the order of `P`."""
        return list(self._labels)

    @property
    def classes(self) -> list[list[Hashable]]:
        """The sets of states that lead to each other, in the order of their first states."""
        return [[self._labels[i] for i in members] for members in self._classes]

    @property
    def closed_classes(self) -> list[list[Hashable]]:
        """The classes that are never left. All other states are transient."""
        return [[self._labels[i] for i in members] for members in self._closed_classes]

    @property
    def periods(self) -> NDArray[np.int64]:
        """Each state's period; 0 for a state to which no path returns."""
        periods = np.zeros(len(self._P), dtype=np.int64)
        for members in self._classes:
            edges = self._P[np.ix_(members, members)] > 0
            depth = state_reduction.steps_to(edges, members == members[0]).astype(np.int64)
            source, destination = np.nonzero(edges)
            periods[members] = np.gcd.reduce(depth[destination] + 1 - depth[source])
        return periods

    @property
    def is_irreducible(self) -> bool:
        """Whether every state leads to every other."""
        return len(self._classes) == 1

    @property
    def is_ergodic(self) -> bool:
        """Irreducible and aperiodic: every start tends to the same positive distribution."""
        return self.is_irreducible and bool(self.periods[0] == 1)

    @property
    def is_reversible(self) -> bool:
        """Whether every stationary distribution is in detailed balance, to 1e-8 of each flow."""
        with np.errstate(divide="ignore"):
            log_flows = self._log_stationary.max(axis=0)[:, None] + np.log(self._P)
        return np.allclose(log_flows, log_flows.T, rtol=0, atol=1e-8)

    @property
    def stationary_distributions(self) -> Floats:
        """A row for each closed class. Every stationary distribution is a mixture of the rows."""
        return np.exp(self._log_stationary)

    @property
    def return_times(self) -> Floats:
        """The mean steps from each state back to itself; infinity for a transient state."""
        with np.errstate(over="ignore"):
            return np.exp(-self._log_stationary.max(axis=0))

    def n_step(self, n: int, start: Start = None) -> Floats:
        """The matrix of `n` steps, or the distribution after them if there is a `start`.

        Parameters
        ----------
        n : int
            The number of steps, which may be 0.
        start : label, dict or array-like of shape (states,), optional
            A state, or probabilities by label or in order.

        Returns
        -------
        ndarray of shape (states, states), or (states,) with a `start`

        Examples
        --------
        >>> chain = bnnmc.MarkovChain([[0.9, 0.1], [0.4, 0.6]], ["dry", "wet"])
        >>> chain.n_step(2, start="wet")
        array([0.6, 0.4])
        """
        n = check_count("n", n, 0, 2**128)
        result = np.eye(len(self._P)) if start is None else self._distribution(start)
        power = self._P
        while n:
            if n % 2:
                result = result @ power
            n //= 2
            if n:
                power = power @ power
                power /= power.sum(axis=1, keepdims=True)  # or rounding doubles at each squaring
        return result

    def hitting_probabilities(self, target: Target) -> Floats:
        """From each state, the probability of ever being in `target`.

        Parameters
        ----------
        target : label, or list of labels
            The states to reach.

        Returns
        -------
        ndarray of shape (states,)

        Examples
        --------
        >>> bnnmc.MarkovChain([[1, 0, 0], [0.3, 0, 0.7], [0, 0, 1]]).hitting_probabilities(2)
        array([0. , 0.7, 1. ])
        """
        return state_reduction.hitting_probabilities(self._P, self._mask(target))

    def passage_times(self, target: Target) -> Floats:
        """From each state, the mean number of steps until `target`.

        Parameters
        ----------
        target : label, or list of labels
            The states to reach.

        Returns
        -------
        ndarray of shape (states,)
            0 inside the target, and infinite where the chain may never arrive.

        Examples
        --------
        >>> chain = bnnmc.MarkovChain([[0.9, 0.1], [0.4, 0.6]], ["dry", "wet"])
        >>> chain.passage_times("wet")
        array([10.,  0.])
        """
        return state_reduction.passage_times(self._P, self._mask(target))

    def log_likelihood(self, sequence: Iterable[Hashable]) -> float:
        """The log-probability of a sequence, given its first observed state.

        Parameters
        ----------
        sequence : iterable of labels
            The states, in order. A gap (None, NaN or a masked entry) is summed over.

        Returns
        -------
        float

        Examples
        --------
        >>> chain = bnnmc.MarkovChain([[0.9, 0.1], [0.4, 0.6]], ["dry", "wet"])
        >>> round(chain.log_likelihood(["dry", "wet", "wet"]), 2)
        -2.81
        """
        warn_if_uneven(sequence, stacklevel=2)
        path = listed("sequence", sequence)
        visited = state_numbers("sequence", path, self._numbers, allow_gaps=True)
        times = np.flatnonzero(visited != GAP)
        sources, destinations, lags = visited[times[:-1]], visited[times[1:]], np.diff(times)
        probabilities = np.empty(len(lags))
        for lag in np.unique(lags):
            matrix, steps = self._P if lag == 1 else self.n_step(lag), lags == lag
            probabilities[steps] = matrix[sources[steps], destinations[steps]]
        with np.errstate(divide="ignore"):
            return float(np.log(probabilities).sum())

    def simulate(
        self, n_steps: int, start: Start = None, random_state: Seed = None
    ) -> NDArray[Any]:
        """A random path.

        Parameters
        ----------
        n_steps : int
            The steps after the start.
        start : label, dict or array-like of shape (states,), optional
            As in `n_step`. By default the stationary distribution, if there is only one.
        random_state : int or NumPy generator, optional
            Fixes the result.

        Returns
        -------
        ndarray of shape (n_steps + 1,)
            The labels of the start and of the states after it.

        Examples
        --------
        >>> bnnmc.MarkovChain([[0, 1], [1, 0]]).simulate(3, start=0)
        array([0, 1, 0, 1])
        """
        n_steps = check_count("n_steps", n_steps, 0)
        if start is None:
            if len(self._closed_classes) > 1:
                raise ValueError("start is needed: the chain has several stationary distributions")
            start = self.stationary_distributions[0]
        stream = RandomStream(seed_sequence(random_state))
        path = walk(self._P, self._distribution(start), n_steps, stream)
        if {type(label) for label in self._labels} in ({int}, {float}, {bool}, {str}):
            return np.array(self._labels)[path]
        return np.fromiter(self._labels, dtype=object)[path]

    def _check_loaded(self) -> None:
        check_transitions(self._P, self._labels)

    @cached_property
    def _numbers(self) -> dict[Hashable, int]:
        return {label: number for number, label in enumerate(self._labels)}

    @cached_property
    def _classes(self) -> list[Indices]:
        count, class_of = connected_components(csr_array(self._P > 0), connection="strong")
        return sorted((np.flatnonzero(class_of == c) for c in range(count)), key=min)

    @cached_property
    def _closed_classes(self) -> list[Indices]:
        return [c for c in self._classes if not np.delete(self._P[c], c, axis=1).any()]

    @cached_property
    def _log_stationary(self) -> Floats:
        logs = np.full((len(self._closed_classes), len(self._P)), -np.inf)
        for row, members in zip(logs, self._closed_classes, strict=True):
            row[members] = state_reduction.log_stationary(self._P[np.ix_(members, members)])
        return logs

    def _is_one_label(self, value: object) -> bool:
        if isinstance(value, tuple):
            return value in self._labels
        return isinstance(value, str | bytes | frozenset) or not isinstance(value, Iterable)

    def _mask(self, target: Target) -> NDArray[np.bool_]:
        labels: list[Any] = [target] if self._is_one_label(target) else listed("target", target)
        if not labels:
            raise ValueError("target is empty: name at least one state")
        return np.isin(np.arange(len(self._P)), state_numbers("target", labels, self._numbers))

    def _distribution(self, start: Any) -> Floats:
        if self._is_one_label(start):
            start = {start: 1.0}
        if isinstance(start, Mapping) or hasattr(start, "keys"):
            numbers = state_numbers("start", list(start.keys()), self._numbers)
            given = check_distributions("start", list(dict(start).values()), (len(numbers),))
            return np.bincount(numbers, given, len(self._P)).astype(np.float64)
        return check_distributions("start", start, (len(self._P),))
