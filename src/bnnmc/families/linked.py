"""The predictive distribution of targets that show a latent mixture of normals through links."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows
from bnnmc.data.scaling import FURTHEST, Scaling
from bnnmc.data.settings import check_flag
from bnnmc.data.stored import Saved, require
from bnnmc.families.link import Link, middles
from bnnmc.families.outcome import REAL, Outcome
from bnnmc.families.parts import Parts
from bnnmc.families.regression import Draws, Regression
from bnnmc.families.tails import tail_parts, tail_share
from bnnmc.families.warp import Warp

# To add a measurement error to a warped normal, it is cut into slices of this share of its sd, at
# Gauss-Hermite nodes. Each is then so nearly normal in the target's units that variances add.
SLICE_SD, N_SLICES = 0.5, 11
# A sample is made in blocks of at most this many rows and values, since its tails need every draw.
SAMPLED_ROWS, SAMPLED_VALUES = 128, 2**15
# In a network's output. It is far below the least noise, over which a mean can bend.
SLOPE_STEP = 1e-6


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
        return np.stack([self._moments(draws, k, False)[0] for k in range(self.n_targets)], axis=1)

    def function_slopes(self, outputs: Floats, parameters: Floats, which: int) -> Floats:
        """By central differences of the mean, which is in closed form and in float64."""
        slopes = np.zeros(outputs.shape)
        for k in range(which, self.n_outputs, self.n_targets):
            step = np.zeros(outputs.shape)
            step[:, k] = SLOPE_STEP * np.maximum(1, np.abs(outputs[:, k]))
            moved = (Draws(outputs + each, parameters, np.zeros(0)) for each in (step, -step))
            after, before = (self._moments(each, which, False)[0] for each in moved)
            slopes[:, k] = (after - before) / (2 * step[:, k])
        return slopes

    def latent_moments(self, outputs: Floats, parameters: Floats) -> tuple[Floats, Floats]:
        each = (self._parts(outputs, parameters, k).moments(None) for k in range(self.n_targets))
        means, variances = zip(*(np.broadcast_arrays(*pair) for pair in each), strict=True)
        return np.stack(means, axis=1), np.stack(variances, axis=1)

    def named_draws(self, values: Floats, outputs: Floats) -> dict[str, Floats]:
        """The noise in the targets' units, averaged over the rows."""
        draws = Draws(outputs, self.unpack(values), np.zeros(0))
        return self._named_noise(self._noise_by_draw(draws)[1].mean(axis=3))

    def _noisy_moments(self, draws: Draws) -> tuple[Floats, Floats]:
        means, within = self._noise_by_draw(draws)
        mean, cov = self._between(means, draws.shares)
        cov += np.einsum("d,dijr->rij", draws.shares, within)
        if (share := self._tail_share(draws)).any():
            cov *= 1 - share[:, None, None]
            for k, unit in enumerate(self.targets.scale):
                link, parts = self._view(draws, k)
                tails = tail_parts(parts, draws.shares, link, unit)
                cov[:, k, k] += share * tails.moments(link, unit)[1][0]
        return mean, cov

    def _noisy_quantiles(self, draws: Draws, levels: Floats) -> Floats:
        found = [
            link.values(parts.marginal().quantiles(levels)) for link, parts in self._pools(draws)
        ]
        return np.array(found).T

    def _noisy_cdf(self, draws: Draws, y: Floats) -> Floats:
        found = []
        for (link, parts), values in zip(self._pools(draws), y.T, strict=True):
            limit = link.limit(values)
            found.append(np.where(np.isinf(limit), limit > 0, parts.marginal().cdf(limit)))
        return np.array(found).T

    def _noisy_probability(self, draws: Draws, lower: Floats, upper: Floats) -> Floats:
        share, bounded = self._tail_share(draws), dict[int, tuple[Parts, Floats, Floats]]()
        in_tails = np.ones(len(share))
        for k in np.flatnonzero(((lower > -np.inf) | (upper < np.inf)).any(axis=0)).tolist():
            link, parts = self._view(draws, k)
            start, end = link.limit(lower[:, k]), link.limit(upper[:, k])
            bounded[k] = parts, start, end
            if share.any():
                tails = tail_parts(parts, draws.shares, link, self.targets.scale[k])
                in_tails *= tails.masses(start, end)[0]
        found = self._latent_probability(draws, bounded) if bounded else 1
        return (1 - share) * found + share * in_tails

    def _latent_probability(
        self, draws: Draws, bounded: dict[int, tuple[Parts, Floats, Floats]]
    ) -> Floats:
        """That these targets' latent values all lie between their ends. Here, independently."""
        masses = [parts.masses(start, end) for parts, start, end in bounded.values()]
        return np.einsum("d,dr->r", draws.shares, np.prod(masses, axis=0))

    def logpdf(self, draws: Draws, rows: Rows, by_draw: Callable[[], Floats]) -> Floats:
        def of_target(k: int, in_tails: bool) -> Floats:
            link, parts = self._view(draws, k)
            if in_tails:
                parts = tail_parts(parts, draws.shares, link, self.targets.scale[k])
            cells, jacobians = link.cells(*rows.target(k)), link.log_jacobians(*rows.target(k))
            return parts.log_densities(*cells) + jacobians

        def of_all(in_tails: bool) -> Floats:
            return np.sum([of_target(k, in_tails) for k in range(self.n_targets)], axis=0)

        found = of_all(False) if self._is_sliced(draws) else by_draw()
        found = special.logsumexp(found, 0, draws.shares[:, None])
        if not (share := self._tail_share(draws)).any():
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
            some = draws._replace(outputs=draws.outputs[..., rows], errors=errors)
            whole, normals = everyone(rows), self._normals(some, rng)
            in_tails = rng.random(normals[:, 0].shape) < self._tail_share(whole)
            for k, unit in enumerate(self.targets.scale):
                link, parts = self._view(some, k)
                latent = parts.sample(normals[:, k], rng)
                if in_tails.any():
                    tails = tail_parts(self._view(whole, k)[1], whole.shares, link, unit)
                    drawn = tails.sample(rng.standard_normal(latent.shape), rng)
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

    def _view(self, draws: Draws, target: int) -> tuple[Link, Parts]:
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

    def _moments(self, draws: Draws, target: int, spread: bool) -> tuple[Floats, Floats]:
        """(draw, row), standardised as the target is."""
        (link, parts), unit = self._view(draws, target), self.targets.scale[target]
        if link.is_linear:
            ratio, (mean, variance) = link.warp.slopes[0] / unit, parts.moments(None, spread=spread)
            shift = (link.warp.knots[0] - self.targets.center[target]) / unit
            return (mean - link.warp.origin) * ratio + shift, variance * ratio**2
        mean, variance = parts.moments(link, unit, spread)
        return mean - self.targets.center[target] / unit, variance

    def _noise_by_draw(self, draws: Draws) -> tuple[Floats, Floats]:
        """Standardised means (draw, target, row) and covariances (draw, target, target, row)."""
        means, variances = zip(
            *(self._moments(draws, k, True) for k in range(self.n_targets)), strict=True
        )
        sds = np.sqrt(np.stack(np.broadcast_arrays(*variances), axis=1))
        return np.stack(means, axis=1), sds[:, None] * sds[:, :, None] * self._correlations(draws)

    def _tail_share(self, draws: Draws) -> Floats:
        """For each row: the most that any target calls for."""
        if not self.has_tails:
            return np.zeros(draws.outputs.shape[2])
        found = [tail_share(self._view(draws, k)[1], draws.shares) for k in range(self.n_targets)]
        return np.max(found, axis=0)

    def _pools(self, draws: Draws) -> list[tuple[Link, Parts]]:
        """Each target's whole predictive distribution, as a single draw."""
        share, found = self._tail_share(draws), []
        for k, unit in enumerate(self.targets.scale):
            link, parts = self._view(draws, k)
            pool = parts.pooled(draws.shares)
            if share.any():
                pool = pool.joined(tail_parts(parts, draws.shares, link, unit), share)
            found.append((link, pool))
        return found
