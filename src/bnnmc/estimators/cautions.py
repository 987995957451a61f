"""Warnings of settings and values that are allowed, but will not do what the user hopes."""

import numpy as np

from bnnmc.data.checks import warn_of_data
from bnnmc.data.notices import warn_user
from bnnmc.model.model import Model
from bnnmc.results.diagnostics import SamplingWarning

# Least-squares output weights overfit once there are fewer rows than this for each unit.
ROWS_FOR_EACH_UNIT = 10


def warn_of_least_squares(model: Model) -> None:
    n_units, n_rows = model.layout.hidden[-1], len(model.rows)
    is_wide = n_rows < ROWS_FOR_EACH_UNIT * n_units
    if model.is_least_squares and is_wide:
        warn_user(
            f"Least-squares output weights overfit with {n_units} hidden units on {n_rows} rows, "
            "and their intervals are too narrow: use output_weights='integrated', or fewer units.",
            SamplingWarning,
        )


def warn_of_loose_signs(model: Model) -> None:
    signed = {c.group for c in model.prior_settings.constraints if c.lower >= 0 or c.upper <= 0}
    if len(model.layout.hidden) > 1 and signed >= {"input", "output"} and "hidden" not in signed:
        warn_user(
            "The constraints fix the signs into and out of the network but not between its hidden "
            "layers, so the response need not be monotone: use monotone= instead.",
            SamplingWarning,
        )


def warn_of_slips(model: Model) -> None:
    given, taken = model.given, model.weighting.without_slips(model.given).y
    is_slip = (taken != given.y) & ~np.isnan(taken) & (given.weights[:, None] > 0)
    for k in np.flatnonzero(is_slip.any(axis=0)).tolist():
        name = repr(model.target_names[k]) if model.target_names else f"column {k}"
        values, first = np.unique(given.y[is_slip[:, k], k], return_index=True)
        places = np.flatnonzero(is_slip[:, k])[first]
        each = (f"{y:g} in row {i} as {taken[i, k]:g}" for y, i in zip(values, places, strict=True))
        warn_of_data(
            f"y{'' if model.flat and not model.target_names else ', ' + name}: a value far beyond "
            f"the tail of all the others is most likely a slip, so the fit takes {', '.join(each)}."
            " Correct it, or if it is real, state noise='mixture'"
        )
