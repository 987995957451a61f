"""A row's mean, sd and quantiles, as `Prediction` has them, for every family but counts."""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from bnnmc._core.likelihoods.latent import LOGIT_OUTPUT_GAIN
from bnnmc.data.checks import Floats
from bnnmc.export import transformed
from bnnmc.export.control import Arrays, branch, root
from bnnmc.export.standard import cdf_and_pdf
from bnnmc.export.tensor import Array, tensor
from bnnmc.families.components import Components
from bnnmc.families.distributions.mixture import NormalMixture
from bnnmc.families.regression import Regression
from bnnmc.families.standard import NORMAL, Standard
from bnnmc.families.tails import REACH, WEIGHTS, Scatter
from bnnmc.families.transformation import Transformation

# In latent sds: the last move of a search, and the step of a difference.
TOLERANCE, SLOPE_STEP = 1e-7, 1e-4


@dataclass(frozen=True)
class Mixture:
    """Of all the draws' components, as vectors."""

    means: Array
    scales: Array
    weights: Array
    standard: Standard = NORMAL

    @classmethod
    def of(cls, own: Components, of_draws: Floats) -> "Mixture":
        arrays = own.means, own.scales, own.weights * of_draws[:, None, None]
        shape = np.broadcast_shapes(*(each.shape for each in arrays))
        means, scales, weights = (np.broadcast_to(each, shape).reshape(-1) for each in arrays)
        return cls(means, scales, weights, own.standard)

    def blended(self, other: "Mixture", weight: Array) -> "Mixture":
        return Mixture(
            np.concatenate([self.means, other.means]),
            np.concatenate([self.scales, other.scales]),
            np.concatenate([(1 - weight) * self.weights, weight * other.weights]),
        )

    def moments(self, transformation: Transformation, unit: float) -> tuple[Array, Array]:
        """The (1,) mean and variance of the transformed value, in `unit`s."""
        sds, shares = self.standard.as_normals
        means = np.broadcast_to(self.means, (len(sds), len(self.means))).reshape(-1)
        normals = means, (sds[:, None] * self.scales).reshape(-1)
        weights = (shares[:, None] * tensor(self.weights)).reshape(-1, 1)
        return transformed.moments(transformation, unit, *normals, weights)

    def quantiles(self, levels: Floats, mean: Array, sd: Array) -> Array:
        """The search starts from a distribution of the same shape with this mean and sd."""
        standard = np.array([self.standard.quantile(level) for level in levels])
        ends, precisions = self.means + standard[:, None] * self.scales, 1 / self.scales

        def excess_and_slope(x: Array) -> tuple[Array, Array]:
            cdf, pdf = cdf_and_pdf(self.standard, (x[:, None] - self.means) * precisions)
            return cdf @ self.weights - levels, (pdf * precisions) @ self.weights

        guess = mean + standard / np.sqrt(self.standard.variance) * sd
        return root(excess_and_slope, guess, (ends.min(axis=1), ends.max(axis=1)), TOLERANCE * sd)


def summaries(
    family: Regression, outputs: Array, parameters: Floats, of_draws: Floats, levels: Floats
) -> list[Array]:
    """For each target, a vector of its mean, its sd and its quantiles."""
    each = [_components(family, outputs, parameters, k) for k in range(family.n_targets)]
    scatters, tails, found = [Scatter.of(own, of_draws) for own in each], family.tails, []
    weight: Array = tails and reduce(np.maximum, (own.tail_weight(tails) for own in scatters))
    for own, scatter, transformation, unit in zip(
        each, scatters, family.transformations, family.targets.scale, strict=True
    ):
        mixture, latent_sd = Mixture.of(own, of_draws), np.sqrt(scatter.between + scatter.within)
        centre, wide_sds = scatter.mean, tails and tails.sds(latent_sd)[0]
        if transformation.is_linear:  # then the tails keep both moments
            mean, sd = transformation.values(centre), transformation.curve.slopes[0] * latent_sd
        else:
            mean, variance = mixture.moments(transformation, unit)
            if tails:
                search = partial(_centred, transformation, unit, mean, centre, latent_sd, wide_sds)
                centre, of_tails = branch((weight > 0).any(), search, centre, variance)
                variance = variance + weight * (of_tails - variance)
            mean, sd = mean * unit, np.sqrt(variance) * unit
        if tails:
            mixture = mixture.blended(_tails(centre, wide_sds), weight)
        latent = mixture.quantiles(levels, scatter.mean, latent_sd)
        found.append(np.concatenate([mean, sd, transformed.values(transformation, latent)]))
    return found


def _tails(centre: Array, sds: Array) -> Mixture:
    return Mixture(np.broadcast_to(centre, WEIGHTS.shape), sds, WEIGHTS)


def _centred(
    transformation: Transformation, unit: float, mean: Array, near: Array, sd: Array, sds: Array
) -> Arrays:
    """The latent centre at which the tails have the draws' `mean`, and their variance there."""
    steps, both = np.repeat([0, SLOPE_STEP], len(WEIGHTS)) * sd, np.concatenate([sds, sds])
    weights = np.kron(np.eye(2), WEIGHTS[:, None])

    def excess_and_slope(x: Array) -> tuple[Array, Array]:
        means = transformed.moments(transformation, unit, x + steps, both, weights)[0]
        return means[:1] - mean, (means[1:] - means[:1]) / (SLOPE_STEP * sd)

    centre = root(excess_and_slope, near, (near - REACH * sd, near + REACH * sd), TOLERANCE * sd)
    return centre, _tails(centre, sds).moments(transformation, unit)[1]


def _components(family: Regression, outputs: Array, parameters: Floats, target: int) -> Components:
    noise = family.distribution
    if not isinstance(noise, NormalMixture):
        return noise.components(outputs, parameters, target)
    # As its own method, which works in place.
    own, outputs = parameters[:, target, :, None], outputs[:, target :: family.n_targets]
    log_sd, shapes = own[:, :1], own[:, 1 : -noise.n_components]
    if noise.varying:
        log_sd = log_sd + noise.gain * outputs[:, 1:2]
        gains = noise.gain * np.array([1, 1, LOGIT_OUTPUT_GAIN] * (noise.n_components - 1))
        shapes = shapes + gains[:, None] * outputs[:, 2:]
    offsets, log_ratios, logits = (
        np.hstack([np.zeros_like(log_sd), shapes[:, k::3]]) for k in range(3)
    )
    sds = np.exp(np.minimum(log_sd + log_ratios, np.log(noise.ceilings[target])))
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return Components(
        outputs[:, :1] + noise.spreads[target] * offsets,
        np.sqrt(sds * sds + noise.floors[target] ** 2),
        odds / odds.sum(axis=1, keepdims=True),
    )
