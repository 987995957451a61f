"""Branches and loops on tensors, and the searches that are made of them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bnnmc.export.graph import ACTIVE, Port
from bnnmc.export.tensor import Array, Tensor, name_of, node, take, tensor

MOST_ITERATIONS = 200  # of a search for a root. Halving alone would need under half as many

Arrays = Sequence[Array]


def _scope(body: Callable[..., Arrays], like: Arrays = ()) -> tuple[Any, list[Tensor]]:
    """The graph of a function whose arguments are `like` these, and its results."""
    graph = ACTIVE.get().inner()
    with graph.active():
        given = [Tensor(graph.new_name(), each.dtype, each.shape) for each in like]
        # A scope must make its own results, and cannot just pass on others.
        found = [node("Identity", [x], x.dtype, x.shape) for x in map(tensor, body(*given))]
    return graph.finished([x.port for x in given], [x.port for x in found]), found


def _results(op: str, inputs: Sequence[str], like: Arrays, **settings: Any) -> list[Array]:
    graph = ACTIVE.get()
    found = [Tensor(graph.new_name(), each.dtype, each.shape) for each in like]
    graph.add(op, inputs, [each.name for each in found], **settings)
    return found


def branch(condition: Array, then: Callable[[], Arrays], *otherwise: Array) -> list[Array]:
    """The results of `then`, which runs only if need be; or `otherwise`, broadcast to them."""
    one, found = _scope(then)

    def broadcast() -> Arrays:
        pairs = zip(otherwise, found, strict=True)
        return [np.broadcast_to(tensor(x).astype(like.dtype), like.shape) for x, like in pairs]

    other = _scope(broadcast)[0]
    return _results("If", [name_of(condition)], found, then_branch=one, else_branch=other)


def loop(body: Callable[..., Arrays], state: Arrays, most: int, goes_on: Array = True) -> Arrays:
    """The last state. From a count and a state, `body` gives whether to go on and the next."""
    state = [tensor(each) for each in state]
    like = np.int64(0), np.True_, *state
    inner = _scope(lambda count, _, *own: body(count, *own), like)[0]
    return _results("Loop", [name_of(x) for x in (most, goes_on, *state)], state, body=inner)


def for_each_true(mask: Array, body: Callable[..., Arrays], *state: Array) -> Arrays:
    """The last state. From a place where `mask` holds and a state, `body` gives the next."""

    def step(_: Array, left: Array, *own: Array) -> Arrays:
        place = left.argmax()
        left = left & (np.arange(len(mask)) > place)
        return left.any(), left, *body(place, *own)

    return loop(step, [mask, *state], len(mask), mask.any())[1:]


def for_each_row(body: Callable[..., Arrays], tables: Arrays, names: Sequence[str]) -> list[Port]:
    """Stack the results of `body`, which takes a row of each table, under these names."""

    def at(row: Array, _: Array) -> Arrays:
        # Not Gather, which in onnxruntime copies only the first text of a row.
        ends = row.reshape(1), row.reshape(1) + 1, [0]
        return True, *body(
            *(node("Slice", [x, *ends], x.dtype, x.shape).reshape(-1) for x in tables)
        )

    inner, found = _scope(at, [np.int64(0), np.True_])
    n_rows = node("Shape", tables[:1], np.int64, (1,), end=1).reshape(())
    stacked = _results("Loop", [n_rows.name, name_of(True)], found[1:], body=inner)
    for name, each in zip(names, stacked, strict=True):  # an empty batch would lose its shape
        ACTIVE.get().add("Reshape", [each.name, name_of([-1, *each.shape])], [name])
    return [(name, x.dtype, ("batch", *x.shape)) for name, x in zip(names, stacked, strict=True)]


def looked_up(keys: np.ndarray, values: Array, key: Array, otherwise: Array) -> Array:
    """The value that goes with a key."""
    if not len(keys):
        return otherwise
    is_own = key == keys
    return np.where(is_own.any(), take(values, is_own.argmax()), otherwise)


def root(
    excess_and_slope: Callable[[Array], tuple[Array, Array]],
    guess: Array,
    bracket: tuple[Array, Array],
    tolerance: Array,
) -> Array:
    """Where increasing functions reach 0, by Newton's method within a bracket; or else its end."""

    def step(_: Array, x: Array, low: Array, high: Array, last_move: Array) -> Arrays:
        excess, slope = excess_and_slope(x)
        low, high = np.where(excess < 0, x, low), np.where(excess < 0, high, x)
        newton = x - excess / slope
        is_shrinking = np.abs(newton - x) <= np.maximum(last_move / 2, tolerance)
        new = np.where((low <= newton) & (newton <= high) & is_shrinking, newton, (low + high) / 2)
        move = np.abs(new - x)
        return (move > tolerance).any(), new, low, high, move

    low, high = bracket
    return loop(step, [np.clip(guess, low, high), low, high, 2 * (high - low)], MOST_ITERATIONS)[0]
