"""Standardisation of columns, and the way back to the user's units."""

from dataclasses import dataclass

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.stored import Saved, stored_floats

# Spread below this share of a column's size is rounding error.
CONSTANT_SPREAD = 1e-14
# Standardised values are clipped here: beyond any data, yet safe to multiply by a float32 weight.
FURTHEST = 1e12
# Without standardisation, larger values than this would overflow the arithmetic.
LARGEST_RAW = 1e9
# Standardised data are rounded to this grid. A chain is chaotic, so without it the rounding error
# of a change of units would give different draws.
GRID = 2.0**-24


def on_grid(values: Floats) -> Floats:
    return np.round(values / GRID) * GRID


@dataclass(frozen=True)
class Scaling:
    center: Floats
    scale: Floats

    @classmethod
    def identity(cls, n_columns: int) -> "Scaling":
        return cls(np.zeros(n_columns), np.ones(n_columns))

    @classmethod
    def of(cls, table: Floats, row_weights: Floats, standardize: bool = True) -> "Scaling":
        """Each column's weighted mean and sd, skipping NaN. A constant's scale is its size."""
        if not standardize:
            if np.nanmax(np.abs(table)) > LARGEST_RAW:
                raise ValueError(f"the data exceed {LARGEST_RAW:g} in size: use standardize=True")
            return cls.identity(table.shape[1])
        seen = ~np.isnan(table)
        shares = seen * row_weights[:, None]
        shares /= shares.sum(axis=0)
        values = np.where(seen, table, 0)
        # A power of two loses no digits, and keeps squares from overflowing or vanishing.
        size = np.ldexp(1.0, np.frexp(np.abs(values).max(axis=0))[1] - 1)
        values = values / size
        center = (shares * values).sum(axis=0)
        center += (shares * (values - center)).sum(axis=0)
        spread = np.sqrt((shares * (values - center) ** 2).sum(axis=0))
        fallback = np.where(center == 0, 1 / size, np.abs(center))
        return cls(center * size, np.where(spread > CONSTANT_SPREAD, spread, fallback) * size)

    def standardize(self, table: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.clip((table - self.center) / self.scale, -FURTHEST, FURTHEST)

    def standardize_bounds(self, table: Floats) -> Floats:
        """Standardise, but keep infinite bounds infinite."""
        return np.where(np.isinf(table), table, self.standardize(table))

    def restore(self, table: Floats) -> Floats:
        return table * self.scale + self.center

    def to_saved(self) -> Saved:
        return {"center": self.center, "scale": self.scale}

    @classmethod
    def from_saved(cls, saved: Saved, n_columns: int) -> "Scaling":
        center = stored_floats(saved["center"], (n_columns,), "scaling")
        return cls(center, stored_floats(saved["scale"], (n_columns,), "scaling", 0))
