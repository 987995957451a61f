"""`model.save(path)`, `bnnmc.load(path)` and pickling: which state is stored, and how."""

import dataclasses
import os
import warnings
from functools import cached_property, partial
from typing import Any, Self, cast

import bnnmc
from bnnmc.storage import model_file
from bnnmc.storage.atomic import FilePath
from bnnmc.storage.partial import is_to_replace, partial_path
from bnnmc.storage.saved_values import Decoder, Encoder, Saved

# A pickle's entry for the format version. Pickles of version 1 have none.
VERSION = "format version"
# A file's entry for what `set_output` chose, if it was called.
OUTPUT = "set_output"


class Saveable:
    """Gives a class `save`, and lets `bnnmc.load` rebuild it. `bnnmc` must export the class.

    Its state is its instance attributes but cached properties. To store a part as plain data,
    override `_saved_state` and `_restore`. A pickle holds the whole state; a file holds, of an
    estimator, the parameters and the names that end in `_`.

    A file may hold None, bools, numbers, strings, paths, NumPy arrays, scalars, dtypes and random
    generators, sparse matrices, lists, tuples, dicts, other Saveables, and dataclasses that `bnnmc`
    exports (rebuilt through their constructors, so their own checks run).
    """

    def save(self, path: FilePath) -> None:
        """Write a model file for `bnnmc.load`. A failed write leaves an older file whole.

        Parameters
        ----------
        path : str or path-like
            By custom, it ends in ".bnn".

        Examples
        --------
        >>> bnnmc.MarkovChain([[0.9, 0.1], [0.5, 0.5]]).save("chain.bnn")
        >>> type(bnnmc.load("chain.bnn")).__name__
        'MarkovChain'
        """
        if hasattr(self, "get_params"):
            from sklearn.utils.validation import check_is_fitted

            check_is_fitted(self, msg="this %(name)s is not fitted: call fit, then save")
        save_value(self, path)

    def _saved_state(self) -> Saved:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def _restore(self, state: Saved) -> None:
        """Fill in a blank instance, whose `__init__` has not run, from `_saved_state`'s result."""
        vars(self).update(state)

    @classmethod
    def _migrated(cls, state: Saved, version: int) -> Saved:
        """A state that was stored in any version of the format, as today's."""
        return state

    def _check_loaded(self) -> None:
        """Raise if a file's shapes disagree or its values are impossible: the core trusts them."""

    def _has_overtaken(self, stopped: object) -> bool:
        """Whether this model is what a stopped run would become, so that the run is of no use."""
        return False

    def __getstate__(self) -> Saved:
        return self._saved_state() | {VERSION: model_file.FORMAT_VERSION}

    def __setstate__(self, state: Saved) -> None:
        version = model_file.check_version("this pickle", state.get(VERSION, 1))
        self._restore(self._migrated({k: v for k, v in state.items() if k != VERSION}, version))

    def __copy__(self) -> Self:
        """Shallow, which the way through `__getstate__` is not."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        return copy


def load(path: FilePath) -> Any:
    """Read a model that `save` wrote, in this or an earlier release. No code in it is run.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    model
        Of the class that was saved. A network's `checkpoint` is None.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is damaged, too large, not a model file, or from a newer bnnmc.

    See Also
    --------
    BNNRegressor.save : Writes the file.

    Examples
    --------
    >>> import bnnmc, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bnnmc.MarkovChain([[0.9, 0.1], [0.5, 0.5]]).save(f"{folder}/chain.bnn")
    ...     bnnmc.load(f"{folder}/chain.bnn").is_ergodic
    True
    """
    model = load_model(path)
    if _has_waiting_run(path, model):
        warnings.warn(
            f"{os.fspath(path)} holds an earlier model: another fit was stopped, and its "
            f"unfinished run is in {partial_path(path)}",
            stacklevel=2,
        )
    return model


def load_model(path: FilePath) -> Saveable:
    """This file alone, whatever waits beside it."""
    model = load_value(path)
    with model_file.reporting_damage(os.fspath(path)):
        if not isinstance(model, Saveable):
            raise ValueError("it holds no model")
    return model


def _has_waiting_run(path: FilePath, model: Saveable) -> bool:
    beside = partial_path(path)
    try:
        stopped = load_value(beside)
        return is_to_replace(stopped, path) or not model._has_overtaken(stopped)
    except (OSError, ValueError):  # there is none, or nothing can be told of it
        return os.path.isfile(beside)


def save_value(value: object, path: FilePath) -> None:
    """Anything that a model file may hold, such as a tuple of results."""
    encoder = Encoder(_describe)
    model_file.write_model_file(path, encoder.encode(value), encoder.arrays)


def load_value(path: FilePath) -> object:
    content, arrays, version = model_file.read_model_file(path)
    with model_file.reporting_damage(os.fspath(path)):
        return Decoder(arrays, partial(_rebuild, version)).decode(content)


def _exported_class(name: str) -> type | None:
    """Only these classes can be named by a file, so a file cannot choose what gets imported."""
    found = getattr(bnnmc, name) if name in vars(bnnmc)["__all__"] else None
    if isinstance(found, type) and (issubclass(found, Saveable) or dataclasses.is_dataclass(found)):
        return found
    return None


def _fitted_part(state: Saved) -> Saved:
    return {k: v for k, v in state.items() if k.endswith("_") and not k.startswith("__")}


def _without_checkpoint(state: Saved) -> Saved:
    """A loaded model must not write over a path that the file chose."""
    return {name: None if name == "checkpoint" else value for name, value in state.items()}


def _describe(value: object) -> tuple[str, Saved]:
    name = type(value).__name__
    if _exported_class(name) is not type(value):
        raise TypeError(
            f"a {name} cannot be saved: a model file holds data and bnnmc's own classes"
        )
    if not isinstance(value, Saveable):
        fields = dataclasses.fields(cast(Any, value))
        return name, {field.name: getattr(value, field.name) for field in fields if field.init}
    state = value._saved_state()
    if hasattr(value, "get_params"):
        state = _without_checkpoint(value.get_params(deep=False)) | _fitted_part(state)
        if output := getattr(value, "_sklearn_output_config", {}).get("transform"):
            state[OUTPUT] = output
    return name, state


def _rebuild(version: int, name: str, state: Saved) -> object:
    cls = _exported_class(name)
    if cls is None:
        raise ValueError(f"it holds a {name!r}, which this version of bnnmc does not know")
    if not issubclass(cls, Saveable):
        return cls(**state)
    state = _without_checkpoint(cls._migrated(state, version))
    output = state.pop(OUTPUT, None)
    if hasattr(cls, "get_params"):
        # The constructor refuses unknown parameters.
        fitted = _fitted_part(state)
        state = vars(cls(**{k: v for k, v in state.items() if k not in fitted})) | fitted
    for key in state:
        if callable(getattr(cls, key, None)):
            raise ValueError(f"{key!r} is not something that a {name} saves")
    model = object.__new__(cls)
    model._restore(state)
    if output is not None:
        cast(Any, model).set_output(transform=output)
    model._check_loaded()
    return model
