"""Targets that a network is scored on, read as its `fit` would read them."""

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from bnnmc.data.checks import as_array, check_censored, check_given
from bnnmc.data.frames import TableLike, is_categorical, target_names
from bnnmc.data.labels import read_labels
from bnnmc.data.targets import read_targets, without_sentinel_targets
from bnnmc.estimators.base import NetworkEstimator
from bnnmc.estimators.stopped_runs import has_rows


def targets_as_read(model: object, y: TableLike, censored: TableLike | None = None) -> TableLike:
    """So that a sentinel, or another spelling of a class, does not count as an error."""
    check_given(y)
    if not isinstance(model, NetworkEstimator) or (array := as_array("y", y)).ndim == 0:
        return y
    if is_classifier(model):
        known = getattr(model, "classes_", None)
        if known is None and is_categorical(y):  # whose type a fit is yet to see
            return y
        return read_labels(y, len(array), known, model.missing_values)
    given, names = read_targets(y, len(array)), target_names(y)
    values = given.reshape(len(given), -1)
    fitted = model._fit.model.given.y if has_rows(model) else None
    sides = check_censored(censored, values)
    values = without_sentinel_targets(values, sides, names, model.missing_values, fitted)
    if names is None:
        return np.reshape(values, given.shape)
    frame = pd.DataFrame(values, columns=names)
    return frame.iloc[:, 0] if given.ndim == 1 else frame
