"""Increasing curves from a latent value z to a target y, in straight and exponential pieces."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnnmc.data.checks import Floats


class Pieces(NamedTuple):
    """y = base + size * exp(rate * (z - anchor)), or with no rate base + size * (z - anchor)."""

    anchor: Floats
    base: Floats
    size: Floats
    rate: Floats


@dataclass(frozen=True)
class Curve:
    """The slope dy/dz is linear in y from knot to knot, and constant beyond them.

    So z is a shifted logarithm between knots, while the straight tails keep every mean finite
    and moderate. A slope of zero at the first or last knot is a bound that y never reaches.
    """

    knots: Floats
    slopes: Floats
    origin: float = 0.0  # the latent value at the first knot with a slope

    @classmethod
    def straight(cls, center: float, scale: float) -> "Curve":
        return cls(np.array([center]), np.array([scale]))

    @property
    def is_straight(self) -> bool:
        return len(self.knots) == 1

    def rescaled(self, center: float, scale: float) -> "Curve":
        """The same map, from (z - center) / scale."""
        if self.is_straight:
            return Curve.straight(self.values(np.array(center)).item(), self.slopes[0] * scale)
        return Curve(self.knots, self.slopes * scale, (self.origin - center) / scale)

    @cached_property
    def places(self) -> Floats:
        """The latent value at each knot."""
        rises, rates = np.diff(self.knots), self._rates[1:-1]
        with np.errstate(divide="ignore", invalid="ignore"):
            curved = np.diff(np.log(self.slopes)) / rates
            lengths = np.where(rates == 0, rises / self.slopes[1:], curved)
        first = int(self.slopes[0] == 0)
        later = self.origin + np.cumsum(lengths[first:])
        return np.concatenate([[-np.inf] * first, [self.origin], later])

    @cached_property
    def _rates(self) -> Floats:
        return np.concatenate([[0], np.diff(self.slopes) / np.diff(self.knots), [0]])

    @cached_property
    def pieces(self) -> Pieces:
        """One before each knot, and one after the last."""
        last, rates = len(self.knots) - 1, self._rates
        before, after = (np.clip(np.arange(last + 2) - back, 0, last) for back in (1, 0))
        # A curved piece is anchored at its steeper end, and has its pole beyond the flatter one.
        steep, flat = np.where(rates > 0, after, before), np.where(rates > 0, before, after)
        divisor = np.where(rates == 0, 1, rates)
        poles = self.knots[flat] - self.slopes[flat] / divisor
        bases = np.where(rates == 0, self.knots[steep], poles)
        anchors = np.nan_to_num(self.places[steep], posinf=0, neginf=0)
        return Pieces(anchors, bases, self.slopes[steep] / divisor, rates)

    def values(self, latent: Floats) -> Floats:
        index = np.searchsorted(self.places, latent)
        anchor, base, size, rate = (each[index] for each in self.pieces)
        with np.errstate(invalid="ignore", over="ignore"):
            return base + size * np.where(
                rate == 0, latent - anchor, np.exp(rate * (latent - anchor))
            )

    def latent(self, y: Floats) -> Floats:
        """Infinite at and beyond a bound that is never reached."""
        index = np.searchsorted(self.knots, y)
        anchor, base, size, rate = (each[index] for each in self.pieces)
        with np.errstate(all="ignore"):
            ratio = (y - base) / size
            found = anchor + np.where(rate == 0, ratio, np.log(ratio) / rate)
        return np.where(self.slope(y) == 0, np.where(y <= self.knots[0], -np.inf, np.inf), found)

    def slope(self, y: Floats) -> Floats:
        return np.interp(y, self.knots, self.slopes) * np.where(np.isnan(y), np.nan, 1)
