"""What was observed, on the latent scale: a point or an interval, its error, any truncation."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Kind
from bnnmc.data.observed import Observed
from bnnmc.families.transformation import Transformation, middles


def latent_rows(rows: Dataset, transformations: list[Transformation]) -> Dataset:
    """Its `y` is each point, or an interval's middle or only end. Its fields, where any row needs
    them, are the intervals' "lower" and "upper" ends, the "errors", any "entry" and "trials".
    """
    ends, fields = _ends(rows.observed, transformations), {}
    if rows.has(Kind.INTERVAL) or any(each.outcome._has_point_masses for each in transformations):
        fields = {"lower": ends[..., 0], "upper": ends[..., 1]}
    if (errors := known_errors(rows)) is not None:
        # To first order, at the observed value. One that is missing or impossible has no slope.
        pairs = zip(transformations, rows.observed.middle.T, strict=True)
        slopes = np.column_stack([each.curve.slope(y) for each, y in pairs])
        fields["errors"] = errors / np.where(slopes > 0, slopes, np.inf)
    if rows.has(Kind.TRUNCATION):
        limits = map(Transformation.limit, transformations, rows.fields["entry"].T)
        fields["entry"] = np.column_stack(list(limits))
        if is_before_entry(ends[..., 0], ends[..., 1], fields["entry"]).any():
            raise ValueError(
                "a value cannot have exceeded its entry: with steps, a point mass or censored=-1, "
                "entry must be below y"
            )
    if rows.has(Kind.TRIALS):
        fields["trials"] = rows.fields["trials"]
    if rows.observed.is_bracketed.any():
        ends = _ends(rows.observed.trimmed, transformations)
    return replace(rows, y=middles(ends), fields=fields)


def _ends(observed: Observed, transformations: list[Transformation]) -> Floats:
    """(row, target, 2)."""
    ranges = [each.ranges(observed[:, k]) for k, each in enumerate(transformations)]
    return np.array(ranges).transpose(2, 0, 1)


def is_before_entry(start: Floats, end: Floats, entry: Floats) -> NDArray[np.bool_]:
    """Whether truncation leaves nothing of a latent range. A point may lie on its entry."""
    return (start < entry) & (end <= entry)


def known_errors(rows: Dataset) -> Floats | None:
    """Measurement sds in the user's units."""
    return rows.fields.get("y_err")


def are_points(latent: Dataset) -> bool:
    """Whether no value is an interval, or truncated."""
    return "lower" not in latent.fields and "entry" not in latent.fields


def latent_ends(latent: Dataset) -> tuple[Floats, Floats]:
    """Each value's lower and upper end, which are equal for a point and NaN if it is missing."""
    return latent.fields.get("lower", latent.y), latent.fields.get("upper", latent.y)


def core_intervals(latent: Dataset) -> tuple[Floats, Floats, Floats]:
    """As the core takes them: the ends, both infinite if missing, and the errors' variances."""
    (lower, upper), is_missing = latent_ends(latent), np.isnan(latent.y)
    variances = latent.fields.get("errors", np.zeros_like(lower)) ** 2
    return np.where(is_missing, -np.inf, lower), np.where(is_missing, np.inf, upper), variances
