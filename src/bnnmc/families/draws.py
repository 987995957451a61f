"""The targets' joint distribution under each draw: their marginals, and their correlations."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.data.scaling import FURTHEST
from bnnmc.families.components import Components
from bnnmc.families.regression import Regression
from bnnmc.families.standard import NORMAL
from bnnmc.families.transformation import Transformation

# To add a measurement error to a transformed normal, it is cut into slices of this share of its sd,
# at Gauss-Hermite nodes. Each is then so nearly normal in the target's units that variances add.
SLICE_SD, N_SLICES = 0.5, 11
# A curved transformation lowers a correlation. By how much is worked out from this many terms of
# Mehler's series, with this many Gauss-Hermite nodes, for at most this many draws.
MEHLER_TERMS, MEHLER_NODES, MEHLER_DRAWS = 8, 20, 32

Marginal = tuple[Transformation, Components]


@dataclass(frozen=True)
class Draws:
    family: Regression
    outputs: Floats  # (draw, output, row)
    parameters: Floats  # unpacked
    weights: Floats  # of the draws, summing to 1
    errors: Floats | None = None  # (row, target): known measurement sds, in the user's units

    @property
    def n_rows(self) -> int:
        return self.outputs.shape[2]

    def at(self, rows: slice) -> "Draws":
        errors = None if self.errors is None else self.errors[rows]
        return replace(self, outputs=self.outputs[..., rows], errors=errors)

    @cached_property
    def _has_errors(self) -> bool:
        return self.errors is not None and bool(self.errors.any())

    @property
    def has_sliced_errors(self) -> bool:
        """Whether errors are added after a curve. The targets then count as independent."""
        return self._has_errors and not all(
            t.curve.is_straight for t in self.family.transformations
        )

    @property
    def is_correlated(self) -> bool:
        return self.family.distribution.is_correlated and not self.has_sliced_errors

    @cached_property
    def _components(self) -> list[Components]:
        distribution, targets = self.family.distribution, range(self.family.n_targets)
        return [distribution.components(self.outputs, self.parameters, k) for k in targets]

    @cached_property
    def marginals(self) -> list[Marginal]:
        """Each target's, with any known errors added."""
        found = list(zip(self.family.transformations, self._components, strict=True))
        if self.errors is None or not self._has_errors:
            return found
        return list(map(_with_errors, found, self.errors.T, self.family.targets.scale))

    def means_and_sds(self) -> tuple[Floats, Floats]:
        """Of each draw, standardised: (draw, target, row). The sds may have one column for all."""
        each = (self.family.moments(*marginal, k) for k, marginal in enumerate(self.marginals))
        means, variances = zip(*each, strict=True)
        return np.stack(means, axis=1), np.sqrt(np.stack(np.broadcast_arrays(*variances), axis=1))

    def between(self, means: Floats) -> Floats:
        """The covariance (row, target, target), over the draws, of (draw, target, row) means."""
        gaps = (means - np.einsum("d,dir->ir", self.weights, means)).T * np.sqrt(self.weights)
        gaps = np.ascontiguousarray(gaps)
        return gaps @ gaps.mT

    def mean_noise_covariance(self, row_weights: Floats) -> Floats:
        """(draw, target, target): averaged over the rows, and in the user's units."""
        means, sds = self.means_and_sds()
        sds = np.broadcast_to(sds, means.shape) * self.family.targets.scale[:, None]
        return (sds * row_weights) @ sds.mT * self.correlations().mean(axis=3)

    def latent_correlations(self) -> Floats:
        """(draw or 1, target, target, row or 1)."""
        identity = np.eye(self.family.n_targets)[None, :, :, None]
        if not self.is_correlated:
            return identity
        factors = 1 / np.sqrt(np.einsum("dii->di", self.parameters))[..., None]
        if self._has_errors:  # which are independent, and so dilute the correlations
            pairs = zip(self._components, self.marginals, strict=True)
            factors = factors * np.hstack([own.scales / both.scales for own, (_, both) in pairs])
        found = self.parameters[..., None] * factors[:, None] * factors[:, :, None]
        return np.where(identity, 1, found)

    def correlations(self) -> Floats:
        """The same for the noise in the targets' units."""
        latent = self.latent_correlations()
        if not self.is_correlated or all(t.is_linear for t in self.family.transformations):
            return latent
        picks = slice(None, None, -(-len(latent) // MEHLER_DRAWS))
        some = replace(self, outputs=self.outputs[picks], parameters=self.parameters[picks])
        nodes, weights = special.roots_hermitenorm(MEHLER_NODES)
        orders = np.arange(1, MEHLER_TERMS + 1)[:, None]
        basis = special.eval_hermitenorm(orders, nodes) * weights / special.factorial(orders) ** 0.5
        terms = []
        for (transformation, own), unit in zip(
            some.marginals, self.family.targets.scale, strict=True
        ):
            values = transformation.values(own.means + own.scales * nodes[:, None]) / unit
            found = np.einsum("on,dnr->or", basis, values - values[:, [MEHLER_NODES // 2]])
            terms.append(found / np.maximum(np.linalg.norm(found, axis=0), np.finfo(float).tiny))
        total = np.zeros(())
        for product in np.einsum("ior,jor->oijr", terms, terms)[::-1]:
            total = (total + product) * latent
        return total

    def standard_draws(self, rng: np.random.Generator) -> Floats:
        """(draw, target, row): of the standard distribution, and correlated as the noise is."""
        shape = len(self.outputs), self.family.n_targets, self.n_rows
        normals, standard = rng.standard_normal(shape), self.marginals[0][1].standard
        if not self.is_correlated:
            return normals * standard.draw_sds(rng, shape)
        roots = np.linalg.cholesky(self.latent_correlations().transpose(0, 3, 1, 2))
        correlated = (roots @ normals.mT[..., None])[..., 0].mT
        return correlated * standard.draw_sds(rng, (shape[0], 1, shape[2]))


def _with_errors(marginal: Marginal, errors: Floats, unit: float) -> Marginal:
    transformation, own = marginal
    if transformation.curve.is_straight:
        added = errors / transformation.curve.slopes[0] / np.sqrt(own.standard.variance)
        return transformation, own._replace(scales=np.hypot(own.scales, added))
    if own.standard != NORMAL:
        raise ValueError(f"y_err cannot be added to {own.standard} noise on a curved scale")
    nodes, weights = special.roots_hermitenorm(N_SLICES)
    nodes, weights = (
        np.tile(a, own.means.shape[1])[:, None] for a in (nodes, weights / weights.sum())
    )
    arrays = np.broadcast_arrays(own.means, own.scales, own.weights)
    means, sds, mixing = (np.repeat(each, N_SLICES, 1) for each in arrays)
    centres = means + sds * nodes * np.sqrt(1 - SLICE_SD**2)
    means, variances = transformation.moments(centres, sds * SLICE_SD, unit, True)
    sds = np.sqrt(variances + (errors / unit) ** 2) + 1 / FURTHEST
    return Transformation.linear(0, unit), Components(means, sds, mixing * weights)
