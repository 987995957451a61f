"""The name under which a job's result is kept: a hash of the values of its arguments."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

import joblib
import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

import bnnmc
from bnnmc.data.frames import as_pandas, as_series, column_names
from bnnmc.estimators.stopped_runs import RUNNING


def job_key(work: Callable[..., object], job: Sequence[object]) -> str:
    """A key that changes with the data, the folds, the settings or the version."""
    return str(joblib.hash([bnnmc.__version__, work.__name__, *map(_values, job)], "sha1"))


def _values(argument: object) -> object:
    """A form that joblib can hash by value, with lazy or file-backed data loaded."""
    if argument is None or isinstance(argument, str | int | float | np.generic | type):
        return argument
    kind = f"{type(argument).__module__}.{type(argument).__qualname__}"
    if isinstance(argument, BaseEstimator):
        return kind, {k: _values(v) for k, v in argument.get_params().items() if k not in RUNNING}
    if dataclasses.is_dataclass(argument):
        return kind, [_values(getattr(argument, f.name)) for f in dataclasses.fields(argument)]
    if isinstance(argument, Mapping):
        return [(key, _values(value)) for key, value in argument.items()]
    if isinstance(argument, list | tuple):
        return list(map(_values, argument))
    if nw.dependencies.is_into_series(argument) and not isinstance(argument, pd.Series):
        return nw.from_native(argument, series_only=True).name, _values(as_series(argument))
    if (frame := as_pandas(argument)) is not None:
        return frame
    if isinstance(argument, pd.Series | pd.api.extensions.ExtensionArray):
        return argument
    if isinstance(argument, np.ma.MaskedArray):
        return kind, np.asarray(argument.filled()), np.ma.getmaskarray(argument)
    if hasattr(argument, "__array__") or isinstance(argument, memoryview):
        return column_names(argument), np.asarray(argument)
    return argument
