"""Row fields: what may be given beside each target value, such as its error or its censoring.

Estimators, folds, scorers and files pass fields on by name. Only this module and the families
know what they mean.
"""

from collections.abc import Callable, Collection, Mapping
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats, as_array, as_numbers, check_length, refuse_cells
from bnnmc.data.frames import TableLike
from bnnmc.data.observed import Observed

Fields = Mapping[str, Floats]  # each is (row, target)
GivenFields = Mapping[str, TableLike | None]  # as a user passes them


class Kind(Enum):
    """What a field tells a family. A family declares the kinds that it takes."""

    ERROR = "a known measurement error"
    INTERVAL = "a value known only to lie in an interval"
    TRUNCATION = "a value seen only because it exceeded a limit"
    TRIALS = "a count of successes out of a known number"


class Field(NamedTuple):
    kind: Kind
    check: Callable[[TableLike, Floats], Floats]  # of the given values, beside the targets
    neutral: Callable[[Floats], Floats]  # the values that add nothing to these targets
    neutral_words: str


def _by_value(name: str, values: Floats, targets: Floats) -> Floats:
    """`values` shaped as the targets, of which they must match every one."""
    if values.ndim:
        check_length(name, values, len(targets))
    if (*values.shape, 1)[:2] != targets.shape or values.ndim > 2:
        raise ValueError(
            f"{name} has shape {values.shape}, but must have one value for each of y's"
        )
    return values.reshape(targets.shape)


def _check_errors(y_err: TableLike, targets: Floats) -> Floats:
    """One sd for all, one for each row, or one for each value."""
    errors = as_numbers("y_err", y_err, allow_nan=True)
    if errors.ndim:
        check_length("y_err", errors, len(targets))
    if errors.shape[1:] not in ((), (1,), targets.shape[1:]):
        raise ValueError(f"y_err has shape {errors.shape}, but y has {targets.shape[1]} columns")
    errors = np.where(np.isnan(targets), 0, errors[:, None] if errors.ndim == 1 else errors)
    refuse_cells("y_err", ~(errors >= 0), "a negative or missing error is not allowed", y_err)
    return errors


def _check_censored(censored: TableLike, targets: Floats) -> Floats:
    given = as_numbers("censored", censored, allow_nan=True)
    if given.ndim == 0 and given == 0:
        return np.zeros(targets.shape)
    sides = np.where(np.isnan(targets), 0, _by_value("censored", given, targets))
    problem = "must be 1 or True (the truth is above y), -1 (it is below) or 0 (it is y)"
    refuse_cells("censored", ~np.isin(sides, (-1, 0, 1)).reshape(given.shape), problem, censored)
    return sides


def _check_other_end(y_upper: TableLike, targets: Floats) -> Floats:
    """Each interval's other end: above `y`, or -inf after `with_finite_ends`."""
    given = as_numbers("y_upper", y_upper, allow_nan=True, allow_inf=True)
    ends = _by_value("y_upper", given, targets) if given.ndim else np.full(targets.shape, given)
    problems = {
        "y is missing: make it -inf if only this end is known": np.isnan(targets)
        & np.isfinite(ends),
        "is missing: make it y for an exact value, or inf": np.isnan(ends) & ~np.isnan(targets),
        "is below y": (-np.inf < ends) & (ends < targets),
    }
    for problem, is_bad in problems.items():
        refuse_cells("y_upper", is_bad if given.ndim == 2 else is_bad[:, 0], problem, y_upper)
    return np.where(np.isnan(targets), np.nan, ends)


def with_finite_ends(y: Any, fields: GivenFields) -> tuple[Any, GivenFields]:
    """Swaps the ends of each interval from -inf, so that `y` is always finite or missing."""
    given = fields.get("y_upper")
    if given is None or not pd.Series(as_array("y", y).ravel()).isin([-np.inf]).any():
        return y, fields
    lower = as_numbers("y", y, allow_nan=True, allow_inf=True)
    upper = as_numbers("y_upper", given, allow_nan=True, allow_inf=True)
    if upper.size == lower.size:
        upper = upper.reshape(lower.shape)
    elif upper.ndim and lower.ndim:
        raise ValueError(f"y_upper has shape {upper.shape}, but y has {lower.shape}")
    is_open = np.isneginf(lower)
    finite = np.where(is_open, np.where(np.isposinf(upper), np.nan, upper), lower)
    return finite, {**fields, "y_upper": np.where(is_open, -np.inf, upper)}


