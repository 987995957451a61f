"""Python values to JSON and back, exactly.

JSON's own scalars and lists stand for themselves. Every other value is an object with one key,
which names its kind: {"tuple": [1, 2]}, {"array": "0.npy"}.
"""

import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bnnmc.storage.model_file import ARRAY_KINDS, Arrays, Json

# The values that one object, or one part of it, stores by name.
Saved = dict[str, Any]

BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
SPARSE_CLASSES = ("csr_array", "csr_matrix", "csc_array", "csc_matrix", "coo_array", "coo_matrix")


class Encoder:
    """Encodes values, collecting `arrays`. `describe` gives an object's class name and state."""

    def __init__(self, describe: Callable[[object], tuple[str, Saved]]) -> None:
        self.describe = describe
        self.arrays: dict[str, NDArray[np.generic]] = {}

    def encode(self, value: Any) -> Json:
        match value:
            case np.generic():  # first, since some NumPy scalars are also floats or strings
                return {"scalar": self._store(np.asarray(value))}
            case float() if not math.isfinite(value):
                return {"float": repr(value)}
            case None | bool() | int() | float() | str():
                return value
            case list():
                return [self.encode(item) for item in value]
            case tuple():
                return {"tuple": self.encode(list(value))}
            case Mapping():
                return {"dict": [self.encode(list(pair)) for pair in value.items()]}
            case os.PathLike():
                return {"path": os.fspath(value)}
            case np.ndarray() if value.dtype == object:
                return {"objects": self.encode([list(value.shape), list(value.flat)])}
            case np.ndarray():
                return {"array": self._store(value)}
            case np.dtype() if value.kind in ARRAY_KINDS:
                return {"dtype": value.str}
            case type() if issubclass(value, np.generic) or value is float:
                return {"scalar_type": np.dtype(value).str}
            case np.random.SeedSequence():
                return {"seed_sequence": self.encode(value.state)}
            case np.random.Generator():
                return {"generator": self.encode(value.bit_generator.state)}
            case np.random.RandomState():
                return {"random_state": self.encode(value.get_state(legacy=False))}
            case _ if sparse.issparse(value):
                return {"sparse": self.encode(_sparse_parts(value))}
        name, state = self.describe(value)
        return {"object": [name, {key: self.encode(item) for key, item in state.items()}]}

    def _store(self, array: NDArray[np.generic]) -> str:
        if array.dtype.kind not in ARRAY_KINDS:
            raise TypeError(f"an array of {array.dtype} cannot be saved")
        name = f"{len(self.arrays)}.npy"
        self.arrays[name] = array
        return name


class Decoder:
    """Decodes values. `rebuild` makes an object from its class name and state."""

    def __init__(self, arrays: Arrays, rebuild: Callable[[str, Saved], object]) -> None:
        self.arrays = arrays
        self.rebuild = rebuild

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        match list(node.items()):
            case [("scalar", str(name))] if self.arrays[name].ndim == 0:
                return self.arrays[name][()]
            case [("float", "nan" | "inf" | "-inf" as text)]:
                return float(text)
            case [("tuple", list(items))]:
                return tuple(self.decode(items))
            case [("dict", list(pairs))]:
                return dict(self.decode(pairs))
            case [("path", str(text))]:
                return Path(text)
            case [("objects", [list(shape), list(items)])]:
                return np.fromiter(self.decode(items), object, len(items)).reshape(shape)
            case [("array", str(name))]:
                return self.arrays[name]
            case [("dtype", str(text))]:
                return np.dtype(text)
            case [("scalar_type", str(text))]:
                return np.dtype(text).type
            case [("seed_sequence", state)]:
                return _seed_sequence(self.decode(state))
            case [("generator", state)]:
                return np.random.Generator(_bit_generator(self.decode(state)))
            case [("random_state", state)]:
                return _random_state(self.decode(state))
            case [("sparse", list(parts))]:
                return _sparse(*self.decode(parts))
            case [("object", [str(name), dict(state)])]:
                return self.rebuild(name, {key: self.decode(item) for key, item in state.items()})
        raise ValueError(f"it holds a value of an unknown form, marked {list(node)}")


def _sparse_parts(matrix: sparse.sparray) -> list[object]:
    """Formats meant for building a matrix (LIL, DOK and so on) are kept as CSR."""
    packed = matrix if matrix.format == "csc" else matrix.tocsr()
    name = type(matrix if matrix.format == "coo" else packed).__name__
    return [name, packed.shape, packed.data, packed.indices, packed.indptr]


def _sparse(name: str, shape: tuple[int, int], *parts: NDArray[np.generic]) -> sparse.sparray:
    if name not in SPARSE_CLASSES:
        raise ValueError(f"{name!r} is not a kind of sparse matrix")
    packed = getattr(sparse, name.replace("coo", "csr"))(parts, shape=shape)
    packed.check_format(full_check=True)  # SciPy's compiled code trusts the indices
    if (np.diff(packed.indptr) < 0).any():
        raise ValueError("a sparse matrix's row pointers decrease")
    return packed.asformat(name[:3])


def _seed_sequence(state: Saved) -> np.random.SeedSequence:
    if state["pool_size"] > 1024:
        raise ValueError("a seed sequence's pool is too large")
    return np.random.SeedSequence(**state)


def _bit_generator(state: Saved) -> np.random.BitGenerator:
    if state["bit_generator"] not in BIT_GENERATORS:
        raise ValueError(f"{state['bit_generator']!r} is not a random generator")
    # NumPy indexes with these positions without checking them.
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("a random generator's position is out of range")
    generator = getattr(np.random, state["bit_generator"])(0)
    generator.state = state
    return generator


def _random_state(state: Saved) -> np.random.RandomState:
    random_state = np.random.RandomState(_bit_generator(state))
    random_state.set_state(state)
    return random_state
