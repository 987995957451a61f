"""From a latent value to one target: an increasing curve, then the outcome's step and bounds."""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from bnnmc._core.likelihoods.mixtures import centres_for_means, transformed_moments
from bnnmc.data.checks import Floats
from bnnmc.data.observed import Observed
from bnnmc.data.scaling import FURTHEST
from bnnmc.data.settings import check_flag
from bnnmc.data.stored import Saved, require, stored_floats
from bnnmc.families.curve import Curve, Pieces
from bnnmc.families.outcome import REAL, Outcome

# Moments count each of this many steps from the lower bound, and as many on each side of the
# typical value. Further steps count as a slope, which errs only if the noise is under half a step.
COUNTED_STEPS = 12
MOST_KNOTS = 16
OUTCOME_FIELDS = "lower", "upper", "step", "inclusive", "ratio"


def middles(ends: Floats) -> Floats:
    """The middle of each (..., 2) interval; or its only finite end; or 0 if it has none."""
    inner = np.where(np.isinf(ends), ends[..., ::-1], ends)
    inner = np.where(np.isinf(inner), 0, inner)
    return inner[..., 0] / 2 + inner[..., 1] / 2


@dataclass(frozen=True)
class Transformation:
    outcome: Outcome
    curve: Curve
    # The curve's Box-Cox powers within the training values, from the lower and the upper bound.
    powers: tuple[float, float] = (0.0, 0.0)
    is_soft: bool = False  # the outcome was read from the values, and so may be wrong

    @classmethod
    def linear(cls, center: float, scale: float) -> "Transformation":
        return cls(REAL, Curve.straight(center, scale))

    def __str__(self) -> str:
        named = {0.0: "linear", 1.0: "logarithmic"}
        return named.get(power := max(self.powers), f"Box-Cox, with lambda {1 - power:.2g}")

    @property
    def scale_name(self) -> str | None:
        """The familiar scale that is nearest, unless that is the target's own."""
        return (None, "square-root", "logarithmic")[round(2 * max(self.powers))]

    @cached_property
    def is_linear(self) -> bool:
        return self.outcome == REAL and self.curve.is_straight

    @property
    def keeps_means(self) -> bool:
        """Whether, within the training values, the target is the latent in other units."""
        return not (any(self.powers) or self.outcome._has_point_masses)

    def values(self, latent: Floats) -> Floats:
        if self.is_linear:
            return self.curve.knots[0] + self.curve.slopes[0] * (latent - self.curve.origin)
        return self.outcome._nearest(self.curve.values(latent))

    def limit(self, y: Floats) -> Floats:
        """The greatest latent value that maps to at most y."""
        # A value that rounds to an excluded bound becomes the float just inside it.
        is_last = y >= self.outcome._nearest(np.array(np.inf))
        return np.where(is_last, np.inf, self.curve.latent(self.outcome._limit(y, including=True)))

    def ranges(self, observed: Observed, furthest: float = FURTHEST) -> tuple[Floats, Floats]:
        """The ends of the latent values that agree with each observation; NaN if it is missing."""
        start, end = (self.curve.latent(each) for each in self.outcome._ranges(observed))
        return np.minimum(start, furthest), np.maximum(end, -furthest)

    def log_jacobians(self, observed: Observed) -> Floats:
        """0 for a value that is missing or has a probability, and -inf for an impossible one."""
        y, (start, end) = observed.y, self.outcome._ranges(observed)
        with np.errstate(divide="ignore"):
            found = np.where(start == end, -np.log(self.curve.slope(y)), 0)
        return np.where(np.isnan(y), 0, np.where(self.outcome._allows(observed), found, -np.inf))

    def moments(
        self, means: Floats, sds: Floats, unit: float, with_variances: bool
    ) -> tuple[Floats, Floats]:
        """The means and variances, in `unit`s, of transformed normals. Unwanted variances are 0."""
        if sds.shape != means.shape:
            means, sds = np.broadcast_arrays(means, sds)
        means, sds = np.ascontiguousarray(means), np.ascontiguousarray(sds)
        return transformed_moments(means, sds, self._pieces_in(unit), with_variances)

    def centres(
        self, means: Floats, near: Floats, reach: Floats, sds: Floats, weights: Floats, unit: float
    ) -> Floats:
        """The latent centres at which mixtures of (row, component) `sds` get these `means`."""
        return centres_for_means(means, near, reach, sds, weights, self._pieces_in(unit))

    def _pieces_in(self, unit: float) -> Floats:
        table = self._pieces / np.array([1, 1, 1, unit, unit, 1, unit])
        table[:, 6] **= 2
        return table

    @cached_property
    def _pieces(self) -> Floats:
        """`values` as a table with a row for each piece:

        two latent ends, the fields of `Pieces`, and the sd of rounding.
        """
        outcome, curve, counted = self.outcome, self.curve, self._counted_steps()
        least, greatest = outcome._bounds
        steps, step = np.round(outcome._steps_to(counted)), (outcome.step or 0) * outcome.inclusive
        edges = [curve.knots, np.array([least, greatest])]
        edges += [outcome._after(steps - 0.5), outcome._after(steps + 0.5)]
        ends = np.unique(np.concatenate([[-np.inf, np.inf], curve.latent(np.concatenate(edges))]))
        inner = np.clip(ends, -FURTHEST, FURTHEST)
        middles = (inner[:-1] + inner[1:]) / 2
        pieces = Pieces(*(each[np.searchsorted(curve.places, middles)] for each in curve.pieces))
        unrounded, shown = curve.values(middles), self.values(middles)
        is_flat = np.isin(shown, counted) | (unrounded < least) | (unrounded > greatest)
        sloping = [
            np.where(is_flat, 0, each) for each in (pieces.size, pieces.rate, step / 12**0.5)
        ]
        bases = np.where(is_flat, shown, pieces.base)
        return np.column_stack([ends[:-1], ends[1:], pieces.anchor, bases, *sloping])

    def _counted_steps(self) -> Floats:
        outcome = self.outcome
        if outcome.step is None:
            return np.zeros(0)
        typical = np.round(outcome._steps_to(self.values(np.zeros(1))))
        places = typical if outcome.ratio else np.append(typical, 0)
        steps = places[:, None] + np.arange(-COUNTED_STEPS, COUNTED_STEPS + 1)
        return np.unique(outcome._nearest(outcome._after(steps)))

    def to_saved(self) -> Saved:
        return (
            {name: getattr(self.outcome, name) for name in OUTCOME_FIELDS}
            | asdict(self.curve)
            | {"powers": np.array(self.powers), "is_soft": self.is_soft}
        )

    @classmethod
    def from_saved(cls, saved: Saved) -> "Transformation":
        shape = (len(saved["knots"]),)
        knots, slopes = (
            stored_floats(saved[name], shape, "transformation", -np.inf)
            for name in ("knots", "slopes")
        )
        require(1 <= len(knots) <= MOST_KNOTS and (np.diff(knots) > 0).all(), "transformation")
        require(slopes.min() >= 0 and slopes.max() > 0 and slopes[1:-1].all(), "transformation")
        require(np.isfinite(saved["origin"]), "transformation")
        lower, upper = stored_floats(saved["powers"], (2,), "transformation").tolist()
        require(0 <= lower <= 1 and 0 <= upper <= 1, "transformation")
        return cls(
            Outcome(*(saved[name] for name in OUTCOME_FIELDS)),
            Curve(knots, slopes, saved["origin"]),
            (lower, upper),
            check_flag("is_soft", saved["is_soft"]),
        )