def with_given_ends(y: Floats, fields: Fields) -> tuple[Floats, Fields]:
    """Undoes `with_finite_ends`."""
    if (other := fields.get("y_upper")) is None:
        return y, fields
    return np.minimum(y, other), {**fields, "y_upper": np.maximum(y, other)}


def _check_entry(entry: TableLike, targets: Floats) -> Floats:
    given = as_numbers("entry", entry, allow_nan=True, allow_inf=True)
    limits = np.where(np.isnan(targets), -np.inf, _by_value("entry", given, targets))
    is_late = ~(limits <= targets) & ~np.isnan(targets)
    refuse_cells("entry", is_late.reshape(given.shape), "is missing, or above y", entry)
    return limits


def _refuse_trials(trials: TableLike, targets: Floats) -> Floats:
    raise TypeError("trials names a column of X, and is a setting of BNNRegressor")


# The last two come from columns of X, by `Term.fields`.
FIELDS = {
    "y_err": Field(Kind.ERROR, _check_errors, np.zeros_like, "0"),
    "censored": Field(Kind.INTERVAL, _check_censored, np.zeros_like, "0"),
    "y_upper": Field(Kind.INTERVAL, _check_other_end, np.copy, "y"),
    "entry": Field(Kind.TRUNCATION, _check_entry, lambda y: np.full_like(y, -np.inf), "-inf"),
    "trials": Field(Kind.TRIALS, _refuse_trials, lambda y: np.full_like(y, np.nan), "NaN"),
}


def row_fields(arguments: Mapping[str, Any]) -> GivenFields:
    """Those among a function's arguments."""
    return {name: arguments[name] for name in FIELDS if name in arguments}


def stated(fields: GivenFields) -> dict[str, TableLike]:
    """Those that are not None. Raises at a name that is no field."""
    for name in fields.keys() - FIELDS.keys():
        raise TypeError(f"got an unexpected keyword argument {name!r}")
    return {name: values for name in FIELDS if (values := fields.get(name)) is not None}


def check_fields(fields: GivenFields, targets: Floats) -> dict[str, Floats]:
    return {name: FIELDS[name].check(values, targets) for name, values in stated(fields).items()}


def of_kind(fields: Mapping[str, Any], kind: Kind) -> dict[str, Any]:
    return {name: values for name, values in stated(fields).items() if FIELDS[name].kind is kind}


def is_neutral(name: str, values: Floats, y: Floats) -> bool:
    return np.array_equal(values, FIELDS[name].neutral(y), equal_nan=True)


def check_repeated(
    fitted: Collection[str], given: Collection[str], needed_by: str, advice: str = ""
) -> None:
    """Raises unless further rows have a field of each kind that the fitted ones had."""
    for name in fitted:
        field = FIELDS[name]
        if field.kind not in {FIELDS[other].kind for other in given}:
            raise ValueError(
                f"the model was fitted with {name}, so {needed_by} it too "
                f"({name}={field.neutral_words} if y is exact){advice}"
            )


def observe(y: Floats, fields: Fields) -> Observed:
    """The range in which the fields put each true value."""
    if not of_kind(fields, Kind.INTERVAL):
        return Observed.exactly(y)
    sides, other = fields.get("censored", np.zeros(y.shape)), fields.get("y_upper", y)
    is_both = ((sides != 0) & (other != y)).reshape(len(y), -1).any(axis=1)
    refuse_cells("y", is_both, "is both censored and an interval")
    other = np.where(sides == 0, other, np.copysign(np.inf, sides))
    return Observed(y, np.minimum(y, other), np.maximum(y, other), sides != 0)
