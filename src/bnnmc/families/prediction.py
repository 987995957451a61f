"""The predictive distribution of any regression family, from weighted draws at some rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Kind
from bnnmc.families.components import Components
from bnnmc.families.draws import Draws
from bnnmc.families.quantiles import ScaleMixture, blended_quantiles, spread
from bnnmc.families.rectangles import rectangle_probability
from bnnmc.families.tails import Scatter, tail_components

# A sample is made in blocks of at most this many rows and values, since its tails need every draw.
SAMPLED_ROWS, SAMPLED_VALUES = 128, 2**15
# The chance that a new value breaks a bound or a step that was only read from the training values.
OUTSIDE_CHANCE = 1e-4


@dataclass(frozen=True)
class Prediction:
    """Of new observations: the mixture over the draws, and any tails. In the user's units."""

    draws: Draws

    @cached_property
    def _tails(self) -> tuple[list[Components], Floats]:
        """Each target's tails, if any row has them, and their weight in each row.

        That is the greatest that any target calls for.
        """
        draws, tails = self.draws, self.draws.family.tails
        if tails is None:
            return [], np.zeros(draws.n_rows)
        scatters = [Scatter.of(components, draws.weights) for _, components in draws.marginals]
        weight = reduce(np.maximum, (each.tail_weight(tails) for each in scatters))
        if not len(rows := weight.nonzero()[0]):
            return [], weight
        each = zip(draws.marginals, scatters, draws.family.targets.scale, strict=True)
        return [
            tail_components(c, draws.weights, s, tails, t, unit, rows) for (t, c), s, unit in each
        ], weight

    def moments(self) -> tuple[Floats, Floats]:
        """The means and the variances, each (row, target)."""
        draws, family, (tails, weight), found = self.draws, self.draws.family, self._tails, []
        for k, (transformation, components) in enumerate(draws.marginals):
            means, variances = family.moments(transformation, components, k)
            mean, variance = spread(means, draws.weights)
            variance += np.einsum("d,dr->r", draws.weights, variances)
            if tails:
                variance += weight * (family.moments(transformation, tails[k], k)[1][0] - variance)
            found.append((mean, variance))
        mean, variance = np.array(found).transpose(1, 2, 0)
        return family.targets.restore(mean), variance * family.targets.scale**2

    def covariance(self) -> Floats:
        """(row, target, target). In the tails, targets are independent."""
        draws, scale = self.draws, self.draws.family.targets.scale
        means, sds = draws.means_and_sds()
        weighted = sds * draws.weights[:, None, None]
        within = np.einsum("dir,djr,dijr->rij", weighted, sds, draws.correlations())
        cov = (draws.between(means) + within) * np.outer(scale, scale)
        cov *= 1 - self._tails[1][:, None, None]
        cov[:, range(len(scale)), range(len(scale))] = self.moments()[1]
        return cov

    def _mixtures(self, target: int) -> list[tuple[ScaleMixture, Floats]]:
        """The draws' latent distribution and that of any tails, with their weights in each row."""
        (tails, weight), components = self._tails, self.draws.marginals[target][1]
        found = [(components.mixture(self.draws.weights), 1 - weight)]
        return [*found, (tails[target].mixture(np.ones(1)), weight)] if tails else found

    def quantiles(self, levels: Floats) -> Floats:
        """(row, level, target)."""
        found = []
        for k, (transformation, _) in enumerate(self.draws.marginals):
            (first, _), *tails = mixtures = self._mixtures(k)
            latent = blended_quantiles(levels, mixtures) if tails else first.quantiles(levels)
            found.append(transformation.values(latent))
        return np.array(found).T

    def cdf(self, y: Floats) -> Floats:
        """(row, target), like `y`."""
        found = []
        for k, (transformation, _) in enumerate(self.draws.marginals):
            limit = transformation.limit(y[:, k])
            cdf = sum(weight * mixture.cdf(limit) for mixture, weight in self._mixtures(k))
            found.append(np.where(np.isinf(limit), limit > 0, np.minimum(cdf, 1)))
        return np.array(found).T

    def probability(self, lower: Floats, upper: Floats) -> Floats:
        """(row,): that lower < y <= upper for every target. The bounds are (row, target)."""
        draws, (tails, weight) = self.draws, self._tails
        bounded = np.flatnonzero(((lower > -np.inf) | (upper < np.inf)).any(axis=0)).tolist()
        if not bounded:
            return np.ones(draws.n_rows)
        limits = [
            draws.marginals[k][0].limit(np.array([lower[:, k], upper[:, k]])) for k in bounded
        ]
        each = [draws.marginals[k][1] for k in bounded]
        if draws.is_correlated:
            ends = [(own - c.means) / c.scales for own, c in zip(limits, each, strict=True)]
            start, end = np.stack(ends, axis=2).swapaxes(0, 1)
            correlations = draws.latent_correlations()[:, bounded][:, :, bounded]
            df = each[0].standard.df
            found = rectangle_probability(start, end, correlations, draws.weights, df)
        else:
            found = np.einsum("d,dr->r", draws.weights, _joint_masses(each, limits))
        if not tails:
            return found
        return found + weight * (_joint_masses([tails[k] for k in bounded], limits)[0] - found)

    def logpdf(self, rows: Dataset, from_core: Callable[[], Floats]) -> Floats:
        """(row,). `from_core` gives the compiled likelihood's log densities, as (draw, row)."""
        found = self._logpdf_within_outcomes(rows, from_core)
        if not np.isneginf(found).any():
            return found
        family = self.draws.family
        is_outside = ~np.isnan(rows.y) & np.column_stack(
            [~t.outcome._allows(rows.observed[:, k]) for k, t in enumerate(family.transformations)]
        )
        is_hard = is_outside & [not each.is_soft for each in family.transformations]
        # The model says nothing of such a row, so its values are Cauchy on the targets' scales.
        distances, scales = family.targets.standardize(rows.y), family.targets.scale
        wide = np.log(OUTSIDE_CHANCE) - np.nansum(np.log(np.pi * scales * (1 + distances**2)), 1)
        return np.where(is_outside.any(axis=1) & ~is_hard.any(axis=1), wide, found)

    def _logpdf_within_outcomes(self, rows: Dataset, from_core: Callable[[], Floats]) -> Floats:
        draws, (tails, weight) = self.draws, self._tails

        def if_independent(each: list[Components]) -> Floats:
            total = np.zeros(())
            for k, ((transformation, _), own) in enumerate(zip(draws.marginals, each, strict=True)):
                observed = rows.observed[:, k]
                start, end = transformation.ranges(observed)
                if rows.has(Kind.TRUNCATION):
                    entry = transformation.limit(rows.fields["entry"][:, k])
                    total = total + own.truncated_log_densities(start, end, entry)
                else:
                    total = total + own.log_densities(start, end)
                total += transformation.log_jacobians(observed)
            return total

        draws.family.check_takes(rows.fields)
        # The core has neither errors after a curve, nor intervals for every distribution.
        if draws.has_sliced_errors or rows.has(Kind.INTERVAL) or rows.has(Kind.TRUNCATION):
            by_draw = if_independent([components for _, components in draws.marginals])
        else:
            by_draw = from_core()
        found = special.logsumexp(by_draw, 0, draws.weights[:, None])
        if not tails:
            return found
        with np.errstate(divide="ignore"):
            return np.logaddexp(
                found + np.log1p(-weight), if_independent(tails)[0] + np.log(weight)
            )


