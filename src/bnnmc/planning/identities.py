"""Finds the linear identities that the targets obey in every row, as the parts of a whole do."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.data.rounding import FINEST, last_place
from bnnmc.data.scaling import Scaling
from bnnmc.families.regression import Regression

# An identity may miss by this many times the sd that rounding gives it.
SLACK = 1.5
# Nor may it miss by more than this share of the targets' sd.
LARGEST_MISS = 0.05
# With fewer rows than this beyond the number of targets, some combination is constant by chance.
SPARE_ROWS = 4
TELLING_REPEATS = 3  # further rows with the very same targets, such as all zeros, show no more


def bound_by_identity(rows: Dataset) -> NDArray[np.bool_]:
    """For each target."""
    return np.asarray(_identities(rows).any(axis=0))


def with_identities(family: Regression, rows: Dataset) -> Regression:
    """If all the targets in them are their latent values in other units."""
    found = _identities(rows)
    pairs = zip(family.transformations, list(found.T), strict=True)
    if len(found) == 0 or not all(each.is_linear for each, own in pairs if own.any()):
        return family
    slopes = [each.curve.slopes[0] for each in family.transformations]
    normals = np.linalg.qr((found * slopes).T)[0].T
    latent = family.standardized(rows).y[~np.isnan(rows.observed.exact).any(axis=1)]
    return replace(family, identities=np.column_stack([normals, normals @ latent.mean(axis=0)]))


def _identities(rows: Dataset) -> Floats:
    """(identity, target): the coefficients of each combination that is constant."""
    y, n_targets = rows.observed.exact, rows.y.shape[1]
    if n_targets == 1:
        return np.zeros((0, 1))
    y = y[~np.isnan(y).any(axis=1)]
    n_telling = np.minimum(np.unique(y, axis=0, return_counts=True)[1], TELLING_REPEATS).sum()
    if n_telling < n_targets + SPARE_ROWS or (varies := np.ptp(y, axis=0) > 0).sum() < 2:
        return np.zeros((0, n_targets))
    scaling = Scaling.of(y := y[:, varies], np.ones(len(y)))
    y, roundings = scaling.standardize(y), np.array(list(map(_rounding_sd, y.T))) / scaling.scale
    variances, combinations = np.linalg.eigh(np.einsum("ri,rj->ij", y, y) / len(y))
    # Coarse values, such as ratings, are within rounding of each other without any identity.
    allowed = np.minimum(SLACK**2 * roundings**2 @ combinations**2, LARGEST_MISS**2)
    constant = combinations[:, variances <= allowed].T
    # Leaving a target out must not break the identity, however small its part.
    is_part = (constant**2).sum(axis=0) > allowed[variances <= allowed].sum()
    found = np.zeros((len(constant), n_targets))
    found[:, varies] = constant * is_part / scaling.scale
    return found


def _rounding_sd(values: Floats) -> float:
    place = last_place(values)
    return place / 12**0.5 if place else float(FINEST * 10 * np.abs(values).max())
