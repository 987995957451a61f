"""The checks of a Markov chain's matrix, labels and sequences."""

import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pandas import DatetimeIndex, isna

from bnnmc.data.checks import Floats, as_numbers, refuse_cells

SUM_TOLERANCE = 1e-5  # admits probabilities that were kept in float32
GAP = -1  # the state number of a missing observation
# What a gap becomes when a sequence is turned into text, or was read from a file as text.
GAP_WORDS = {"", "nan", "NaN", "NA", "N/A", "<NA>", "NaT", "None"}


def listed(name: str, values: object) -> list[Any]:
    if not isinstance(values, Iterable):
        raise ValueError(f"{name} must be a sequence, not the single value {values!r}")
    if hasattr(values, "columns"):  # a frame iterates over its column names
        values = np.asarray(values)
    if isinstance(values, np.ndarray) and values.ndim:
        return values.tolist()  # which turns a masked entry into None
    if hasattr(values, "to_pylist"):  # Arrow would yield its own scalars
        return values.to_pylist()
    return [None if value is np.ma.masked else value for value in values]


def is_gap(label: object) -> bool:
    return isna(label) is True


def check_distributions(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """A copy of `values` that sums to one along its last axis."""
    numbers = as_numbers(name, values)
    if numbers.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {numbers.shape}")
    refuse_cells(name, numbers < 0, "a negative probability is not allowed", values)
    sums = numbers.sum(axis=-1)
    wrong = np.abs(sums - 1) > SUM_TOLERANCE
    if wrong.any():
        problem = f"the probabilities sum to {sums[wrong].flat[0]:.7g}, not 1"
        if numbers.ndim == 2 and np.allclose(numbers.sum(axis=0), 1):
            problem += f"; the columns do, so pass {name}.T"
        refuse_cells(name, wrong, problem)
    return np.ascontiguousarray(numbers / sums[..., None])


def check_labels(labels: Iterable[Hashable]) -> list[Hashable]:
    plain = [x.item() if isinstance(x, np.generic) else x for x in listed("labels", labels)]
    for label in plain:
        if not isinstance(label, Hashable) or is_gap(label):
            raise ValueError(f"{label!r} cannot label a state: use numbers, strings or tuples")
    for label, count in Counter(plain).items():
        if count > 1:
            raise ValueError(f"labels holds {label!r} {count} times")
    return plain


def check_transitions(
    P: ArrayLike, labels: Iterable[Hashable] | None
) -> tuple[Floats, list[Hashable]]:
    shape = as_numbers("P", P).shape
    if len(shape) != 2 or shape[0] != shape[1] or not shape[0]:
        raise ValueError(f"P must be a square matrix with at least one row, not of shape {shape}")
    columns = list(getattr(P, "columns", range(shape[0])))
    rows = list(getattr(P, "index", columns)) if hasattr(P, "columns") else columns
    if rows != columns and set(rows) == set(columns):
        raise ValueError("P names its rows and columns in different orders: pass P[P.index]")
    states = check_labels(columns if labels is None else labels)
    if len(states) != shape[0]:
        raise ValueError(f"P has {shape[0]} states but labels has {len(states)}")
    return check_distributions("P", P, shape), states


def warn_if_uneven(sequence: Iterable[Hashable], stacklevel: int) -> None:
    times = getattr(sequence, "index", None)
    is_dated = isinstance(times, DatetimeIndex) and len(times) > 2
    if is_dated and DatetimeIndex(times, freq="infer").freq is None:
        warnings.warn(
            "a sequence's times are unevenly spaced, and each row is taken as one step after the "
            "last; if rows are absent, put them in with .asfreq(), and otherwise pass .to_numpy()",
            stacklevel=stacklevel + 1,
        )


def check_sequences(sequences: Iterable[Iterable[Hashable]]) -> list[list[Hashable]]:
    paths = []
    for i, path in enumerate(listed("sequences", sequences)):
        # One sequence of words would otherwise be read as many sequences of letters.
        if isinstance(path, str):
            raise ValueError(
                f"sequences[{i}] is the string {path[:20]!r}: pass a list of lists of states, "
                "as [sequence] or [list(text)]"
            )
        warn_if_uneven(path, stacklevel=3)
        paths.append(listed(f"sequences[{i}]", path))
    if not any(len(path) > 1 for path in paths):
        raise ValueError("sequences holds no step: pass a list of sequences, as [[0, 1, 1]]")
    return paths


def find_states(paths: list[list[Hashable]]) -> list[Hashable]:
    """The labels that occur: sorted if they can be, and otherwise as they first appear."""
    try:
        found = list(dict.fromkeys(chain.from_iterable(paths)))
    except TypeError as error:
        raise ValueError(f"sequences must hold numbers, strings or tuples ({error})") from None
    states: list[Any] = check_labels([label for label in found if not is_gap(label)])
    if words := [label for label in states if label in GAP_WORDS]:
        warnings.warn(
            f"the text {words[0]!r} is taken as a state; if it marks a gap, replace it with None, "
            "and otherwise list it in labels",
            stacklevel=3,
        )
    try:
        return sorted(states)
    except TypeError:
        return states


def state_numbers(
    name: str, path: list[Hashable], numbers: Mapping[Hashable, int], *, allow_gaps: bool = False
) -> NDArray[np.intp]:
    try:
        found = np.array([numbers.get(label, GAP) for label in path], dtype=np.intp)
    except TypeError as error:
        raise ValueError(f"{name} must hold labels of states ({error})") from None
    for label in (path[i] for i in np.flatnonzero(found == GAP)):
        if not (allow_gaps and is_gap(label)):
            raise ValueError(f"{name}: {label!r} is not a state of the chain")
    return found
