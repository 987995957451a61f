"""`model.save(path)` and `bnnmc.load(path)`: which objects a model file holds, and how."""

import dataclasses
import os
from functools import cached_property
from typing import Any

import bnnmc
from bnnmc.storage.atomic import FilePath
from bnnmc.storage.model_file import read_model_file, reporting_damage, write_model_file
from bnnmc.storage.saved_values import Decoder, Encoder


class Saveable:
    """Gives a class `save`, and lets `bnnmc.load` rebuild it. `bnnmc` must export the class.

    What is saved by default:
    - of an estimator (it has `get_params`): its parameters, and its instance attributes that end
      in `_`. Loading calls `__init__` with the parameters, then sets the attributes;
    - of any other class: all instance attributes but cached properties. Loading sets them, and
      does not call `__init__`.

    To save something else, override `_saved_state` and `_restore`. Override `_check_loaded` to
    validate what was read. An exception from either of the last two reports a damaged file.

    A state may hold None, bools, numbers, strings, paths, NumPy arrays, scalars, dtypes and random
    generators, sparse matrices, lists, tuples, dicts, other Saveables, and dataclasses that `bnnmc`
    exports (rebuilt through their constructors, so their own checks run).
    """

    def save(self, path: FilePath) -> None:
        """Write a model file for `bnnmc.load`. A failed write leaves an older file whole."""
        if hasattr(self, "get_params") and not any(map(_is_fitted_name, vars(self))):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"this {type(self).__name__} is not fitted: call fit, then save")
        encoder = Encoder(_describe)
        write_model_file(path, encoder.encode(self), encoder.arrays)

    def _saved_state(self) -> dict[str, Any]:
        """Everything to save, by name."""
        if hasattr(self, "get_params"):
            fitted = {name: value for name, value in vars(self).items() if _is_fitted_name(name)}
            return self.get_params(deep=False) | fitted
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def _restore(self, state: dict[str, Any]) -> None:
        """Fill in a blank instance, whose `__init__` has not run, from `_saved_state`'s result."""
        if hasattr(self, "get_params"):
            params = {name: value for name, value in state.items() if not _is_fitted_name(name)}
            type(self).__init__(self, **params)
            state = {name: value for name, value in state.items() if name not in params}
        for name in state:
            if callable(getattr(type(self), name, None)):
                raise ValueError(f"{name!r} is not something that a {type(self).__name__} saves")
        vars(self).update(state)

    def _check_loaded(self) -> None:
        """Raise if shapes disagree or values are impossible: compiled code will trust them."""


def load(path: FilePath) -> Any:
    """Read a model that `save` wrote. Nothing in the file is run as code.

    Raises OSError if the file cannot be opened, and ValueError if it is damaged, too large, not a
    model file, or from a newer bnnmc.
    """
    content, arrays = read_model_file(path)
    with reporting_damage(os.fspath(path)):
        model = Decoder(arrays, _rebuild).decode(content)
        if not isinstance(model, Saveable):
            raise ValueError("it holds no model")
    return model


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("__")


def _exported_class(name: str) -> Any:
    """Only these classes can be named by a file, so a file cannot choose what gets imported."""
    found = getattr(bnnmc, name) if name in vars(bnnmc)["__all__"] else None
    if isinstance(found, type) and (issubclass(found, Saveable) or dataclasses.is_dataclass(found)):
        return found
    return None


def _describe(value: Any) -> tuple[str, dict[str, Any]]:
    name = type(value).__name__
    if _exported_class(name) is not type(value):
        raise TypeError(
            f"a {name} cannot be saved: a model file holds data and bnnmc's own classes"
        )
    if isinstance(value, Saveable):
        return name, value._saved_state()
    fields = [field.name for field in dataclasses.fields(value) if field.init]
    return name, {field: getattr(value, field) for field in fields}


def _rebuild(name: str, state: dict[str, Any]) -> Any:
    cls = _exported_class(name)
    if cls is None:
        raise ValueError(f"it holds a {name!r}, which this version of bnnmc does not know")
    if not issubclass(cls, Saveable):
        return cls(**state)
    model = object.__new__(cls)
    model._restore(state)
    model._check_loaded()
    return model
