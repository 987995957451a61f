"""The predictive distribution of targets that show a latent mixture of normals through links."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple, cast

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows
from bnnmc.data.scaling import FURTHEST, Scaling
from bnnmc.data.settings import check_flag
from bnnmc.data.stored import Saved, require
from bnnmc.families.link import Link, middles
from bnnmc.families.mixtures import ScaleMixture, blended_quantiles, spread
from bnnmc.families.outcome import REAL, Outcome
from bnnmc.families.parts import Parts
from bnnmc.families.regression import Draws, Regression
from bnnmc.families.tails import LEAST_SHARE, Scatter, tail_parts
from bnnmc.families.warp import Warp

# To add a measurement error to a warped normal, it is cut into slices of this share of its sd, at
# Gauss-Hermite nodes. Each is then so nearly normal in the target's units that variances add.
SLICE_SD, N_SLICES = 0.5, 11
# A sample is made in blocks of at most this many rows and values, since its tails need every draw.
SAMPLED_ROWS, SAMPLED_VALUES = 128, 2**15
# In a network's output. It is far below the least noise, over which a mean can bend.
SLOPE_STEP = 1e-6

View = tuple[Link, Parts]


class Forecast(NamedTuple):
    """Each target's draws, and its tails if these have a `share` of any row."""

    views: list[View]
    tails: list[Parts]
    share: Floats


