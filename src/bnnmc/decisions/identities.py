"""Linear identities that the inputs obey in every training row, as the parts of a mixture do."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.rounding import rounding_errors
from bnnmc.model.model import Model

# Coarse values, such as ratings, are within rounding of each other without any identity. So the
# misses must be under this share of the largest term's sd: for a plain sum, and for any other.
LARGEST_MISS_OF_SUM, LARGEST_MISS = 0.2, 0.05
CHANCE = 1e-3  # that unrelated columns would agree as well
MOST_ROWS = 2000  # in which identities are sought. All rows must then obey them
LEAST_KNOWN = 0.5  # the share of a column that must be filled for it to take part
LARGEST = 1e50  # squares and ratios of larger values, or of smaller inverses, would overflow
CLEAR = 4  # a coefficient under this many standard errors may be rounding alone


class Identities(NamedTuple):
    """In every row, `coefficients @ cells` is within `tolerances` of `values`."""

    coefficients: Floats  # (identity, column)
    values: Floats
    tolerances: Floats

    @classmethod
    def of(cls, model: Model) -> "Identities":
        are_numbers = [
            c.kind == "number" and j not in model.roles for j, c in enumerate(model.columns)
        ]
        return find_identities(np.where(are_numbers, model.distinct.X, np.nan))

    def words(self, names: Sequence[str]) -> list[str]:
        """Each as a constraint would be written."""
        found = []
        for own, value in zip(self.coefficients, self.values, strict=True):
            terms = (
                f"{'-' if c < 0 else '+'} {f'{abs(c):.6g} ' * (abs(c) != 1)}{name}"
                for c, name in zip(own.tolist(), names, strict=True)
                if c
            )
            found.append(f"{' '.join(terms).removeprefix('+ ')} = {value:.10g}")
        return found


def find_identities(cells: Floats) -> Identities:
    """Each is one column as a combination of some that vary less. Rows with gaps are left out."""
    is_filled = (~np.isnan(cells)).mean(axis=0) >= LEAST_KNOWN
    sizes, varies = np.fmax.reduce(np.abs(cells)), np.fmin.reduce(cells) < np.fmax.reduce(cells)
    used = np.flatnonzero(is_filled & varies & (sizes > 1 / LARGEST) & (sizes < LARGEST))
    rows = np.unique(cells[:, used][~np.isnan(cells[:, used]).any(axis=1)], axis=0)
    found = []
    if len(rows) > 2 and len(used) > 1:
        errors = np.column_stack([rounding_errors(own) for own in rows.T])
        picks = np.linspace(0, len(rows) - 1, min(len(rows), MOST_ROWS)).astype(int)
        for fitted in _dependences(rows[picks], errors[picks]):
            kept = (_checked(each, rows, errors) for each in _simplest_first(fitted))
            if identity := next(filter(None, kept), None):
                found.append(identity)
    coefficients = np.zeros((len(found), cells.shape[1]))
    coefficients[:, used] = np.reshape([each[0] for each in found], (len(found), len(used)))
    return Identities(coefficients, *np.reshape([each[1:] for each in found], (-1, 2)).T)


def _dependences(rows: Floats, errors: Floats) -> Iterator[Floats]:
    """Least-squares coefficients for each column that the ones before it nearly determine."""
    centred, sds = rows - rows.mean(axis=0), rows.std(axis=0)
    basis, free = centred[:, :0], list[int]()
    for j in (j for j in np.argsort(sds, kind="stable").tolist() if sds[j] > 0):
        left = centred[:, j] - basis @ (centred[:, j] @ basis)
        if left.std() <= LARGEST_MISS_OF_SUM * sds[j]:
            fitted = _regression(
                centred / np.where(sds > 0, sds, 1), j, free, errors[:, j].max() / sds[j]
            )
            fitted *= sds[j] / np.where(sds > 0, sds, 1)
            if np.ptp(rows @ fitted) <= 4 * (errors @ np.abs(fitted)).max():
                yield fitted
                continue
        if len(free) == len(rows) - 1:  # any further column would be explained
            return
        basis = np.column_stack([basis, left / np.linalg.norm(left)])
        free.append(j)


def _regression(standard: Floats, j: int, others: list[int], least_error: float) -> Floats:
    """Column j less its fit on those of the others that clearly take part."""
    inverse = np.linalg.pinv(standard[:, others])
    slopes = inverse @ standard[:, j]
    residuals = standard[:, j] - standard[:, others] @ slopes
    spare = max(len(standard) - len(others) - 1, 1)
    error = max(np.linalg.norm(residuals) / spare**0.5, min(least_error / 2, 1e-6))
    parts = np.array(others)[np.abs(slopes) > CLEAR * error * np.linalg.norm(inverse, axis=1)]
    found = np.zeros(standard.shape[1])
    found[parts], found[j] = -np.linalg.lstsq(standard[:, parts], standard[:, j])[0], 1
    return found


def _simplest_first(fitted: Floats) -> Iterator[Floats]:
    """The coefficients with ever more digits, over the largest of them or over the smallest."""
    sizes = np.abs(fitted[fitted != 0])
    fitted = fitted * np.sign(fitted[fitted != 0][0])
    yield np.sign(fitted)
    for digits in 1, 2, 3, 4, 6, 12:
        for unit in sizes.min(), sizes.max():
            yield np.array([float(f"{each:.{digits}g}") for each in fitted / unit])


def _checked(
    coefficients: Floats, rows: Floats, errors: Floats
) -> tuple[Floats, float, float] | None:
    """With its roundest value and its largest miss, if all rows obey it beyond chance."""
    totals, allowed = rows @ coefficients, errors @ np.abs(coefficients)
    low, high = (totals - allowed).max(), (totals + allowed).min()
    sizes, spread = np.abs(coefficients[coefficients != 0]), (rows * coefficients).std(axis=0).max()
    largest_miss = LARGEST_MISS_OF_SUM if (sizes == 1).all() else LARGEST_MISS
    if len(sizes) < 2 or low > high or totals.std() > largest_miss * spread:
        return None
    agreement = min(max(np.ptp(totals), allowed.min()) / (2 * spread), 0.5)
    n_fitted = 1 + np.count_nonzero(sizes != 1)
    n_choices = math.comb(rows.shape[1], len(sizes)) * 2 ** (len(sizes) - 1)
    if (len(rows) - n_fitted) * math.log(agreement) + math.log(n_choices) > math.log(CHANCE):
        return None
    # An exact total stays as it is, however coarse the values.
    middle, margin = float(np.median(totals)), np.ptp(totals) + 1e-9 * spread
    low, high = max(low, middle - margin), min(high, middle + margin)
    roundings = (0.0, *(float(f"{middle:.{digits}g}") for digits in range(1, 16)))
    value = next((each for each in roundings if low <= each <= high), middle)
    return coefficients, value, float(np.abs(totals - value).max())
