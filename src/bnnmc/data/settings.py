"""Checks of single settings, each with a one-line error that names the setting."""

import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import TypeVar, cast

import numpy as np

Seed = int | np.random.SeedSequence | np.random.Generator | np.random.RandomState | None
Kind = TypeVar("Kind")


def check_count(name: str, value: object, minimum: int = 1, maximum: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number, {minimum} or more, not {value!r}")
    if int(value) > maximum:
        raise ValueError(f"{name} must be at most {maximum:,}, not {value!r}")
    return int(value)


def check_positive(name: str, value: object, *, or_zero: bool = False) -> float:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not 0 <= number < math.inf or (number == 0 and not or_zero):
        wanted = "zero or a positive number" if or_zero else "a positive number"
        raise ValueError(f"{name} must be {wanted}, not {value!r}")
    return number


def check_fraction(name: str, value: object) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must lie between 0 and 1, not {value!r}")
    return float(value)


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def check_dtype(value: object) -> str:
    """The name of the arithmetic's precision, from a name or a NumPy type."""
    name = np.dtype(value).name if isinstance(value, type | np.dtype) else value
    return check_choice("dtype", name, ("float32", "float64"))


def seed_sequence(random_state: Seed) -> np.random.SeedSequence:
    """The root of all of a computation's random streams. A generator is advanced, as is usual."""
    if isinstance(random_state, np.random.SeedSequence):
        # A copy, since spawning changes a SeedSequence and the caller's must give the same again.
        return np.random.SeedSequence(random_state.entropy, spawn_key=random_state.spawn_key)
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return np.random.SeedSequence(int.from_bytes(random_state.bytes(16)))
    if random_state is None:
        return np.random.SeedSequence()
    return np.random.SeedSequence(check_count("random_state", random_state, 0, 2**128))


def resolve_setting(name: str, value: object, kinds: Mapping[str, type[Kind]]) -> Kind:
    """A settings object as it is, or the default one of the kind that `value` names."""
    if isinstance(value, tuple(kinds.values())):
        return cast(Kind, value)
    return kinds[check_choice(name, value, kinds)]()
