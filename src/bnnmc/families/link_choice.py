"""Chooses one target's link: how it bends, and which of its likely bounds hold."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.data.scaling import Scaling
from bnnmc.families.bends import Bend, Values, possible_bends, whole_warp
from bnnmc.families.link import Link, middles
from bnnmc.families.outcome import NAMED, REAL, Outcome
from bnnmc.families.residuals import fit_score
from bnnmc.families.warp import Warp

# The values' own shape misleads, since a skewed input skews them too. It only sets the first
# trial's bend, if that makes the first of these rows this much likelier each.
FIRST_ROWS, FIRST_GAIN = 1000, 0.25
# After a trial, each side's bend must raise the log-likelihood by this much, and this much a row.
BEND_COST, BEND_COST_A_ROW = 4.0, 0.005
# A likely bound holds if the trial would have put this many rows beyond it.
ROWS_BEYOND = 2.5


@dataclass(frozen=True)
class LinkChoice:
    values: Values
    certain: Outcome
    likely: Outcome
    is_stated: bool
    may_bend: bool  # not if anything is known in the target's own units
    standardize: bool

    @cached_property
    def bends(self) -> list[Bend]:
        return list(possible_bends(self.likely, self.values)) if self.may_bend else [Bend()]

    @property
    def is_settled(self) -> bool:
        return len(self.bends) == 1 and self.certain == self.likely

    def link(self, bend: Bend, held: tuple[bool, bool] = (False, False)) -> Link:
        """With the likely bounds that are `held` or bent towards. Its latent is standardised."""
        outcome, values = self._outcome(np.logical_or(bend.sides, held).tolist()), self.values
        warp = whole_warp(bend, outcome, values)
        if not self.may_bend:
            outcome, warp = replace(outcome, inclusive=True), Warp.straight(0.0, 1.0)
        latent = middles(
            np.column_stack(Link(outcome, warp).cells(values.y, values.censored, np.inf))
        )
        scaling = Scaling.of(latent[:, None], values.weights, self.standardize)
        return Link(outcome, warp.rescaled(scaling.center[0], scaling.scale[0]), any(bend.sides))

    def without_atoms(self) -> "LinkChoice":
        """As a continuous target that lies on no bound."""
        is_positive = self.values.y.min() > 0 and self.likely.lower is not None
        certain, likely = (
            (NAMED["positive"] if is_positive else REAL) if each._has_atoms else each
            for each in (self.certain, self.likely)
        )
        return replace(self, certain=certain, likely=likely)

    def first_bend(self) -> Bend:
        if len(self.bends) == 1:
            return Bend()
        some = self.values.take(np.arange(min(FIRST_ROWS, len(self.values.y))))
        basis, cost = np.ones((len(some.y), 1)), BEND_COST + FIRST_GAIN * some.weights.sum()
        # A knee would fit the bulk of any values, and then be borne out by its own trial.
        bends = [bend for bend in self.bends if not bend.has_knee]
        return max(bends, key=lambda b: fit_score(self.link(b), some, basis) - cost * any(b.sides))

    def best_bend(self, tried: Link, values: Values, fitted: Floats) -> Bend:
        """From a trial's (draw, row) latent means. Each bend is fitted to them on both scales."""
        if len(self.bends) == 1:
            return Bend()
        cost = BEND_COST + BEND_COST_A_ROW * values.weights.sum()
        # One draw's residuals are as large as the noise; the mean's would be too small.
        twice, latent = values.take(np.tile(np.arange(len(values.y)), 2)), fitted[[0, -1]].ravel()
        twice = replace(twice, weights=twice.weights / 2)
        inside = np.clip(tried.warp.values(latent), self.values.y.min(), self.values.y.max())

        def score(bend: Bend) -> float:
            link = self.link(bend)
            basis = np.column_stack([np.ones(len(latent)), latent, link.warp.latent(inside)])
            return fit_score(link, twice, basis) - cost * sum(bend.sides)

        return max(self.bends, key=score)

    def held_bounds(
        self, tried: Link, weights: Floats, fitted: Floats, sds: Floats
    ) -> tuple[bool, bool]:
        """Whether each likely bound is seen to stop rows that would otherwise pass it."""
        lower, upper = tried.warp.latent(np.array(self.likely._bounds))
        below, above = (
            special.ndtr(gap / sds).mean(axis=0) for gap in (lower - fitted, fitted - upper)
        )
        return (below * weights).sum() >= ROWS_BEYOND, (above * weights).sum() >= ROWS_BEYOND

    def _outcome(self, held: list[bool]) -> Outcome:
        pairs = zip(held, self.likely._bounds, self.certain._bounds, strict=True)
        lower, upper = (likely if holds else certain for holds, likely, certain in pairs)
        if (lower, upper) == self.likely._bounds:
            return self.likely
        outcome = Outcome(lower, upper)
        return replace(
            outcome, inclusive=outcome == REAL or bool(np.isin([lower, upper], self.values.y).any())
        )