def sample(
    picked: Draws, rng: np.random.Generator, prediction_at: Callable[[slice], Prediction] | None
) -> Floats:
    """(draw, row, target): an observation of each row under each of the `picked` draws.

    `prediction_at` gives, for some of the rows, the prediction of all the draws. Without it, the
    tails are left out.
    """
    found = np.empty((len(picked.weights), picked.n_rows, picked.family.n_targets))
    size = int(np.clip(SAMPLED_VALUES // len(found), 1, SAMPLED_ROWS))
    for start in range(0, picked.n_rows, size):
        some = picked.at(rows := slice(start, start + size))
        tails, weight = list[Components](), np.zeros(1)
        if prediction_at and picked.family.tails:
            tails, weight = prediction_at(rows)._tails
        noise = some.standard_draws(rng)
        in_tails = rng.random(noise[:, 0].shape) < weight
        for k, (transformation, components) in enumerate(some.marginals):
            latent = components.sample(noise[:, k], rng)
            if in_tails.any():
                drawn = tails[k].sample(rng.standard_normal(latent.shape), rng)
                latent = np.where(in_tails, drawn, latent)
            found[:, rows, k] = transformation.values(latent)
    return found


def _joint_masses(each: list[Components], limits: list[Floats]) -> Floats:
    """(draw, row): that independent latent values all lie between their (2, row) limits."""
    return np.prod([own.masses(*ends) for own, ends in zip(each, limits, strict=True)], axis=0)
