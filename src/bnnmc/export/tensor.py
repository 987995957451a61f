"""A stand-in for a NumPy array, which records what is done to it as ONNX nodes.

So the functions that predict in Python can write their own part of the graph, and the rest is
written as NumPy too. Every shape is fixed, because the graph takes one row at a time. Whatever is
not listed here raises TypeError, as does a test of a tensor's value: see control.py for that.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from bnnmc.export.graph import ACTIVE, Port, element_type

Array = Any  # a tensor, or a constant that NumPy takes
Shape = tuple[int, ...]

LEAST_POWER, MOST_POWER, FRACTION_BITS = -1022, 1023, 52  # of a float64
ARITHMETIC = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "negative": "Neg",
    "absolute": "Abs",
    "maximum": "Max",
    "minimum": "Min",
    "sqrt": "Sqrt",
    "exp": "Exp",
    "log": "Log",
    "tanh": "Tanh",
    "sin": "Sin",
    "floor": "Floor",
    "rint": "Round",
    "power": "Pow",
    "matmul": "MatMul",
}
TESTS = {
    "equal": "Equal",
    "less": "Less",
    "less_equal": "LessOrEqual",
    "greater": "Greater",
    "greater_equal": "GreaterOrEqual",
    "isnan": "IsNaN",
}
LOGIC = {"bitwise_and": "And", "bitwise_or": "Or", "bitwise_xor": "Xor", "invert": "Not"}
SHIFTS = {"left_shift": "LEFT", "right_shift": "RIGHT"}


@dataclass(eq=False)
class Tensor(NDArrayOperatorsMixin):
    name: str
    dtype: np.dtype[Any]
    shape: Shape

    @property
    def port(self) -> Port:
        return self.name, self.dtype, self.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> NoReturn:
        raise TypeError("a tensor has no value until the graph runs")

    def __array__(self, *args: object, **settings: object) -> bool:
        return bool(self)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: Array, out: tuple[Array] | None = None
    ) -> Array:
        if method != "__call__" or (out and not isinstance(out[0], Tensor)):
            return NotImplemented
        own = COMPOSED.get(ufunc.__name__)
        found = own(*inputs) if own else _elementary(ufunc.__name__, *inputs)
        if not out:
            return found
        changed: Array = out[0]
        changed.name, changed.dtype, changed.shape = found.name, found.dtype, found.shape
        return changed

    def __array_function__(
        self, function: Callable[..., Any], types: object, args: Any, settings: Any
    ) -> Array:
        own = COMPOSED.get(function.__name__)
        return own(*args, **settings) if own else NotImplemented

    def __getitem__(self, key: Any) -> Array:
        """With at most one index that is an array."""
        keys = key if isinstance(key, tuple) else (key,)
        shape = np.shape(_blank(self)[*(_blank(k) if isinstance(k, Tensor) else k for k in keys)])
        if 0 in shape:
            return np.zeros(shape, self.dtype)
        found = self
        for axis, own in reversed(list(enumerate(k for k in keys if k is not None))):
            if not isinstance(own, slice):
                found = take(found, own, axis)
            elif len(kept := range(self.shape[axis])[own]) < self.shape[axis]:
                cut = (*found.shape[:axis], len(kept), *found.shape[axis + 1 :])
                ends = [kept.start], [kept.stop], [axis], [kept.step]
                found = node("Slice", [found, *ends], self.dtype, cut)
        return found.reshape(shape)

    def reshape(self, *shape: Any) -> Array:
        if (new := _blank(self).reshape(*shape).shape) == self.shape:
            return Tensor(self.name, self.dtype, new)
        return node("Reshape", [self, np.array(new, np.int64)], self.dtype, new)

    @property
    def T(self) -> Array:
        return node("Transpose", [self], self.dtype, self.shape[::-1])

    def astype(self, dtype: DTypeLike) -> Array:
        return cast(self, dtype)

    def view(self, dtype: DTypeLike) -> Array:
        """The same 64 bits as an integer."""
        return cast(_bits(self) if self.dtype.kind == "f" else self, dtype)

    def sum(self, axis: int | None = None, keepdims: bool = False) -> Array:
        if self.dtype == np.uint64 and axis == self.ndim - 1:  # ReduceSum need not wrap around
            found = self @ np.ones((self.shape[-1], 1), np.uint64)
            return found if keepdims else found.reshape(self.shape[:-1])
        return self._reduced("ReduceSum", axis, keepdims)

    def max(self, axis: int | None = None, keepdims: bool = False) -> Array:
        return self._reduced("ReduceMax", axis, keepdims)

    def min(self, axis: int | None = None, keepdims: bool = False) -> Array:
        return self._reduced("ReduceMin", axis, keepdims)

    def any(self, axis: int | None = None) -> Array:
        return self.astype(np.int32).max(axis) > 0

    def argmax(self) -> Array:
        """The first place at which a vector of booleans is true, or else 0."""
        return node("ArgMax", [self.astype(np.int32)], np.int64, (), keepdims=0)

    def cumsum(self, axis: int) -> Array:
        return node("CumSum", [self, axis], self.dtype, self.shape)

    def _reduced(self, op: str, axis: int | None, keepdims: bool) -> Array:
        shape = _blank(self).any(axis, keepdims=keepdims).shape
        axes = np.arange(self.ndim) if axis is None else [axis]
        return node(op, [self, axes], self.dtype, shape, keepdims=int(keepdims))


def name_of(value: Array) -> str:
    return value.name if isinstance(value, Tensor) else ACTIVE.get().constant(np.asarray(value))


def node(
    op: str, inputs: Sequence[Array], dtype: DTypeLike, shape: Shape, **settings: Any
) -> Array:
    graph = ACTIVE.get()
    graph.add(op, list(map(name_of, inputs)), [name := graph.new_name()], **settings)
    return Tensor(name, np.dtype(dtype), shape)


def tensor(value: Array) -> Array:
    """A constant as a tensor, which can be indexed by one."""
    own = _blank(value)
    return Tensor(name_of(value), own.dtype, own.shape)


def cast(value: Array, dtype: DTypeLike) -> Array:
    if not isinstance(value, Tensor):
        return np.asarray(value).astype(dtype)
    if value.dtype == dtype:
        return value
    return node("Cast", [value], dtype, value.shape, to=element_type(dtype))


def take(values: Array, indices: Array, axis: int = 0) -> Array:
    own = _blank(values)
    shape = (*own.shape[:axis], *_blank(indices).shape, *own.shape[axis + 1 :])
    return node("Gather", [values, cast(indices, np.int64)], own.dtype, shape, axis=axis)


def matches(texts: Array, pattern: str) -> Array:
    return node("RegexFullMatch", [texts], bool, texts.shape, pattern=pattern)


def _blank(value: Array) -> np.ndarray:
    """An array of the same shape and dtype, on which NumPy works out those of a result."""
    if isinstance(value, Tensor):
        return np.broadcast_to(np.zeros((), value.dtype), value.shape)
    return np.asarray(value)


def _promoted(*values: Array) -> list[Array]:
    dtype = np.result_type(*(v if type(v) in (int, float) else _blank(v) for v in values))
    return [cast(value, dtype) for value in values]


def _elementary(name: str, *inputs: Array) -> Array:
    inputs = tuple(_promoted(*inputs))
    dtype, shapes = inputs[0].dtype, [each.shape for each in inputs]
    if name == "matmul":
        shape = np.matmul(*(np.zeros(own, np.float32) for own in shapes)).shape
    else:
        shape = np.broadcast_shapes(*shapes)
    if name in TESTS:
        return node(TESTS[name], inputs, bool, shape)
    if name in LOGIC:
        return node("Bitwise" * (dtype.kind != "b") + LOGIC[name], inputs, dtype, shape)
    if name in SHIFTS and dtype == np.uint64:
        return node("BitShift", inputs, dtype, shape, direction=SHIFTS[name])
    if name not in ARITHMETIC:
        return NotImplemented
    # Older runtimes have no unsigned arithmetic, and signed gives the same bits.
    inner = np.int64 if dtype == np.uint64 else dtype
    return cast(node(ARITHMETIC[name], [cast(x, inner) for x in inputs], inner, shape), dtype)


def _where(condition: Array, one: Array, other: Array) -> Array:
    one, other = _promoted(one, other)
    shape = np.broadcast_shapes(_blank(condition).shape, one.shape, other.shape)
    return node("Where", [condition, one, other], one.dtype, shape)


def _concatenate(parts: Sequence[Array], axis: int = 0) -> Array:
    parts = _promoted(*(part for part in parts if 0 not in _blank(part).shape))
    shape = np.concatenate(list(map(_blank, parts)), axis).shape
    return node("Concat", parts, parts[0].dtype, shape, axis=axis)


def _stack(parts: Sequence[Array], axis: int = 0) -> Array:
    shape = np.expand_dims(_blank(parts[0]), axis).shape
    return _concatenate([part.reshape(shape) for part in parts], axis)


def _einsum(equation: str, *operands: Array) -> Array:
    own = _promoted(*operands)
    shape = np.einsum(equation, *map(_blank, own)).shape
    return node("Einsum", own, own[0].dtype, shape, equation=equation)


def _clip(x: Array, low: Array, high: Array) -> Array:
    """It keeps NaN, which Clip, Min and Max do only in some runtimes."""
    return np.where(x < low, low, np.where(x > high, high, x))


def _remainder(x: Array, divisor: float) -> Array:
    rest = node("Mod", _promoted(x, divisor), x.dtype, x.shape, fmod=1)
    return np.where(rest < 0, rest + divisor, rest)


def _log1p(x: Array) -> Array:
    """Kahan's correction for the rounding of 1 + x."""
    rounded = 1 + x
    return np.where(rounded == 1, x, np.log(rounded) * (x / (rounded - 1)))


