"""Compares a model with the stopped run in a partial file, by their rows, settings and draws."""

import hashlib
from collections import Counter
from collections.abc import Hashable
from typing import Any, Protocol, TypeGuard

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.fields import FIELDS
from bnnmc.estimators.fit import Fit
from bnnmc.storage.atomic import FilePath
from bnnmc.storage.partial import is_to_replace

# These settings change how a fit runs, but not its draws.
RUNNING = {"n_jobs", "progress", "checkpoint", "checkpoint_seconds"}
ORIGIN = "_origin_"  # like any attribute that ends so, it is saved with the model

Keys = NDArray[np.uint64]


class Fitted(Protocol):
    _fit: Fit

    def get_params(self) -> dict[str, Any]: ...

    def save(self, path: FilePath, slim: bool = False) -> None: ...


def has_rows(model: object) -> TypeGuard[Fitted]:
    """Whether it is a network, and not a slim one."""
    return hasattr(model, "_fit") and model._fit.model.training is not None


def holds_rows_of(model: object, other: object) -> bool:
    """Whether the model has every value of the other's training rows."""
    if has_rows(model) and has_rows(other) and getattr(model, ORIGIN, None) == _digest(other):
        return True
    keys = _row_keys(model, other)
    return keys is not None and Counter(keys[1].tolist()) <= Counter(keys[0].tolist())


def note_origin(model: object, earlier: Fitted | None) -> None:
    """Records that the model has all the rows of the `earlier` one, perhaps completed."""
    vars(model).pop(ORIGIN, None)
    if earlier is not None:
        setattr(model, ORIGIN, _digest(earlier))


def continues(model: Fitted, other: object) -> bool:
    """Whether the model has every row and draw of the other."""
    if not has_rows(other):
        return False
    made = other._fit.run.n_complete
    own, others = (each._fit.run.draws[:, :made] for each in (model, other))
    has_draws = made == 0 or (model._fit.run.n_complete >= made and np.array_equal(own, others))
    return has_draws and holds_rows_of(model, other)


def has_overtaken(model: object, stopped: object) -> bool:
    """Whether the model is the stopped run, gone further and perhaps updated."""
    if not (has_rows(model) and has_rows(stopped)) or _settings(model) != _settings(stopped):
        return False
    run, unfinished = model._fit.run, stopped._fit.run
    n_rows = len(stopped._fit.model.given)
    if len(model._fit.model.given) == n_rows and unfinished.n_complete > run.n_complete:
        return False
    is_further = run.n_complete == run.n_draws or continues(model, stopped)
    return is_further and _count_leading_rows(model, stopped) == n_rows


def has_forked(model: object, stopped: object, path: FilePath) -> bool:
    """Whether the model at `path` may have gained rows after the run was stopped."""
    if holds_rows_of(stopped, model):
        return False
    is_unchanged = is_to_replace(stopped, path)
    if is_unchanged is None:  # two updates of one model begin with the same rows
        return _count_leading_rows(model, stopped) > 0 and _settings(model) == _settings(stopped)
    return not is_unchanged


def _digest(model: Fitted) -> str:
    return hashlib.sha256(_hashed(list(_fields(model).values())).tobytes()).hexdigest()


def _settings(model: Any) -> str:
    return str(joblib.hash({k: v for k, v in model.get_params().items() if k not in RUNNING}))


def _count_leading_rows(model: object, other: object) -> int:
    """How many rows both have at their start, in the same order."""
    if (keys := _row_keys(model, other)) is None:
        return 0
    shorter = min(map(len, keys))
    return int(np.logical_and.accumulate(keys[0][:shorter] == keys[1][:shorter]).sum())


def _row_keys(model: object, other: object) -> tuple[Keys, Keys] | None:
    """A hash for each row of both, over the other's fields. None if the model lacks a field."""
    if not (has_rows(model) and has_rows(other)):
        return None
    own, others = _fields(model), _fields(other)
    if not others.keys() <= own.keys():
        return None
    first, second = (_hashed([fields[name] for name in others]) for fields in (own, others))
    return first, second


def _hashed(columns: list[NDArray[Any]]) -> Keys:
    return pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns))), False).to_numpy()


def _fields(estimator: Fitted) -> dict[Hashable, NDArray[Any]]:
    """The training rows' columns, with labels and not codes, which change as levels are added."""
    model = estimator._fit.model
    rows, classes = model.given, getattr(estimator, "classes_", None)
    fields: dict[Hashable, NDArray[Any]] = {"weight": rows.weights}
    occurrences = Counter[Hashable]()  # a frame's names may repeat
    for column, cells in zip(model.columns, rows.X.T, strict=True):
        occurrences[column.name] += 1
        if column.kind != "unused":
            fields["X", column.name, occurrences[column.name]] = _values(cells, column.categories)
    for k, target in enumerate(rows.y.T):
        fields["y", k] = _values(target, None if classes is None else classes.tolist())
    for name, field in FIELDS.items() if classes is None else ():
        for k, values in enumerate(rows.fields.get(name, field.neutral(rows.y)).T):
            fields[name, k] = _values(values, None)
    return fields


def _values(cells: Floats, labels: list[Any] | None) -> NDArray[Any]:
    if labels is None:
        return np.where(np.isnan(cells), np.inf, cells + 0.0)  # one bit pattern for NaN and for 0
    words = np.array([*map(str, labels), ""], dtype=object)
    return words[np.nan_to_num(cells, nan=-1).astype(np.intp)]