@dataclass
class Linked(Regression):
    """A subclass gives the latent mixture. `functions` are means of the targets, not of that."""

    targets: Scaling
    links: list[Link]
    has_tails: bool  # whether predictions allow for functions that the draws have missed

    @abstractmethod
    def _parts(self, outputs: Floats, parameters: Floats, target: int) -> Parts: ...

    def _describe_noise(self) -> str:
        return "Gaussian noise"

    def _normals(self, draws: Draws, rng: np.random.Generator) -> Floats:
        """(draw, target, row): standard, and correlated as the latent noise is."""
        return rng.standard_normal(draws.outputs[:, : self.n_targets].shape)

    def _correlations(self, draws: Draws) -> Floats:
        """(draw or 1, target, target, row or 1): of the noise, in the targets' units."""
        return np.eye(self.n_targets)[None, :, :, None]

    @property
    def outcomes(self) -> list[Outcome]:
        scales = (", on a logarithmic scale," if link.is_bent else "," for link in self.links)
        notes = (f"{scale} with {self._describe_noise()}" for scale in scales)
        return [link.outcome._noted(text) for link, text in zip(self.links, notes, strict=True)]

    @property
    def outputs_are_means(self) -> bool:
        return all(link.keeps_means for link in self.links)

    def standardized(self, rows: Rows) -> Rows:
        """On the latent scale. An interval's `y` is its middle, or its only end."""
        cells = [link.cells(*rows.target(k)) for k, link in enumerate(self.links)]
        ends = np.array(cells).transpose(2, 0, 1)
        slopes = np.array([link.warp.slopes.max() for link in self.links])
        errors = None if rows.errors is None else rows.errors / slopes
        return replace(rows, y=middles(ends), errors=errors, ends=ends)

    def log_jacobians(self, rows: Rows) -> Floats:
        found = [link.log_jacobians(*rows.target(k)) for k, link in enumerate(self.links)]
        return np.sum(found, axis=0)

    def functions(self, outputs: Floats, parameters: Floats) -> Floats:
        draws = Draws(outputs, parameters, np.zeros(0))
        means = [self._moments(self._view(draws, k), k, False)[0] for k in range(self.n_targets)]
        return np.stack(means, axis=1) if len(means) > 1 else means[0][:, None]

    def function_slopes(self, outputs: Floats, parameters: Floats, which: int) -> Floats:
        """By central differences of the mean, which is in closed form and in float64."""
        slopes = np.zeros(outputs.shape)
        for k in range(which, self.n_outputs, self.n_targets):
            step = np.zeros(outputs.shape)
            step[:, k] = SLOPE_STEP * np.maximum(1, np.abs(outputs[:, k]))
            moved = (Draws(outputs + each, parameters, np.zeros(0)) for each in (step, -step))
            after, before = (self._moments(self._view(d, which), which, False)[0] for d in moved)
            slopes[:, k] = (after - before) / (2 * step[:, k])
        return slopes

    def latent_moments(self, outputs: Floats, parameters: Floats) -> tuple[Floats, Floats]:
        each = (self._parts(outputs, parameters, k).moments(None) for k in range(self.n_targets))
        means, variances = zip(*(np.broadcast_arrays(*pair) for pair in each), strict=True)
        return np.stack(means, axis=1), np.stack(variances, axis=1)

    def named_draws(self, values: Floats, outputs: Floats, shares: Floats) -> dict[str, Floats]:
        """The noise in the targets' units, averaged over the rows."""
        draws = Draws(outputs, self.unpack(values), np.zeros(0))
        sds = self._by_draw([self._view(draws, k) for k in range(self.n_targets)])[1]
        products = (sds * shares) @ sds.mT
        return self._named_noise(products * self._correlations(draws).mean(axis=3))

    def _noisy_moments(self, draws: Draws) -> tuple[Floats, Floats]:
        (views, tails, share), found = self._forecast(draws), []
        for k, view in enumerate(views):
            means, variances = self._moments(view, k, True)
            mean, variance = spread(means, draws.shares)
            variance += np.einsum("d,dr->r", draws.shares, variances)
            if tails:
                variance += share * (self._moments((view[0], tails[k]), k, True)[1][0] - variance)
            found.append((mean, variance))
        mean, variance = np.array(found).transpose(1, 2, 0)
        return mean, variance

    def _noisy_covariance(self, draws: Draws) -> Floats:
        (views, _, share), targets = self._forecast(draws), np.arange(self.n_targets)
        (means, sds), correlations = self._by_draw(views), self._correlations(draws)
        within = np.einsum(
            "dir,djr,dijr->rij", sds * draws.shares[:, None, None], sds, correlations
        )
        cov = self._between(means, draws.shares) + within
        cov *= 1 - share[:, None, None]
        cov[:, targets, targets] = self._noisy_moments(draws)[1]
        return cov

    def _noisy_quantiles(self, draws: Draws, levels: Floats) -> Floats:
        found = [link.values(blended_quantiles(levels, each)) for link, each in self._blends(draws)]
        return np.array(found).T

    def _noisy_cdf(self, draws: Draws, y: Floats) -> Floats:
        found = []
        for (link, blend), values in zip(self._blends(draws), y.T, strict=True):
            limit = link.limit(values)
            cdf = np.minimum(sum(share * mixture.cdf(limit) for mixture, share in blend), 1)
            found.append(np.where(np.isinf(limit), limit > 0, cdf))
        return np.array(found).T

    def _noisy_probability(self, draws: Draws, lower: Floats, upper: Floats) -> Floats:
        views, tails, share = self._forecast(draws)
        bounded = dict[int, tuple[Parts, Floats, Floats]]()
        in_tails = np.ones(len(share))
        for k in np.flatnonzero(((lower > -np.inf) | (upper < np.inf)).any(axis=0)).tolist():
            link, parts = views[k]
            start, end = link.limit(lower[:, k]), link.limit(upper[:, k])
            bounded[k] = parts, start, end
            if tails:
                in_tails *= tails[k].masses(start, end)[0]
        found = self._latent_probability(draws, bounded) if bounded else 1
        return (1 - share) * found + share * in_tails

    def _latent_probability(
        self, draws: Draws, bounded: dict[int, tuple[Parts, Floats, Floats]]
    ) -> Floats:
        """That these targets' latent values all lie between their ends. Here, independently."""
        masses = [parts.masses(start, end) for parts, start, end in bounded.values()]
        return np.einsum("d,dr->r", draws.shares, np.prod(masses, axis=0))

    def logpdf(self, draws: Draws, rows: Rows, by_draw: Callable[[], Floats]) -> Floats:
        views, tails, share = self._forecast(draws)

        def of_target(k: int, in_tails: bool) -> Floats:
            link, parts = views[k][0], tails[k] if in_tails else views[k][1]
            cells, jacobians = link.cells(*rows.target(k)), link.log_jacobians(*rows.target(k))
            return parts.log_densities(*cells) + jacobians

        def of_all(in_tails: bool) -> Floats:
            return np.sum([of_target(k, in_tails) for k in range(self.n_targets)], axis=0)

        found = of_all(False) if self._is_sliced(draws) else by_draw()
        found = special.logsumexp(found, 0, draws.shares[:, None])
        if not tails:
            return found
        with np.errstate(divide="ignore"):
            return np.logaddexp(found + np.log1p(-share), of_all(True)[0] + np.log(share))

    def sample(
        self, draws: Draws, rng: np.random.Generator, everyone: Callable[[slice], Draws]
    ) -> Floats:
        found = np.empty((len(draws.outputs), draws.outputs.shape[2], self.n_targets))
        size = int(np.clip(SAMPLED_VALUES // len(found), 1, SAMPLED_ROWS))
        for start in range(0, found.shape[1], size):
            rows = slice(start, start + size)
            errors = None if draws.errors is None else draws.errors[rows]
            some = replace(draws, outputs=draws.outputs[..., rows], errors=errors)
            (_, tails, share), normals = self._forecast(everyone(rows)), self._normals(some, rng)
            in_tails = rng.random(normals[:, 0].shape) < share
            for k in range(self.n_targets):
                link, parts = self._view(some, k)
                latent = parts.sample(normals[:, k], rng)
                if in_tails.any():
                    drawn = tails[k].sample(rng.standard_normal(latent.shape), rng)
                    latent = np.where(in_tails, drawn, latent)
                found[:, rows, k] = link.values(latent)
        return found

    def to_saved(self) -> Saved:
        links = [link.to_saved() for link in self.links]
        return {"targets": self.targets.to_saved(), "links": links, "has_tails": self.has_tails}

    @staticmethod
    def _shared_from_saved(saved: Saved, rows: Rows) -> tuple[Scaling, list[Link], bool]:
        n, links = rows.y.shape[1], [Link.from_saved(link) for link in saved["links"]]
        require(len(links) == n, "outcomes")
        return (
            Scaling.from_saved(saved["targets"], n),
            links,
            check_flag("has_tails", saved["has_tails"]),
        )

    def _is_sliced(self, draws: Draws) -> bool:
        """Whether known errors are added after a warp. Targets' noises are then independent."""
        is_straight = all(link.warp.is_straight for link in self.links)
        return not is_straight and draws.errors is not None and bool(draws.errors.any())

    def _view(self, draws: Draws, target: int) -> View:
        """A target's link and latent mixture, with any known errors added."""
        link, parts = self.links[target], self._parts(draws.outputs, draws.parameters, target)
        if draws.errors is None or not draws.errors.any():
            return link, parts
        unit, errors = self.targets.scale[target], draws.errors[:, target]
        if link.warp.is_straight:
            return link, parts._replace(
                sds=np.hypot(parts.sds, errors * unit / link.warp.slopes[0])
            )
        nodes, weights = special.roots_hermitenorm(N_SLICES)
        means, sds, shares = (np.repeat(each, N_SLICES, 1) for each in np.broadcast_arrays(*parts))
        nodes, weights = (
            np.tile(a, parts.means.shape[1])[:, None] for a in (nodes, weights / weights.sum())
        )
        means, variances = link.moments(
            means + sds * nodes * np.sqrt(1 - SLICE_SD**2), sds * SLICE_SD, unit, True
        )
        sds = np.sqrt(variances + errors**2) + 1 / FURTHEST
        return Link(REAL, Warp.straight(0, unit)), Parts(means, sds, shares * weights)

    def _moments(self, view: View, target: int, with_variances: bool) -> tuple[Floats, Floats]:
        """(draw, row), standardised as the target is. Variances may have one column for all."""
        (link, parts), unit = view, self.targets.scale[target]
        if link.is_linear:
            ratio = link.warp.slopes[0] / unit
            mean, variance = parts.moments(None, spread=with_variances)
            mean = mean * ratio
            mean += (
                link.warp.knots[0] - self.targets.center[target]
            ) / unit - link.warp.origin * ratio
            return mean, variance * ratio**2
        mean, variance = parts.moments(link, unit, with_variances)
        mean -= self.targets.center[target] / unit
        return mean, variance

    def _by_draw(self, views: list[View]) -> tuple[Floats, Floats]:
        """Standardised means and the noise's sds: (draw, target, row)."""
        each = (self._moments(view, k, True) for k, view in enumerate(views))
        means, variances = zip(*each, strict=True)
        return np.stack(means, axis=1), np.sqrt(np.stack(np.broadcast_arrays(*variances), axis=1))

    @property
    def least_tail_share(self) -> float:
        return LEAST_SHARE * (self.has_tails and self.n_outputs > self.n_targets)

    def _forecast(self, draws: Draws) -> Forecast:
        """A row's tails have the greatest share that any target calls for."""
        if "forecast" in draws.known:
            return cast(Forecast, draws.known["forecast"])
        views, shares = [self._view(draws, k) for k in range(self.n_targets)], draws.shares
        scatters = [Scatter.of(parts, shares) for _, parts in views if self.has_tails]
        least = np.full(draws.outputs.shape[2], self.least_tail_share)
        share, tails = reduce(np.maximum, (each.tail_share for each in scatters), least), []
        if len(rows := share.nonzero()[0]):
            for (link, parts), scatter, unit in zip(
                views, scatters, self.targets.scale, strict=True
            ):
                tails.append(tail_parts(parts, shares, scatter, link, unit, rows))
        draws.known["forecast"] = found = Forecast(views, tails, share)
        return found

    def _blends(self, draws: Draws) -> Iterator[tuple[Link, list[tuple[ScaleMixture, Floats]]]]:
        """Each target's latent distribution: the draws and any tails, with their shares of rows."""
        views, tails, share = self._forecast(draws)
        for k, (link, parts) in enumerate(views):
            blend = [(parts.mixture(draws.shares), 1 - share)]
            yield link, [*blend, (tails[k].mixture(np.ones(1)), share)] if tails else blend