def _arcsinh(x: Array) -> Array:
    size = np.abs(x)
    found = np.where(size > 1e9, np.log(size) + math.log(2), np.log(size + np.sqrt(x * x + 1)))
    return np.copysign(found, x)


def _bits(x: Array) -> Array:
    """Of float64 values other than NaN and -0. Dividing by a power of two is exact."""
    size, powers = np.abs(x), np.ldexp(1.0, np.arange(LEAST_POWER, MOST_POWER + 1))
    # The nearest power is the exponent or the next, however the logarithm is rounded.
    nearest = np.clip(np.rint(np.log(size) / math.log(2)), LEAST_POWER, MOST_POWER) - LEAST_POWER
    place = cast(nearest, np.int64)
    place = place - ((size < take(powers, place)) & (place > 0))
    # Its leading 1 carries into the exponent, which is right for subnormal values too.
    significand = np.minimum(size / take(powers, place), 2) * 2.0**FRACTION_BITS
    bits = place * 2**FRACTION_BITS + cast(significand, np.int64)
    return bits | (x < 0) * np.int64(-(2**63))


# By NumPy's names: those that are no single operator, or one that runtimes lack for float64.
COMPOSED: dict[str, Callable[..., Array]] = {
    "arcsinh": _arcsinh,
    "broadcast_to": lambda x, shape: node("Expand", [x, shape], x.dtype, shape),
    "clip": _clip,
    "column_stack": lambda parts: _concatenate([p.reshape(len(p), -1) for p in parts], 1),
    "concatenate": _concatenate,
    "copysign": lambda x, y: np.where(y < 0, -np.abs(x), np.abs(x)),
    "cos": lambda x: np.sin(x + math.pi / 2),
    "delete": lambda x, places, axis: x[:, np.delete(np.arange(x.shape[axis]), places)],
    "einsum": _einsum,
    "expit": lambda x: 1 / (1 + np.exp(-x)),
    "hstack": lambda parts: _concatenate(parts, min(parts[0].ndim - 1, 1)),
    "isinf": lambda x: np.abs(x) == np.inf,
    "log1p": _log1p,
    "nan_to_num": lambda x, nan=0.0: np.where(np.isnan(x), nan, x),
    "outer": lambda x, y: x[:, None] * y,
    "remainder": _remainder,
    "round": np.rint,
    "stack": _stack,
    "where": _where,
    "zeros_like": lambda x: np.zeros(x.shape, x.dtype),
}
